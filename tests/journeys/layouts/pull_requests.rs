//! Pull requests that people open and merge themselves.

use anyhow::{Context, Result};
use serde_json::json;
use testbed::{
    Health, MergeStyle,
    State::{Pending, Success},
    layouts::{Layout, ORDER_KEY, Service},
    project::{NAME, deployment},
};

use super::{STRATEGY, V1, V2, check_says, green_service, says, wait_until_green};

const INTO_DEV: &str = "promoter-previous-environment/env/dev";
const INTO_STAGING: &str = "promoter-previous-environment/env/staging";
const INTO_PROD: &str = "promoter-previous-environment/env/prod";

#[tokio::test]
async fn a_change_may_enter_once_it_is_live_and_passing_before() -> Result<()> {
    let service = green_service("ordered", Layout::PullRequests).await?;
    let (project, repository) = (&service.project, &service.project.repository);
    repository.protect("env/prod", &[INTO_PROD], 0).await?;

    // One head, opened into all three.
    let head = service.release(V1).await?;
    check_says(project, &head, INTO_DEV, Success, &["Nothing comes before env/dev"]).await?;
    check_says(project, &head, INTO_STAGING, Pending, &["not live in env/dev", "app/manifest.yaml"]).await?;
    check_says(project, &head, INTO_PROD, Pending, &["not live in env/staging"]).await?;
    check_says(project, &head, ORDER_KEY, Pending, &["not live in"]).await?;
    let into_prod = service.wait_for_open_pull("prod").await?;
    let too_early = repository.merge_pull(into_prod.number, MergeStyle::Merge).await;
    says(&too_early.err().context("prod took it")?.to_string(), &["status checks"])?;

    // A squash makes it live, but dev must pass too.
    project.hold("dev");
    repository.merge_pull(service.wait_for_open_pull("dev").await?.number, MergeStyle::Squash).await?;
    check_says(project, &head, INTO_STAGING, Pending, &["env/dev has not passed", "web-dev"]).await?;
    project.let_go("dev");
    check_says(project, &head, INTO_STAGING, Success, &["live and passing in env/dev"]).await?;

    // A cherry-pick counts, even into a file that differs elsewhere.
    let picked = format!("# Only in staging.\n{}", deployment(V1));
    repository.git.commit("env/staging", "Pick the release", &[("app/manifest.yaml", &picked)]).await?;
    check_says(project, &head, INTO_PROD, Success, &["live and passing in env/staging"]).await?;
    project.wait_for_check(&head, ORDER_KEY, Success).await?;

    project.force_health("staging", Some(Health::Degraded))?;
    for name in [INTO_PROD, ORDER_KEY] {
        check_says(project, &head, name, Pending, &["env/staging is failing", "Degraded: web-staging"]).await?;
    }
    project.force_health("staging", None)?;
    service.land("prod", V1).await?;
    service.wait_for_check("prod", Success).await?;

    assert!(service.pulls("staging").await?.iter().all(|pull| pull.is_open()));
    let mut writes = repository.controller_requests()?;
    writes.retain(|request| request.is_write() && !request.uri.contains("/statuses/"));
    assert_eq!(writes, [], "checks are all that Greenlight writes");
    Ok(())
}

#[tokio::test]
async fn looser_policies_ask_only_for_health_or_for_nothing() -> Result<()> {
    let service = green_service("policies", Layout::PullRequests).await?;
    let project = &service.project;
    let choose =
        async |policy| project.patch(STRATEGY, NAME, json!({"spec": {"pullRequest": {"external": policy}}})).await;
    for image in [V1, V2] {
        service.release(image).await?;
    }
    let head = project.repository.git.tip("main")?;
    project.wait_for_check(&head, INTO_PROD, Pending).await?;

    choose("UpstreamHealthy").await?;
    check_says(project, &head, INTO_PROD, Success, &["env/staging"]).await?;
    project.force_health("staging", Some(Health::Degraded))?;
    check_says(project, &head, INTO_PROD, Pending, &["env/staging is failing"]).await?;

    choose("Ignore").await?;
    for name in [INTO_PROD, ORDER_KEY] {
        check_says(project, &head, name, Success, &["not enforced"]).await?;
    }
    service.land("prod", V2).await.map(drop)
}

#[tokio::test]
async fn a_new_pull_request_is_noticed_without_a_webhook() -> Result<()> {
    let service = Service::with(&crate::shared().await?, "polled", Layout::PullRequests, false).await?;
    let head = service.edit("Release", &[service.layout.write_image("dev", V1)]).await?;
    service.promote().await?;
    wait_until_green(&service).await?;

    // No ref that the strategy follows moves.
    service.project.repository.open_pull("main", "env/prod", "Skip ahead").await?;
    for name in [INTO_PROD, ORDER_KEY] {
        check_says(&service.project, &head, name, Pending, &["not live in env/staging"]).await?;
    }
    Ok(())
}
