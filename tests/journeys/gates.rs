//! Gates that a third party answers with CommitStatus objects.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{
    Options, Project, State,
    project::{FIRST_IMAGE, NAME},
};

use crate::reading::{ORDER_CHECK, STRATEGY, V1, blocker, entry, items, live, pull_saying};

const KIND: &str = "CommitStatus";

/// The object, its key and its check are all called `key`.
pub fn report(key: &str, sha: &str, phase: &str) -> Value {
    json!({
        "apiVersion": "promoter.argoproj.io/v1alpha1",
        "kind": KIND,
        "metadata": {"name": key, "labels": {"promoter.argoproj.io/commit-status": key}},
        "spec": {"gitRepositoryRef": {"name": NAME}, "sha": sha, "name": key, "phase": phase, "description": "42 cases"},
    })
}

#[tokio::test]
async fn only_a_trusted_success_for_this_commit_opens_a_gate() -> Result<()> {
    let testbed = crate::shared().await?;
    let project = Project::with(&testbed, "gates", Options::environments(&["dev", "prod"])).await?;
    let mut strategy = project.strategy();
    strategy["spec"]["environments"][0]["activeCommitStatuses"] = json!([{"key": "load"}]);
    strategy["spec"]["environments"][1]["proposedCommitStatuses"] = json!([{"key": "smoke"}, {"key": "audit"}]);
    let earlier = project.tip("dev")?;
    project.release(V1).await?;
    project.apply_object(report("load", &earlier, "success")).await?;
    project.apply_object(project.health_gate()).await?;
    project.apply_object(strategy).await?;

    // An active gate: the success for dev's earlier commit does not count.
    let (dev, proposal) = (live(&project, "dev", V1).await?, project.proposal("prod")?);
    pull_saying(&project, "prod", "env/dev has not passed (load)").await?;
    project.apply_object(report("load", &dev, "success")).await?;
    project.wait_for_check(&proposal, ORDER_CHECK, State::Success).await?;

    // A proposed gate: unreported, failed, passed, and deleted.
    pull_saying(&project, "prod", "Nothing has reported smoke").await?;
    project.apply_object(report("smoke", &proposal, "failure")).await?;
    assert_eq!(project.wait_for_check(&proposal, "smoke", State::Failure).await?.description, "42 cases");
    pull_saying(&project, "prod", "smoke failed: 42 cases").await?;
    project.apply_object(report("smoke", &proposal, "success")).await?;
    project.wait_for_check(&proposal, "smoke", State::Success).await?;
    project.wait_for_ready(KIND, "smoke", true).await?;
    let is_posted = |object: &Value| object["status"]["phase"] == "success";
    project.until("its status to follow the host", async || project.get(KIND, "smoke").await, is_posted).await?;
    project.delete(KIND, "smoke").await?;
    project.wait_for_check(&proposal, "smoke", State::Pending).await?;

    // Another team reports on the same repository, from its own namespace.
    let auditors = Project::with(&testbed, "auditors", Options::environments(&[])).await?;
    auditors.patch("GitRepository", NAME, json!({"spec": {"gitea": {"name": project.repository.name}}})).await?;
    auditors.apply_object(report("audit", &proposal, "success")).await?;
    project.wait_for_check(&proposal, "audit", State::Success).await?;
    project.apply_object(report("smoke", &proposal, "success")).await?;
    project.wait_for_check(&proposal, "smoke", State::Success).await?;
    entry(&project, "prod", |entry| items(&entry["blockers"]).map(|it| &it["subject"]).eq([&json!("audit")])).await?;
    blocker(&project, "prod", "GateNotReported").await?;
    assert_eq!(project.image("prod").await?, FIRST_IMAGE);

    project.patch(STRATEGY, NAME, json!({"spec": {"trustedNamespaces": [auditors.namespace]}})).await?;
    let tip = project.wait_for_image("prod", V1).await?;
    assert!(project.repository.git.message(&tip).await?.contains("Commit-status-proposed-audit-phase: success"));
    Ok(())
}
