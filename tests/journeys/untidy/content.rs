//! Odd files and untidy metadata, through real merges.

use anyhow::Result;
use serde_json::json;
use testbed::{
    Edit, Project,
    project::{branch, deployment, proposed_branch},
};

use super::project;
use crate::reading::{V1, V2, entry, live};

const ENVIRONMENTS: [&str; 2] = ["dev", "prod"];
const DATE: &str = "2027-01-04T06:00:00Z";

/// A CI job's proposals. The one for `prod` has its metadata as another tool, on another system, would save it.
async fn propose(project: &Project, image: &str, files: &[Edit]) -> Result<String> {
    let git = &project.repository.git;
    let source = git.commit("main", &format!("Release {image}"), &[("image.txt", image)]).await?;
    let clean = json!({"drySha": source, "date": DATE}).to_string();
    let untidy = json!({"drySha": source.to_uppercase(), "date": "Mon Jan 4 07:00:00 2027 +0100"});
    let untidy = format!("\u{feff}{untidy:#}\n").replace('\n', "\r\n");
    for (environment, metadata) in ENVIRONMENTS.into_iter().zip([clean, untidy]) {
        let own = [Edit::write("hydrator.metadata", metadata), Edit::write("app/manifest.yaml", deployment(image))];
        let parent = project.proposal(environment).or_else(|_| project.tip(environment))?;
        let commit = git.draft(Some(&parent), &format!("Render {environment}"), &[&own, files].concat()).await?;
        git.push_branch(&proposed_branch(environment), &commit).await?;
    }
    Ok(source)
}

fn odd_files(script_mode: u32, target: &str, submodule: &str) -> [Edit; 4] {
    [
        Edit::Write { path: "tools/run.sh".into(), mode: script_mode, content: "echo hello\n".into() },
        Edit::Write { path: "tools/latest".into(), mode: 0o120_000, content: target.into() },
        Edit::Submodule { path: "vendor/charts".into(), commit: submodule.repeat(20) },
        Edit::write("größe/設定 \"é\".txt", target),
    ]
}

/// Waits for the release everywhere, and sees that each tree is its proposal's, modes included.
async fn lands_as_proposed(project: &Project, image: &str, source: &str) -> Result<()> {
    for environment in ENVIRONMENTS {
        let tip = live(project, environment, image).await?;
        let differences = ["diff-tree", "-r", &project.proposal(environment)?, &tip];
        assert_eq!(project.repository.git.inspect(&differences).await?, "");
        let active = entry(project, environment, |entry| entry["active"]["dry"]["sha"] == source).await?;
        assert_eq!(active["active"]["dry"]["commitTime"], DATE);
    }
    Ok(())
}

#[tokio::test]
async fn odd_files_and_untidy_metadata_land_as_proposed_and_outlive_deleted_branches() -> Result<()> {
    let project = project("odd-files", &ENVIRONMENTS).await?;
    let (repository, mut strategy) = (&project.repository, project.strategy());
    strategy["spec"]["mergeMethod"] = json!("squash");
    project.apply_object(project.health_gate()).await?;
    project.apply_object(strategy).await?;
    let source = propose(&project, V1, &odd_files(0o100_755, "run.sh", "a1")).await?;
    lands_as_proposed(&project, V1, &source).await?;

    // After a squash each of these changes conflicts, so the tree that lands is one that the controller wrote.
    let source = propose(&project, V2, &odd_files(0o100_644, "../größe", "b2")).await?;
    lands_as_proposed(&project, V2, &source).await?;
    let pulls = repository.pulls_into(&branch("prod")).await?;
    let heads: Vec<_> = pulls.iter().filter(|pull| pull.merged).map(|pull| &*pull.head.branch).collect();
    assert_eq!(heads, ["env/prod-next", "env/prod-promote"]);

    // The proposed branch goes as soon as it has merged, while the next environment still waits for that release.
    let (third, fourth) = ("example.com/web:v3", "example.com/web:v4");
    project.hold("dev");
    propose(&project, third, &[]).await?;
    project.wait_for_image("dev", third).await?;
    repository.git.delete_branch(&proposed_branch("dev")).await?;
    project.let_go("dev");
    live(&project, "prod", third).await?;
    repository.git.delete_branch(&proposed_branch("prod")).await?;
    let source = propose(&project, fourth, &odd_files(0o100_755, "run.sh", "c3")).await?;
    lands_as_proposed(&project, fourth, &source).await
}
