//! A release on its way through the environments.

use anyhow::Result;
use aws_lc_rs::hmac;
use serde_json::{Value, json};
use testbed::{
    MergeStyle, Options, Project, PullRequest, State,
    project::{FIRST_IMAGE, NAME, branch, proposed_branch},
};

use crate::reading::{
    GATE, ORDER_CHECK, STRATEGY, V1, V2, all_ready, blocker, entry, fault, health, items, live, pull_saying, text,
};

async fn two_environments(name: &str) -> Result<Project> {
    Project::with(&crate::shared().await?, name, Options::environments(&["dev", "prod"])).await
}

/// Waits until the pull request into the environment is held for these words, and sees that the host enforces it.
async fn held(project: &Project, environment: &str, words: &str) -> Result<PullRequest> {
    let (pull, head) = (pull_saying(project, environment, words).await?, project.proposal(environment)?);
    let read = async || Ok(project.repository.statuses(&head).await?.remove(ORDER_CHECK));
    let holds = |check: &testbed::Status| check.state == State::Pending && check.description.contains(words);
    project.until("the ordering check to hold", read, |check| check.as_ref().is_some_and(holds)).await?;
    let refusal = project.repository.merge_pull(pull.number, MergeStyle::Merge).await.unwrap_err();
    assert!(format!("{refusal:#}").contains("status checks"), "{refusal:#}");
    Ok(pull)
}

#[tokio::test]
async fn a_good_release_reaches_prod_a_bad_one_stops_in_staging_and_the_fix_goes_through() -> Result<()> {
    let options = Options { webhook_secret: Some("shared with the host".into()), ..Options::default() };
    let project = Project::with(&crate::shared().await?, "travels", options).await?;
    for environment in ["dev", "staging", "prod"] {
        project.repository.protect(&branch(environment), &[ORDER_CHECK], 0).await?;
    }
    project.promote().await?;
    for environment in ["dev", "staging", "prod"] {
        live(&project, environment, FIRST_IMAGE).await?;
        project.hold(environment);
    }

    let good = project.release(V1).await?;
    project.wait_for_image("dev", V1).await?;
    held(&project, "staging", "env/dev has not passed").await?;
    project.let_go("dev");
    project.wait_for_image("staging", V1).await?;
    let pull = held(&project, "prod", "env/staging has not passed").await?;
    assert_eq!(pull.title, format!("Promote {good:.7} to env/prod"));
    assert_eq!(pull.head.branch, proposed_branch("prod"));
    project.let_go("staging");
    project.let_go("prod");
    let tip = live(&project, "prod", V1).await?;

    let (git, proposal) = (&project.repository.git, project.proposal("prod")?);
    assert_eq!(git.tree(&tip).await?, git.tree(&proposal).await?);
    let trailers = git.inspect(&["log", "-1", "--format=%(trailers)", &tip]).await?;
    for trailer in [
        format!("Sha-dry-proposed: {good}"),
        format!("Sha-hydrated-proposed: {proposal}"),
        format!("Pull-request-id: {}", pull.number),
        format!("Commit-status-proposed-{ORDER_CHECK}-phase: success"),
    ] {
        assert!(trailers.lines().any(|line| line == trailer), "{trailer} is not in {trailers}");
    }

    let broken = "example.com/web:broken-in-staging";
    project.release(broken).await?;
    project.wait_for_image("staging", broken).await?;
    let red = health(&project, "staging", State::Failure).await?;
    assert!(red.description.contains("web-staging"), "{red:?}");
    let stopped = held(&project, "prod", "env/staging is failing").await?;
    let why = blocker(&project, "prod", "UpstreamNotPassing").await?;
    assert_eq!(why["subject"], "env/staging");
    assert_eq!(project.tip("prod")?, tip);

    let fix = project.release(V2).await?;
    let tip = live(&project, "prod", V2).await?;
    let pulls = project.repository.pulls_into(&branch("prod")).await?;
    let ends: Vec<_> = pulls.iter().map(|pull| (pull.number, pull.merged)).collect();
    assert_eq!(ends, [(pull.number, true), (stopped.number, true)]);
    let is_at_rest = |entry: &Value| entry["active"]["hydrated"]["sha"] == tip && entry["blockers"].is_null();
    let prod = entry(&project, "prod", is_at_rest).await?;
    let history: Vec<_> = items(&prod["history"]).map(|past| text(&past["active"]["dry"]["sha"])).take(2).collect();
    assert_eq!(history, [&fix, &good]);
    assert_eq!(prod["history"][0]["pullRequest"]["url"], stopped.html_url);
    let table = project.testbed.cluster.kubectl(&["get", "promo", "--namespace", &project.namespace]).await?;
    assert!(table.contains(&format!("{fix:.7} is live everywhere")), "{table}");
    Ok(())
}

#[tokio::test]
async fn a_pull_request_is_adopted_left_to_a_person_and_later_squashed_past_an_unchanged_environment() -> Result<()> {
    let project = two_environments("adopts").await?;
    project.release(V1).await?;
    let theirs = project.repository.open_pull(&proposed_branch("prod"), &branch("prod"), "Ship it").await?;
    let mut strategy = project.strategy();
    strategy["spec"]["mergeMethod"] = json!("squash");
    strategy["spec"]["environments"][1]["autoMerge"] = json!(false);
    project.apply_object(project.health_gate()).await?;
    project.apply_object(strategy.clone()).await?;

    let dev = live(&project, "dev", V1).await?;
    project.wait_for_check(&project.proposal("prod")?, ORDER_CHECK, State::Success).await?;
    assert_eq!(pull_saying(&project, "prod", "autoMerge is off").await?.number, theirs.number);
    blocker(&project, "prod", "ManualMerge").await?;
    assert_eq!(project.image("prod").await?, FIRST_IMAGE);
    project.repository.merge_pull(theirs.number, MergeStyle::Squash).await?;
    live(&project, "prod", V1).await?;
    entry(&project, "prod", |entry| entry["pullRequest"]["externallyMergedOrClosed"] == true).await?;

    strategy["spec"]["environments"][1]["autoMerge"] = json!(true);
    project.apply_object(strategy).await?;
    let only_prod = project.release_to(&["prod"], V2).await?;
    let tip = project.wait_for_image("prod", V2).await?;
    entry(&project, "dev", |entry| entry["proposed"]["note"]["drySha"] == only_prod).await?;
    assert_eq!(project.tip("dev")?, dev);
    assert_eq!(project.repository.pulls_into(&branch("dev")).await?.len(), 1);
    let git = &project.repository.git;
    assert_eq!(git.inspect(&["log", "-1", "--format=%P", &tip]).await?.split_whitespace().count(), 1);
    assert_eq!(git.tree(&tip).await?, git.tree(&project.proposal("prod")?).await?);
    assert!(git.message(&tip).await?.contains(&format!("Sha-dry-proposed: {only_prod}")));
    Ok(())
}

#[tokio::test]
async fn a_hotfix_and_a_closed_pull_request_hold_and_a_deleted_strategy_tidies_up() -> Result<()> {
    let project = two_environments("holds").await?;
    let hotfix = project.deploy("prod", "example.com/web:hotfix").await?;
    project.release(V1).await?;
    project.promote().await?;
    live(&project, "dev", V1).await?;
    project.wait_for_check(&project.proposal("prod")?, ORDER_CHECK, State::Success).await?;
    let pull = pull_saying(&project, "prod", "would undo a hotfix on env/prod in app/manifest.yaml").await?;
    assert_eq!(blocker(&project, "prod", "Hotfix").await?["subject"], "app/manifest.yaml");
    assert_eq!(project.tip("prod")?, hotfix);

    project.repository.close_pull(pull.number).await?;
    assert_eq!(blocker(&project, "prod", "PullRequestClosed").await?["subject"], pull.number.to_string());
    project.patch(STRATEGY, NAME, json!({"spec": {"onHotfix": "Overwrite"}})).await?;
    entry(&project, "prod", |entry| items(&entry["blockers"]).all(|it| it["reason"] == "PullRequestClosed")).await?;
    assert_eq!(project.repository.pulls_into(&branch("prod")).await?.len(), 1);
    assert_eq!(project.tip("prod")?, hotfix);
    project.repository.reopen_pull(pull.number).await?;
    live(&project, "prod", V1).await?;

    project.hold("dev");
    project.release(V2).await?;
    let waiting = pull_saying(&project, "prod", "env/dev has not passed").await?;
    entry(&project, "prod", |entry| entry["pullRequest"]["url"] == waiting.html_url).await?;
    project.delete(STRATEGY, NAME).await?;
    let read = async || project.repository.pull(waiting.number).await;
    let closed = project.until("the pull request to be closed", read, |pull| !pull.is_open()).await?;
    assert!(!closed.merged && closed.body.contains("The PromotionStrategy was deleted"), "{closed:?}");
    health(&project, "prod", State::Pending).await?;
    Ok(())
}

#[tokio::test]
async fn objects_come_in_any_order_and_without_proposals_only_checks_are_posted() -> Result<()> {
    let options = Options { hydrator: false, ..Options::environments(&["dev", "prod"]) };
    let project = Project::with(&crate::shared().await?, "any-order", options).await?;
    let mut removed = Vec::new();
    for kind in ["GitRepository", "ScmProvider"] {
        let mut object = project.get(kind, NAME).await?;
        (object["metadata"], object["status"]) = (json!({"name": NAME}), json!({}));
        project.delete(kind, NAME).await?;
        removed.push((kind, object));
    }
    project.apply_object(project.health_gate()).await?;
    fault(&project, GATE, &[STRATEGY, "does not exist"]).await?;
    project.apply_object(project.strategy()).await?;
    for (kind, object) in removed {
        fault(&project, STRATEGY, &[kind, "does not exist", "Create it"]).await?;
        project.apply_object(object).await?;
    }
    all_ready(&project).await?;

    live(&project, "dev", FIRST_IMAGE).await?;
    project.deploy("prod", "example.com/web:broken").await?;
    assert!(health(&project, "prod", State::Failure).await?.description.contains("web-prod"));
    project.wait_for_ready(STRATEGY, NAME, true).await?;
    assert!(project.repository.pulls().await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_delivery_needs_the_secret_and_a_poll_finds_what_none_announces() -> Result<()> {
    let secret = "shared with the host";
    let options = Options { webhook: false, webhook_secret: Some(secret.into()), ..Options::environments(&["dev"]) };
    let project = Project::with(&crate::shared().await?, "polls", options).await?;
    project.promote().await?;
    let tip = live(&project, "dev", FIRST_IMAGE).await?;
    project.release(V1).await?;
    project.wait_for_image("dev", V1).await?;

    let push =
        json!({"ref": "refs/heads/env/dev", "after": tip, "repository": {"clone_url": project.repository.url()}});
    let (body, client) = (push.to_string(), reqwest::Client::builder().no_proxy().build()?);
    for (key, expected) in [(None, 401), (Some("another secret"), 401), (Some(secret), 204)] {
        let url = project.testbed.controller()?.webhook_url();
        let mut delivery = client.post(url).header("X-Gitea-Event", "push");
        if let Some(key) = key {
            let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), body.as_bytes());
            delivery = delivery.header("X-Gitea-Signature", hex::encode(signature));
        }
        let reply = delivery.header("Content-Type", "application/json").body(body.clone()).send().await?;
        assert_eq!(reply.status(), expected, "signed with {key:?}");
    }
    Ok(())
}
