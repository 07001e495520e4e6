//! Each mistake gives a condition with its cause and fix, leaves no green that cannot be verified, and clears by itself.

use anyhow::Result;
use serde_json::json;
use testbed::{
    Options, Project, State,
    project::{FIRST_IMAGE, NAME, branch, proposed_branch},
};

use crate::reading::{GATE, ORDER_CHECK, STRATEGY, V1, all_ready, fault, health, live};

/// One green environment.
async fn green(name: &str) -> Result<Project> {
    let project = Project::with(&crate::shared().await?, name, Options::environments(&["dev"])).await?;
    project.promote().await?;
    recovers(&project).await?;
    Ok(project)
}

async fn recovers(project: &Project) -> Result<()> {
    all_ready(project).await?;
    health(project, "dev", State::Success).await.map(drop)
}

/// They run side by side, since each waits for its Secret to be read again.
#[tokio::test]
async fn a_missing_secret_and_a_wrong_token() -> Result<()> {
    tokio::try_join!(missing_secret(), wrong_token()).map(drop)
}

async fn missing_secret() -> Result<()> {
    let project = green("no-secret").await?;
    let mut secret = project.get("Secret", NAME).await?;
    secret["metadata"] = json!({"name": NAME});
    project.delete("Secret", NAME).await?;
    for kind in ["ScmProvider", "GitRepository", STRATEGY] {
        fault(&project, kind, &["Secret", "does not exist", "Create it"]).await?;
    }
    health(&project, "dev", State::Pending).await?;
    project.apply_object(secret).await?;
    recovers(&project).await
}

async fn wrong_token() -> Result<()> {
    let project = green("wrong-token").await?;
    project.testbed.gitea.revoke_token(&project.token).await?;
    project.release(V1).await?;
    fault(&project, STRATEGY, &["turns the credentials down", "checks may be stale", "Put a valid token"]).await?;
    assert_eq!(project.image("dev").await?, FIRST_IMAGE);
    let told = project.get(STRATEGY, NAME).await?.to_string() + &project.testbed.controller()?.log();
    assert!(!told.contains(&project.token.secret));

    // As `echo` leaves it.
    project.set_token(&format!("{}\n", project.testbed.gitea.create_token().await?.secret)).await?;
    live(&project, "dev", V1).await?;
    all_ready(&project).await
}

#[tokio::test]
async fn a_bad_selector_a_bad_template_and_a_missing_branch() -> Result<()> {
    let project = green("bad-spec").await?;
    let selector = json!({"matchExpressions": [{"key": "team", "operator": "In"}]});
    let mistakes = [
        ("applicationSelector", selector, ["spec.applicationSelector", "Use In or NotIn with values"]),
        ("url", json!({"template": "https://example.com/{{ .Environment"}), ["spec.url.template", "Correct the"]),
    ];
    for (field, value, words) in mistakes {
        let mut gate = project.health_gate();
        gate["spec"][field] = value;
        project.apply_object(gate).await?;
        fault(&project, GATE, &words).await?;
        assert!(health(&project, "dev", State::Pending).await?.description.contains(words[0]));
        project.apply_object(project.health_gate()).await?;
        recovers(&project).await?;
    }

    let moved = json!({"environments": [{"name": branch("dev"), "branch": "env/development"}]});
    project.patch(STRATEGY, NAME, json!({"spec": moved})).await?;
    fault(&project, STRATEGY, &["env/development", "Push the branch"]).await?;
    health(&project, "dev", State::Pending).await?;
    project.repository.git.push_branch("env/development", &branch("dev")).await?;
    project.wait_for_ready(STRATEGY, NAME, true).await?;
    project.apply_object(project.strategy()).await?;
    recovers(&project).await
}

#[tokio::test]
async fn invalid_metadata_holds_the_pull_request_until_a_readable_one_is_pushed() -> Result<()> {
    let project = Project::with(&crate::shared().await?, "bad-metadata", Options::environments(&["dev"])).await?;
    let mut strategy = project.strategy();
    strategy["spec"]["environments"][0]["autoMerge"] = json!(false);
    let source = project.release(V1).await?;
    project.apply_object(project.health_gate()).await?;
    project.apply_object(strategy).await?;
    project.wait_for_open_pull("dev").await?;

    let (git, next) = (&project.repository.git, proposed_branch("dev"));
    let head = git.commit(&next, "Render", &[("hydrator.metadata", &format!("drySha: {source}\n"))]).await?;
    fault(&project, STRATEGY, &["hydrator.metadata is not valid", &next, r#"JSON like {"drySha""#]).await?;
    project.apply_object(project.strategy()).await?;
    project.wait_for_ready(STRATEGY, NAME, false).await?;
    project.wait_for_check(&head, ORDER_CHECK, State::Pending).await?;
    assert_eq!(project.image("dev").await?, FIRST_IMAGE);

    // As a CI job on Windows writes it.
    let saved = format!("\u{feff}{{\r\n  \"drySha\": \"{}\"\r\n}}\r\n", source.to_uppercase());
    git.commit(&next, "Render again", &[("hydrator.metadata", &saved)]).await?;
    project.wait_for_image("dev", V1).await?;
    all_ready(&project).await
}
