//! No change, no write: not at rest, and not after a restart.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AuditEvent, CONTROLLER_USER, Options, Project, Setup, State, Testbed, project::NAME};

use crate::{
    gates::report,
    reading::{GATE, ORDER_CHECK, V1, all_ready, entry, health, items, live, pull_saying},
};

fn audited(project: &Project) -> Result<impl Iterator<Item = AuditEvent>> {
    Ok(project.testbed.cluster.audit_log()?.into_iter().filter(|event| event.user() == CONTROLLER_USER))
}

/// Every change that the controller has asked of the cluster, and of the git host.
fn writes(project: &Project) -> Result<[Vec<String>; 2]> {
    let on_host = project.repository.controller_requests()?.into_iter().filter(|request| request.is_write());
    let in_cluster = audited(project)?.filter(AuditEvent::is_write);
    Ok([in_cluster.map(|event| event.uri).collect(), on_host.map(|request| request.uri).collect()])
}

/// The controller reads its Secret at a steady pace, slower than its other timers, so those reads tell its time.
async fn let_secret_be_read(project: &Project, times: usize) -> Result<()> {
    let reads = || Ok(audited(project)?.filter(|event| event.uri.contains("/secrets/")).count());
    let wanted = reads()? + times;
    project.until("the Secret to be read again", async || reads(), |&reads| reads >= wanted).await.map(drop)
}

#[tokio::test]
async fn nothing_is_written_at_rest_or_after_a_restart() -> Result<()> {
    let testbed = Testbed::private(Setup { audit_log: true, ..crate::setup() }).await?;
    let project = Project::with(&testbed, "quiet", Options::environments(&["dev", "prod"])).await?;
    let mut strategy = project.strategy();
    strategy["spec"]["environments"][1]["autoMerge"] = json!(false);
    project.release(V1).await?;
    let proposal = project.proposal("prod")?;
    project.apply_object(report("smoke", &proposal, "success")).await?;
    project.apply_object(project.health_gate()).await?;
    project.apply_object(strategy).await?;

    // At rest with a merged pull request, an open one, and checks of every kind.
    let dev = live(&project, "dev", V1).await?;
    health(&project, "prod", State::Success).await?;
    project.wait_for_check(&proposal, ORDER_CHECK, State::Success).await?;
    pull_saying(&project, "prod", "### Waiting\n\n- **autoMerge is off").await?;
    entry(&project, "prod", |entry| items(&entry["blockers"]).map(|it| &it["reason"]).eq([&json!("ManualMerge")]))
        .await?;
    let is_settled = |gate: &Value| {
        let apps = &gate["status"]["applicationsSelected"];
        items(apps).all(|app| app["phase"] == "success") && items(apps).any(|app| app["sha"] == dev)
    };
    project.until("the gate to settle", async || project.get(GATE, NAME).await, is_settled).await?;
    project.wait_for_ready("CommitStatus", "smoke", true).await?;
    all_ready(&project).await?;
    // Gitea logs a request some time after its effect shows.
    let_secret_be_read(&project, 1).await?;
    let at_rest = writes(&project)?;
    assert!(at_rest.iter().all(|writes| !writes.is_empty()), "the logs miss the controller: {at_rest:?}");

    project.patch("Application", "web-dev", json!({"metadata": {"annotations": {"owner": "web team"}}})).await?;
    let_secret_be_read(&project, 1).await?;
    assert_eq!(writes(&project)?, at_rest, "at rest");

    tokio::try_join!(let_secret_be_read(&project, 2), testbed.controller()?.restart())?;
    assert_eq!(writes(&project)?, at_rest, "after a restart");
    Ok(())
}
