use std::{fs, os::unix::fs::PermissionsExt};

use anyhow::Result;
use tokio::process::Command;

use super::project;
use crate::{Controller, Launch, Options, Project, Setup, Testbed, command, scratch};

#[tokio::test]
async fn a_service_account_has_only_its_rights_and_is_audited() -> Result<()> {
    let project = project("rights", Options::environments(&[])).await?;
    project
        .apply(
            "{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader}]",
        )
        .await?;
    let Testbed { cluster, tools, .. } = &*project.testbed;
    let (kubeconfig, home) = (cluster.service_account_kubeconfig("rights", "reader").await?, scratch("home")?);
    let kubectl = async |verb| {
        let mut kubectl = Command::new(tools.path("kubectl"));
        kubectl.env("KUBECONFIG", &kubeconfig).env("HOME", home.path());
        command::output(kubectl.args([verb, "secret", "web"]), b"").await
    };
    project.eventually("the binding to apply", async || kubectl("get").await).await?;
    assert!(kubectl("delete").await.unwrap_err().to_string().contains("Forbidden"));
    let audited = async || Ok(cluster.audit_log()?.into_iter().find(|event| event.is_write() && event.is_in("rights")));
    let write = project.until("the audit event", audited, Option::is_some).await?.unwrap();
    assert_eq!(write.user(), "system:serviceaccount:rights:reader");
    Ok(())
}

#[tokio::test]
async fn servers_come_back_with_their_state() -> Result<()> {
    let testbed = Testbed::private(Setup { own_gitea: true, ..Setup::default() }).await?;
    let project = Project::with(&testbed, "restart", Options::environments(&["dev"])).await?;
    let (api_server, gitea) = (&testbed.cluster.api_server, &testbed.gitea.server);
    assert!(api_server.peak_rss()? > 10_000_000 && !api_server.cpu()?.is_zero());

    api_server.kill()?;
    gitea.terminate().await?;
    assert!(project.get("Secret", "web").await.is_err() && project.repository.pulls().await.is_err());
    tokio::try_join!(api_server.start(), gitea.start())?;
    let commit = project.deploy("dev", "example.com/web:v1").await?;
    assert_eq!(project.wait_for_health("dev", crate::Health::Healthy).await?["sync"]["revision"], commit);
    Ok(())
}

#[tokio::test]
async fn a_controller_that_cannot_start_is_reported_with_its_log() -> Result<()> {
    let dir = scratch("controller")?;
    let binary = dir.path().join("controller");
    // Written by a child, since a file that this process has open for writing cannot be run.
    command::output(Command::new("tee").arg(&binary), b"#!/bin/sh\necho \"$KUBECONFIG $WHY $*\"; exit 3\n").await?;
    fs::set_permissions(&binary, fs::Permissions::from_mode(0o755))?;
    let launch = Launch::new(binary).arg("--leader-elect").env("WHY", "refused");
    let error = Controller::start(&launch, "config".as_ref()).await.err().unwrap().to_string();
    assert!(error.contains("config refused controller --webhook-bind-address 127.0.0.1:"), "{error}");
    assert!(error.contains("exit status: 3") && error.ends_with("--leader-elect"), "{error}");
    Ok(())
}
