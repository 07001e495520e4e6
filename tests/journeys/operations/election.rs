//! Two replicas, one of which acts.

use testbed::project::NAME;

use super::*;

const LEADING: &str = "leading";

#[tokio::test]
async fn the_lead_passes_on_after_sigterm_a_freeze_and_a_kill() -> Result<()> {
    let testbed = bare_testbed().await?;
    let cluster = &testbed.cluster;
    // With polls this rare, only a webhook can move a release.
    let standbys_kubeconfig = admin_account(cluster, "replicas").await?;
    configure(cluster, "replicas", poll_every("1h")).await?;
    cluster.kubectl(&["create", "serviceaccount", "first", "--namespace=replicas"]).await?;
    let binding =
        ["create", "clusterrolebinding", "first", "--clusterrole=cluster-admin", "--serviceaccount=replicas:first"];
    cluster.kubectl(&binding).await?;
    let launch = launch().arg("--leader-elect");
    let first = Controller::start(&launch, &cluster.service_account_kubeconfig("replicas", "first").await?).await?;
    logged(&first, LEADING, 1).await?;
    let second = Controller::start(&launch, &standbys_kubeconfig).await?;
    let holder = async || {
        let lease = cluster.objects.get("Lease", "replicas", "greenlight").await?;
        anyhow::Ok(lease["spec"]["holderIdentity"].clone())
    };
    let first_identity = holder().await?;

    let project = project(&testbed, "election", &["dev"]).await?;
    notify(&project, &second).await?;
    project.promote().await?;
    health(&project, "dev", State::Success).await?;
    project.release("example.com/web:v1").await?;
    project.wait_for_image("dev", "example.com/web:v1").await?;
    health(&project, "dev", State::Success).await?;
    assert_eq!(deliver(&project, &second, "wrong", ("main", 1)).await?, 401, "the leader verifies what is passed on");
    let audit = cluster.audit_log()?;
    let standbys: Vec<_> = audit.iter().filter(|event| event.user().ends_with(":replicas:replicas")).collect();
    assert!(!standbys.is_empty() && !standbys.iter().any(|event| event.is_write()), "{standbys:#?}");
    let is_at_rest = |strategy: &Value| strategy["status"]["environments"][0]["blockers"].is_null();
    project.until("the status to settle", async || project.get("PromotionStrategy", NAME).await, is_at_rest).await?;

    let writes = host_writes(&project)?;
    assert!(first.terminate().await?.success());
    assert_ne!(holder().await?, first_identity, "the Lease is given up before the process ends");
    logged(&second, LEADING, 1).await?;
    first.start().await?;
    let mut strategy = project.strategy();
    strategy["spec"]["onHotfix"] = "Overwrite".into();
    project.apply_object(strategy).await?;
    project.wait_for_ready("PromotionStrategy", NAME, true).await?;
    assert_eq!(host_writes(&project)?, writes, "a takeover posts nothing");

    // This push is announced only to the frozen leader. The next one finds it, and the thawed one leaves it alone.
    second.freeze()?;
    project.release("example.com/web:v2").await?;
    project.wait_for_image("dev", "example.com/web:v2").await?;
    let (audited, said) = (cluster.audit_log()?.len(), second.log().len());
    second.thaw()?;
    assert!(!ended(&second).await?);
    let last_words = second.log().split_off(said);
    assert!(last_words.contains("cannot renew the Lease greenlight"), "{last_words}");
    assert!(!["posted", "opened", "merged"].iter().any(|word| last_words.contains(word)), "{last_words}");
    let audit = cluster.audit_log()?.split_off(audited);
    assert!(!audit.iter().any(|event| event.user().ends_with(":replicas:replicas") && event.is_write()), "{audit:#?}");

    second.start().await?;
    first.kill()?;
    project.release("example.com/web:v3").await?;
    project.wait_for_image("dev", "example.com/web:v3").await?;
    assert_eq!(project.repository.pulls().await?.len(), 3);

    cluster.api_server.freeze()?;
    assert!(!ended(&second).await?, "a leader that cannot renew ends");
    cluster.api_server.thaw()
}
