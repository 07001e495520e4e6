//! One branch, with a folder for each environment.

use anyhow::Result;
use serde_json::Value;
use testbed::{
    Edit,
    State::{Pending, Success},
    layouts::{ENVIRONMENTS, Layout, ORDER_KEY, Service},
    project::{FIRST_IMAGE, NAME, deployment},
};

use super::{
    GATE, STRATEGY, V1, V2, changed_files, check_says, green_service, postings, refused, says, wait_until_green,
};

#[tokio::test]
async fn a_release_is_copied_onward_and_nothing_else_is_touched() -> Result<()> {
    let service = green_service("folders", Layout::Folders).await?;
    let (project, git, layout) = (&service.project, &service.project.repository.git, service.layout);

    project.hold("staging");
    let release = service.edit("Release", &[layout.write_image("dev", V1), layout.write_replicas("dev", 2)]).await?;
    service.land("staging", V1).await?;
    let dev_passed = postings(project, &release, "argocd-health/dev").await?;
    let pull = service.wait_for_open_pull("prod").await?;
    assert_eq!(pull.head.branch, "main-next/envs/prod");
    says(&format!("{}\n{}", pull.title, pull.body), &[&release, "envs/prod"])?;
    says(&git.message(&pull.head.sha).await?, &[&release])?;
    check_says(project, &pull.head.sha, ORDER_KEY, Pending, &["staging has not passed"]).await?;

    // Prod's own settings are no hotfix, even while a release waits.
    service.edit("Scale prod", &[layout.write_replicas("prod", 5)]).await?;
    assert_eq!(service.image("prod").await?, FIRST_IMAGE);
    project.let_go("staging");
    service.land("prod", V1).await?;
    wait_until_green(&service).await?;
    assert_eq!(
        changed_files(project, &release, "main").await?,
        ["envs/prod/kustomization.yaml", "envs/prod/version.yaml", "envs/staging/version.yaml"]
    );
    says(&git.file("main", "envs/prod/kustomization.yaml").await?, &["count: 5"])?;
    assert_eq!(postings(project, &release, "argocd-health/dev").await?, dev_passed, "main moved on, and dev did not");

    // The base reaches them all at once, so each must prove itself again.
    ENVIRONMENTS.into_iter().for_each(|environment| project.hold(environment));
    let base = format!("{}  revisionHistoryLimit: 3\n", deployment(FIRST_IMAGE));
    let shared = service.edit("Keep less history", &[Edit::write("base/deployment.yaml", base)]).await?;
    for environment in ENVIRONMENTS {
        project.wait_for_check(&shared, &layout.check_name(environment), Pending).await?;
    }
    service.release(V2).await?;
    project.let_go("dev");
    service.land("staging", V2).await?;
    assert!(!postings(project, &shared, "argocd-health/prod").await?.contains(&Success));
    Ok(())
}

#[tokio::test]
async fn a_persons_pull_request_is_judged_for_the_environments_that_it_touches() -> Result<()> {
    let service = green_service("folder-pulls", Layout::Folders).await?;
    let (project, repository, layout) = (&service.project, &service.project.repository, service.layout);
    let open = async |branch, edit| -> Result<String> {
        let head = repository.git.draft(Some("main"), branch, &[edit]).await?;
        repository.git.push_branch(branch, &head).await?;
        repository.open_pull(branch, "main", branch).await?;
        Ok(head)
    };
    let skipping = open("skip-ahead", layout.write_image("prod", V1)).await?;
    let scaling = open("scale-prod", layout.write_replicas("prod", 5)).await?;
    let releasing = open("release", layout.write_image("dev", V1)).await?;

    for name in [ORDER_KEY, "promoter-previous-environment/prod"] {
        check_says(project, &skipping, name, Pending, &["not live in staging", "envs/staging/version.yaml"]).await?;
    }
    check_says(project, &skipping, "promoter-previous-environment/staging", Success, &["no promoted file"]).await?;
    for head in [scaling, releasing] {
        check_says(project, &head, ORDER_KEY, Success, &["no promoted file"]).await?;
    }
    assert!(!postings(project, &skipping, ORDER_KEY).await?.contains(&Success));
    Ok(())
}

#[tokio::test]
async fn folders_that_nothing_tells_apart_are_refused_with_the_fix() -> Result<()> {
    let service = Service::new(&crate::shared().await?, "folder-faults", Layout::Folders).await?;
    let apply_without = async |field: &str| {
        let mut example = service.example()?;
        let environments = example.spec(STRATEGY)?["environments"].as_array_mut().into_iter().flatten();
        environments.filter_map(Value::as_object_mut).for_each(|environment| _ = environment.remove(field));
        example.apply().await
    };

    apply_without("applicationSelector").await?;
    refused(&service.project, GATE, NAME, &["web-dev", "applicationSelector"]).await?;
    check_says(&service.project, &service.commit("dev").await?, "argocd-health/dev", Pending, &["more than one"])
        .await?;
    apply_without("activePath").await?;
    refused(&service.project, STRATEGY, NAME, &["dev and staging", "Give each an activePath"]).await?;
    apply_without("name").await?;
    refused(&service.project, STRATEGY, NAME, &["called main", "a name of its own"]).await?;

    let mut mistyped = service.example()?;
    mistyped.spec(STRATEGY)?["promoteFiles"][0] = "envs/dev/version.yaml".into();
    mistyped.apply().await?;
    refused(&service.project, STRATEGY, NAME, &["promoteFiles matches no file in envs/dev"]).await?;
    assert!(service.project.repository.pulls().await?.is_empty());
    Ok(())
}
