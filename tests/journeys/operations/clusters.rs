//! Applications on a second API server.

use testbed::{argocd, project::NAME};

use super::*;

const REMOTE: &str = "far-away";

async fn enrol(cluster: &Cluster, kubeconfig: &str) -> Result<()> {
    let labels = json!({"sigs.k8s.io/multicluster-runtime-kubeconfig": "true"});
    let secret = json!({"metadata": {"labels": labels}, "stringData": {"kubeconfig": kubeconfig}});
    cluster.objects.apply_object(HOME, object("v1", "Secret", REMOTE, secret)).await
}

async fn selects(project: &Project, clusters: &[&str]) -> Result<()> {
    let read = async || {
        let gate = project.get("ArgoCDCommitStatus", NAME).await?;
        let apps = gate["status"]["applicationsSelected"].as_array().into_iter().flatten();
        let mut names: Vec<_> = apps.filter_map(|app| app["clusterName"].as_str().map(String::from)).collect();
        names.sort();
        Ok(names)
    };
    project.until("the clusters of the gate's apps", read, |names| names == clusters).await.map(drop)
}

#[tokio::test]
async fn another_cluster_is_added_lost_and_removed_live() -> Result<()> {
    let testbed = Testbed::private(crate::setup()).await?;
    let (local, remote) = (&testbed.cluster, Cluster::start(&testbed.tools, false).await?);
    let project = project(&testbed, "clusters", &["dev"]).await?;
    project.promote().await?;
    health(&project, "dev", State::Success).await?;

    enrol(local, "users: [{name: u, user: {exec: {command: a-credential-helper}}}]").await?;
    fault(&project, "PromotionStrategy", NAME, "cluster far-away (the kubeconfig sets exec").await?;
    // It has no Argo CD yet.
    enrol(local, &std::fs::read_to_string(remote.controller_kubeconfig())?).await?;
    fault(&project, "PromotionStrategy", NAME, "cluster far-away (its CRD is not installed)").await?;
    remote.objects.apply(HOME, argocd::CRDS).await?;
    remote.objects.wait_for_crds().await?;
    let mut app = project.get("Application", "web-dev").await?;
    app["metadata"] = json!({"name": "web-dev", "labels": app["metadata"]["labels"]});
    let healthy = app.clone();
    app["status"]["health"]["status"] = "Degraded".into();
    remote.objects.apply_object(HOME, app).await?;
    health(&project, "dev", State::Failure).await?;
    selects(&project, &["", REMOTE]).await?;
    remote.objects.apply_object(HOME, healthy).await?;
    health(&project, "dev", State::Success).await?;

    configure(local, HOME, json!({"argocdCommitStatus": {"watchLocalApplications": false}})).await?;
    selects(&project, &[REMOTE]).await?;
    local.objects.delete("ControllerConfiguration", HOME, CONFIGURATION).await?;
    selects(&project, &["", REMOTE]).await?;
    health(&project, "dev", State::Success).await?;

    // A server that hangs closes no connection.
    remote.api_server.freeze()?;
    fault(&project, "PromotionStrategy", NAME, "cannot watch the Applications of cluster far-away").await?;
    project.release("example.com/web:v1").await?;
    let pull = project.wait_for_open_pull("dev").await?;
    assert!(health(&project, "dev", State::Pending).await?.contains(REMOTE));
    assert!(project.repository.pull(pull.number).await?.is_open());

    local.objects.delete("Secret", HOME, REMOTE).await?;
    project.wait_for_image("dev", "example.com/web:v1").await?;
    health(&project, "dev", State::Success).await?;
    selects(&project, &[""]).await
}
