//! Two installs on one cluster, and a strategy that moves between them.

use testbed::project::NAME;

use super::*;

const KINDS: [&str; 4] = ["ArgoCDCommitStatus", "ScmProvider", "GitRepository", "PromotionStrategy"];

#[tokio::test]
async fn a_relabelled_strategy_moves_with_its_pull_request_and_its_checks() -> Result<()> {
    let testbed = bare_testbed().await?;
    let (cluster, launch) = (&testbed.cluster, launch().arg("--leader-elect"));
    let plain = Controller::start(&launch, cluster.controller_kubeconfig()).await?;
    let kubeconfig = admin_account(cluster, "blue").await?;
    let blue = Controller::start(&launch.clone().arg("--instance-id=Blue_1"), &kubeconfig).await?;
    logged(&blue, "leading", 1).await?;
    cluster.objects.get("Lease", "blue", "greenlight-blue-1").await?;

    let project = project(&testbed, "sharded", &["dev"]).await?;
    notify(&project, &plain).await?;
    notify(&project, &blue).await?;
    let mut strategy = project.strategy();
    strategy["spec"]["environments"][0]["autoMerge"] = false.into();
    project.apply_object(project.health_gate()).await?;
    project.apply_object(strategy).await?;
    health(&project, "dev", State::Success).await?;
    project.release("example.com/web:v1").await?;
    let pull = project.wait_for_open_pull("dev").await?;
    project.wait_for_check(&pull.head.sha, "promoter-previous-environment", State::Success).await?;
    let has_pull = |strategy: &Value| strategy["status"]["environments"][0]["pullRequest"]["state"] == "open";
    let strategy = project.until("the status", async || project.get("PromotionStrategy", NAME).await, has_pull).await?;
    assert!(strategy["status"]["instanceID"].is_null());
    let writes = host_writes(&project)?;

    let label = json!({"metadata": {"labels": {"promoter.argoproj.io/instance-id": "Blue_1"}}});
    for kind in KINDS {
        project.patch(kind, NAME, label.clone()).await?;
        if kind == "ArgoCDCommitStatus" {
            fault(&project, "PromotionStrategy", NAME, "belongs to another instance").await?;
        }
    }
    fault(&project, "ScmProvider", NAME, &format!("Secret {}/{NAME} belongs to another", project.namespace)).await?;
    project.patch("Secret", NAME, label).await?;
    for kind in KINDS {
        let is_taken = |object: &Value| {
            object["status"]["instanceID"] == "Blue_1" && object["status"]["conditions"][0]["status"] == "True"
        };
        project.until(&format!("{kind} to move"), async || project.get(kind, NAME).await, is_taken).await?;
    }
    assert_eq!(host_writes(&project)?, writes, "nothing is closed, withdrawn or posted again");

    let environments = json!([{"branch": branch("dev")}]);
    project.patch("PromotionStrategy", NAME, json!({"spec": {"environments": environments}})).await?;
    project.wait_for_image("dev", "example.com/web:v1").await?;
    project
        .until("that same pull request", async || project.repository.pull(pull.number).await, |pull| pull.merged)
        .await?;
    logged(&blue, "merged", 1).await?;
    assert!(!plain.log().contains("merged"));

    configure(cluster, "blue", json!({"instanceID": "Blue_1"})).await?;
    let standby = Controller::start(&launch, &kubeconfig).await?;
    configure(cluster, "blue", json!({"instanceID": "green"})).await?;
    assert!(ended(&standby).await?, "it follows the setting");
    assert!(!ended(&blue).await? && blue.log().contains("make them agree"), "it is pinned");
    assert!(plain.exit_status()?.is_none());
    Ok(())
}
