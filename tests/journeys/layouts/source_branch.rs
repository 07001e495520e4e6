//! Proposals that Greenlight writes from a source branch.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{
    Edit, Health, State,
    layouts::{ENVIRONMENTS, Layout, ORDER_KEY, Service},
    project::{FIRST_IMAGE, NAME, branch, proposed_branch},
};

use super::{STRATEGY, V1, V2, changed_files, check_says, green_service, held, refused, status_of};

#[tokio::test]
async fn each_commit_is_proposed_to_the_environments_that_it_changes() -> Result<()> {
    let service = green_service("source", Layout::SourceBranch).await?;
    let (project, git) = (&service.project, &service.project.repository.git);
    let first = git.tip("main")?;

    // They have the first commit's files already, and none of them reads the README.
    let readme = service.edit("Explain", &[Edit::write("README.md", "The shop.\n")]).await?;
    let seen = async || status_of(project, NAME, "env/prod").await;
    project.until("the commit to be seen", seen, |status| status["proposed"].to_string().contains(&readme)).await?;
    service.edit("Scale prod", &[service.layout.write_replicas("prod", 3)]).await?;
    project.until("prod to be scaled", async || project.tip("prod"), |tip| *tip != first).await?;
    let pulls = project.repository.pulls().await?;
    assert_eq!(pulls.iter().map(|pull| &pull.base.branch).collect::<Vec<_>>(), ["env/prod"]);
    assert_eq!([project.tip("dev")?, project.tip("staging")?], [first.clone(), first]);

    project.hold("staging");
    let release = service.release(V1).await?;
    service.land("staging", V1).await?;
    let pull = service.wait_for_open_pull("prod").await?;
    check_says(project, &pull.head.sha, ORDER_KEY, State::Pending, &["env/staging has not passed"]).await?;
    assert_eq!(service.image("prod").await?, FIRST_IMAGE);
    project.let_go("staging");
    service.land("prod", V1).await?;
    service.wait_for_check("prod", State::Success).await?;
    for environment in ENVIRONMENTS {
        let metadata = git.file(&proposed_branch(environment), "hydrator.metadata").await?;
        assert_eq!(serde_json::from_str::<Value>(&metadata)?["drySha"], release);
        assert_eq!(changed_files(project, &release, &branch(environment)).await?, ["hydrator.metadata"]);
    }
    assert_eq!(git.tip("main")?, release, "the source is never written");
    Ok(())
}

#[tokio::test]
async fn a_missing_branch_is_created_empty_and_waits_its_turn() -> Result<()> {
    let service = Service::new(&crate::shared().await?, "missing", Layout::SourceBranch).await?;
    let (project, git) = (&service.project, &service.project.repository.git);
    git.delete_branch("env/prod").await?;
    project.force_health("staging", Some(Health::Degraded))?;
    project.wait_for_health("staging", Health::Degraded).await?;
    service.promote().await?;

    let pull = service.wait_for_open_pull("prod").await?;
    check_says(project, &pull.head.sha, ORDER_KEY, State::Pending, &["env/staging is failing"]).await?;
    assert!(git.tree("env/prod").await?.is_empty());

    project.force_health("staging", None)?;
    service.land("prod", FIRST_IMAGE).await?;
    service.wait_for_check("prod", State::Success).await?;
    Ok(())
}

#[tokio::test]
async fn a_second_writer_and_paths_that_could_never_land_are_named() -> Result<()> {
    let service = green_service("two-writers", Layout::SourceBranch).await?;
    let (project, git) = (&service.project, &service.project.repository.git);
    project.eventually("the first proposal", async || project.proposal("dev")).await?;

    let metadata = Edit::write("hydrator.metadata", json!({"drySha": git.tip("main")?}).to_string());
    let edits = [metadata, service.layout.write_image("dev", "example.com/web:hydrated")];
    let foreign = git.commit_edits("env/dev-next", "Hydrate", &edits).await?;
    refused(project, STRATEGY, NAME, &["env/dev-next", "hydrator", "sourceBranch"]).await?;
    service.release(V1).await?;
    held(project, "env/staging", "AwaitingProposal", &["env/dev cannot take"]).await?;
    assert_eq!(project.proposal("dev")?, foreign);
    assert_eq!(service.image("dev").await?, FIRST_IMAGE);

    // The remedy works.
    git.delete_branch("env/dev-next").await?;
    service.release(V2).await?;
    service.land("dev", V2).await?;

    let hydrator = json!({
        "drySource": {"repoURL": project.repository.url(), "targetRevision": "main", "path": "overlays/prod"},
        "syncSource": {"targetBranch": "env/prod", "path": "overlays/prod"},
        "hydrateTo": {"targetBranch": "env/prod-next"},
    });
    project.patch("Application", "web-prod", json!({"spec": {"source": null, "sourceHydrator": hydrator}})).await?;
    refused(project, STRATEGY, NAME, &["Argo CD's hydrator", "web-prod", "Remove sourceBranch"]).await?;

    project.patch(STRATEGY, NAME, json!({"spec": {"activePath": "overlays"}})).await?;
    refused(project, STRATEGY, NAME, &["environments[0].paths", "base is outside activePath overlays"]).await
}
