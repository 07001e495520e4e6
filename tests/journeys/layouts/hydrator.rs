//! Proposals that a hydrator pushes.

use anyhow::Result;
use serde_json::json;
use testbed::{
    Edit, Project, State,
    hydrator::{Rendered, hydrate},
    layouts::{ENVIRONMENTS, Layout, ORDER_KEY},
    project::{FIRST_IMAGE, NAME, application, branch, deployment, proposed_branch},
};

use super::{GATE, STRATEGY, V1, V2, check_says, green_service, held, refused, says};

#[tokio::test]
async fn a_release_passes_protected_branches_and_set_ups_that_cannot_work_are_named() -> Result<()> {
    let service = green_service("hydrator", Layout::Hydrator).await?;
    let project = &service.project;
    for environment in ENVIRONMENTS {
        project.repository.protect(&branch(environment), &[ORDER_KEY], 0).await?;
    }

    project.hold("staging");
    let release = service.release(V1).await?;
    service.land("staging", V1).await?;
    let pull = service.wait_for_open_pull("prod").await?;
    check_says(project, &pull.head.sha, ORDER_KEY, State::Pending, &["env/staging has not passed", "web-staging"])
        .await?;
    says(&format!("{}\n{}", pull.title, pull.body), &[&release, "env/prod"])?;
    assert_eq!(service.image("prod").await?, FIRST_IMAGE);
    project.let_go("staging");
    service.land("prod", V1).await?;
    service.wait_for_check("prod", State::Success).await?;

    project.apply_object(project.application_manifest("eager", "prod", &proposed_branch("prod"), "app")).await?;
    refused(project, GATE, NAME, &["eager", "env/prod-next", "Make the Application track env/prod"]).await?;

    let twins = json!([{"name": "blue", "branch": "env/prod"}, {"name": "green", "branch": "env/prod"}]);
    project.patch(STRATEGY, NAME, json!({"spec": {"environments": twins}})).await?;
    refused(project, STRATEGY, NAME, &["blue and green", "activePath", "applicationSelector"]).await
}

#[tokio::test]
async fn an_environment_that_the_hydrator_skips_is_unchanged_only_if_git_agrees() -> Result<()> {
    let service = green_service("skipped", Layout::Hydrator).await?;
    let project = &service.project;
    for environment in ENVIRONMENTS {
        let hydrator = json!({
            "drySource": {"repoURL": project.repository.url(), "targetRevision": "main", "path": environment},
            "syncSource": {"targetBranch": branch(environment), "path": "app"},
            "hydrateTo": {"targetBranch": proposed_branch(environment)},
        });
        let patch = json!({
            "metadata": {"annotations": {"argocd.argoproj.io/manifest-generate-paths": "."}},
            "spec": {"source": null, "sourceHydrator": hydrator},
        });
        project.patch("Application", &application(environment), patch).await?;
    }

    hydrate_only_prod(project, &["prod"], V1).await?;
    service.land("prod", V1).await?;

    hydrate_only_prod(project, &["staging", "prod"], V2).await?;
    held(project, "env/prod", "AwaitingProposal", &["env/staging"]).await?;
    assert_eq!(service.image("prod").await?, V1);
    Ok(())
}

/// The source changes for `changed`. No other environment than prod gets a commit or a note.
async fn hydrate_only_prod(project: &Project, changed: &[&str], image: &str) -> Result<()> {
    let git = &project.repository.git;
    let write = |environment| Edit::write(&format!("{environment}/manifest.yaml"), deployment(image));
    let source = git.commit_edits("main", "Release", &changed.iter().map(write).collect::<Vec<_>>()).await?;
    let files = git.files(&source, "prod").await?;
    let prod = Rendered { branch: branch("prod"), active_path: None, folder: "app".into(), files };
    hydrate(git, &source, &[prod]).await.map(drop)
}
