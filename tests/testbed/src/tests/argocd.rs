//! These hold for the stand-in and for the real Argo CD alike.

use anyhow::{Result, ensure};
use serde_json::json;

use super::project;
use crate::{Health, Options, Project, project::deployment};

async fn release_and_land(project: &Project, image: &str) -> Result<()> {
    project.release(image).await?;
    project.repository.git.push_branch("env/dev", "env/dev-next").await
}

#[tokio::test]
async fn health_follows_the_image() -> Result<()> {
    let project = project("rollout", Options::environments(&["dev"])).await?;
    project.wait_for_health("dev", Health::Healthy).await?;

    project.hold("dev");
    release_and_land(&project, "example.com/web:broken-in-dev").await?;
    project.wait_for_health("dev", Health::Progressing).await?;
    project.let_go("dev");
    project.wait_for_health("dev", Health::Degraded).await?;

    release_and_land(&project, "example.com/web:broken-in-prod").await?;
    let status = project.wait_for_health("dev", Health::Healthy).await?;
    assert_eq!(status["operationState"]["phase"], "Succeeded");
    assert_eq!(status["operationState"]["syncResult"]["revision"], project.tip("dev")?);
    assert_eq!(status["sync"]["comparedTo"]["source"]["targetRevision"], "env/dev");
    assert_eq!(status["resources"][0]["kind"], "Deployment");

    project.force_health("dev", Some(Health::Degraded))?;
    project.wait_for_health("dev", Health::Degraded).await.map(drop)
}

#[tokio::test]
async fn a_commit_beside_the_app_starts_no_sync_and_bad_yaml_is_an_error() -> Result<()> {
    let project = project("quiet", Options { hydrator: false, ..Options::environments(&["dev"]) }).await?;
    let git = &project.repository.git;
    let before = project.wait_for_health("dev", Health::Healthy).await?;
    git.commit("env/dev", "Explain", &[("README.md", "Hello")]).await?;
    let after = project.wait_for_health("dev", Health::Healthy).await?;
    assert_eq!((&after["history"], &after["health"]), (&before["history"], &before["health"]));

    let app = async || project.get("Application", "web-dev").await;
    let refresh = json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}});
    project.patch("Application", "web-dev", refresh).await?;
    project.until("the refresh", app, |app| app["metadata"]["annotations"].is_null()).await?;

    project.deploy("dev", "[unclosed").await?;
    let app = project.until("the error", app, |app| app["status"]["sync"]["status"] == "Unknown").await?;
    assert_eq!(app["status"]["conditions"][0]["type"], "ComparisonError");
    Ok(())
}

#[tokio::test]
async fn helm_and_kustomize_sources_follow_an_annotated_tag() -> Result<()> {
    let project = project("sources", Options::environments(&[])).await?;
    let (git, url) = (&project.repository.git, project.repository.url());
    let files = [
        ("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("chart/templates/web.yaml", &deployment("{{ .Values.image }}")),
        ("dev.yaml", "image: example.com/web:broken"),
        ("settings/kustomization.yaml", "configMapGenerator: [{name: settings, literals: [a=b]}]"),
    ];
    let commit = git.commit("main", "Start", &files).await?;
    git.annotated_tag("live", "main").await?;
    assert_ne!(git.tip("live")?, commit);

    let mut app = project.application_manifest("web", "dev", "live", "chart");
    app["spec"]["sources"] = json!([
        {"repoURL": url, "targetRevision": "live", "path": "chart", "helm": {"valueFiles": ["$values/dev.yaml"]}},
        {"repoURL": url, "targetRevision": "HEAD", "ref": "values"},
        {"repoURL": url, "targetRevision": "refs/heads/main", "path": "settings"},
    ]);
    app["spec"].as_object_mut().unwrap().remove("source");
    project.apply_object(app).await?;
    let degraded = async || {
        let status = project.get("Application", "web").await?["status"].take();
        ensure!(status["health"]["status"] == "Degraded", "{status}");
        Ok(status)
    };
    let status = project.eventually("the chart to be deployed", degraded).await?;
    assert_eq!(status["sync"]["revisions"], json!([commit, commit, commit]));
    assert_eq!(status["resources"].as_array().unwrap().len(), 2);
    Ok(())
}
