//! Environments that fan out and in again.

use anyhow::Result;
use serde_json::json;
use testbed::{
    Health, Options, Project, State,
    layouts::{Example, ORDER_KEY},
    project::{FIRST_IMAGE, NAME},
};

use super::{STRATEGY, V1, check_says, refused};

const EXAMPLE: &str = include_str!("../../../config/layouts/parallel-environments.yaml");

#[tokio::test]
async fn regions_go_side_by_side_and_the_last_waits_for_both() -> Result<()> {
    let options = Options::environments(&["staging", "eu", "us", "global"]);
    let project = &Project::with(&crate::shared().await?, "regions", options).await?;
    project.wait_for_health("eu", Health::Healthy).await?;
    Example::read(project, EXAMPLE)?.apply().await?;

    project.hold("eu");
    project.release(V1).await?;
    project.wait_for_image("eu", V1).await?;
    let us = project.wait_for_image("us", V1).await?;
    project.wait_for_check(&us, "argocd-health/env/us", State::Success).await?;
    let last = project.proposal("global")?;
    check_says(project, &last, ORDER_KEY, State::Pending, &["env/eu has not passed"]).await?;
    assert_eq!(project.image("global").await?, FIRST_IMAGE);
    project.let_go("eu");
    project.wait_for_image("global", V1).await?;
    check_says(project, &last, ORDER_KEY, State::Success, &["env/eu", "env/us"]).await?;

    let first_depends_on = async |name: &str| {
        let mut example = Example::read(project, EXAMPLE)?;
        example.spec(STRATEGY)?["environments"][0]["dependsOn"] = json!([name]);
        example.apply().await
    };
    first_depends_on("env/eu").await?;
    refused(project, STRATEGY, NAME, &["cycle", "env/staging", "env/eu"]).await?;
    first_depends_on("env/qa").await?;
    refused(project, STRATEGY, NAME, &["environments[0].dependsOn", "env/qa", "env/eu, env/us, env/global"]).await
}
