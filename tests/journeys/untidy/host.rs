//! What administrators and strangers do to a repository.

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};
use testbed::{
    Options, Project, State,
    git::update,
    gitea::PERSON,
    project::{FIRST_IMAGE, NAME, branch, proposed_branch},
};

use super::project;
use crate::reading::{STRATEGY, V1, V2, blocker, entry, fault, items, live, pull_saying, text};

/// Gitea's page.
const PAGE_SIZE: usize = 50;
/// An attempt takes five. A poll or the pull request's new text may fall between two attempts.
const MAX_CALLS_PER_ATTEMPT: usize = 8;

/// Waits until the status and the pull request both give these words as the reason for a refused merge.
async fn refused_for(project: &Project, words: &str) -> Result<()> {
    let names_it = |it: &Value| it["reason"] == "MergeRefused" && text(&it["message"]).contains(words);
    entry(project, "dev", |entry| items(&entry["blockers"]).any(names_it)).await?;
    let (why, pull) = (blocker(project, "dev", "MergeRefused").await?, pull_saying(project, "dev", words).await?);
    assert!(!pull.body.replace('\\', "").contains(text(&why["detail"])), "the host's words went back to it: {pull:?}");
    Ok(())
}

#[tokio::test]
async fn protection_is_waited_for_by_name_with_few_calls() -> Result<()> {
    let project = project("protected", &["dev"]).await?;
    let repository = &project.repository;
    repository.protect(&branch("dev"), &["ci/build"], 1).await?;
    project.release(V1).await?;
    project.promote().await?;
    refused_for(&project, "required check has not passed (ci/build)").await?;

    // From one refused attempt to the next.
    let attempts = async || {
        let requests = repository.controller_requests()?;
        let is_refusal = |&index: &usize| requests[index].uri.ends_with("/merge") && requests[index].status == 405;
        Ok((0..requests.len()).filter(is_refusal).collect::<Vec<_>>())
    };
    let refused = project.until("a third attempt", attempts, |attempts| attempts.len() >= 3).await?;
    let calls = &repository.controller_requests()?[refused[1] + 1..=refused[2]];
    assert!(calls.len() <= MAX_CALLS_PER_ATTEMPT, "{calls:#?}");

    repository.post_status(&project.proposal("dev")?, "ci/build", State::Success, "Built").await?;
    refused_for(&project, "review").await?;
    assert_eq!(project.image("dev").await?, FIRST_IMAGE);
    repository.approve_pull(project.wait_for_open_pull("dev").await?.number).await?;
    live(&project, "dev", V1).await?;
    assert_eq!(repository.pulls().await?.len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_repository_that_is_archived_or_renamed_says_so_and_carries_on() -> Result<()> {
    let options = Options { webhook: false, ..Options::environments(&["dev"]) };
    let project = Project::with(&crate::shared().await?, "moves", options).await?;
    let (repository, mut strategy) = (&project.repository, project.strategy());
    strategy["spec"]["environments"][0]["autoMerge"] = json!(false);
    project.release(V1).await?;
    project.apply_object(project.health_gate()).await?;
    project.apply_object(strategy).await?;
    live(&project, "dev", FIRST_IMAGE).await?;
    pull_saying(&project, "dev", "autoMerge is off").await?;

    repository.api.send(Method::PATCH, "", json!({"archived": true})).await?;
    project.apply_object(project.strategy()).await?;
    let says_archived = |it: &Value| text(&it["message"]).contains("archived");
    entry(&project, "dev", |entry| items(&entry["blockers"]).any(says_archived)).await?;
    assert_eq!(project.image("dev").await?, FIRST_IMAGE);
    repository.api.send(Method::PATCH, "", json!({"archived": false})).await?;
    live(&project, "dev", V1).await?;
    assert_eq!(repository.pulls().await?.len(), 1);
    project.wait_for_ready(STRATEGY, NAME, true).await?;

    let renamed = format!("{}-anew", repository.name);
    repository.api.send(Method::PATCH, "", json!({"name": renamed})).await?;
    fault(&project, STRATEGY, &["renamed", &renamed]).await?;
    project.patch("GitRepository", NAME, json!({"spec": {"gitea": {"name": renamed}}})).await?;
    project.wait_for_ready(STRATEGY, NAME, true).await.map(drop)
}

#[tokio::test]
async fn the_right_pull_request_is_found_past_a_full_page_and_a_forks_is_left_alone() -> Result<()> {
    let project = project("crowded", &["dev"]).await?;
    let (repository, next, base) = (&project.repository, proposed_branch("dev"), branch("dev"));
    project.release(V1).await?;
    // The newest are listed first, so this one is on the second page.
    let genuine = repository.open_pull(&next, &base, "Ship it").await?;
    repository.api.send(Method::POST, "/forks", json!({})).await?;
    let forked = repository.open_pull(&format!("{PERSON}:{next}"), &base, "From a fork").await?;
    let idea = repository.git.draft(Some("main"), "An idea", &[testbed::Edit::write("idea.txt", "soon")]).await?;
    let ideas: Vec<_> = (0..PAGE_SIZE).map(|number| format!("idea-{number}")).collect();
    repository.git.push(&ideas.iter().map(|name| update(name, &idea)).collect::<Vec<_>>()).await?;
    for name in &ideas {
        repository.open_pull(name, "main", name).await?;
    }

    project.promote().await?;
    live(&project, "dev", V1).await?;
    assert!(repository.pull(genuine.number).await?.merged);
    // Now the fork's is the only open one from a branch of that name.
    project.release(V2).await?;
    live(&project, "dev", V2).await?;

    let requests = repository.controller_requests()?;
    let writes: Vec<_> = requests.iter().filter(|request| request.is_write()).collect();
    assert_eq!(writes.iter().filter(|request| request.uri.ends_with("/pulls")).count(), 1, "{writes:#?}");
    let theirs = format!("/pulls/{}", forked.number);
    assert!(!writes.iter().any(|request| request.uri.trim_end_matches("/merge").ends_with(&theirs)), "{writes:#?}");
    assert!(repository.pull(forked.number).await?.is_open());
    Ok(())
}
