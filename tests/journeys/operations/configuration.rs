//! ControllerConfiguration, from none at all to a full one.

use testbed::project::NAME;

use super::*;

const KIND: &str = "ControllerConfiguration";

fn tuned(title: &str) -> Value {
    let limiters = json!([
        {"bucket": {"qps": 10, "bucket": 100}},
        {"fastSlow": {"fastDelay": "1s", "slowDelay": "5m", "maxFastAttempts": 3}},
    ]);
    let queue = json!({"requeueDuration": "1s", "maxConcurrentReconciles": 10, "rateLimiter": {"maxOf": limiters}});
    let sections = "promotionStrategy changeTransferPolicy pullRequest commitStatus argocdCommitStatus \
        timedCommitStatus gitCommitStatus webRequestCommitStatus scheduledCommitStatus";
    let mut spec: Value = sections.split(' ').map(|section| (section, json!({"workQueue": queue}))).collect();
    spec["argocdCommitStatus"]["watchLocalApplications"] = true.into();
    let description = "For {{ .PromotionStrategy.Name }}: {{ .ChangeTransferPolicy.Status.Proposed.Dry.Subject }}\r\n";
    spec["pullRequest"]["template"] = json!({"title": title, "description": description});
    spec
}

#[tokio::test]
async fn settings_apply_live_and_those_without_effect_are_named() -> Result<()> {
    let testbed = bare_testbed().await?;
    let cluster = &testbed.cluster;
    cluster.kubectl(&["delete", "crd", "controllerconfigurations.promoter.argoproj.io"]).await?;
    let _controller = Controller::start(&launch(), cluster.controller_kubeconfig()).await?;
    let project = project(&testbed, "configured", &["dev"]).await?;
    let mut strategy = project.strategy();
    strategy["spec"]["environments"][0]["autoMerge"] = false.into();
    project.apply_object(strategy).await?;
    project.wait_for_ready("PromotionStrategy", NAME, true).await?;

    cluster.apply_crds(&crate::setup().crds.context("no CRDs")?).await?;
    let title =
        "{{ with .ChangeTransferPolicy }}Ship {{ .Status.Proposed.DryShaShort }} to {{ .Spec.ActiveBranch }}{{ end }}";
    configure(cluster, HOME, tuned(title)).await?;
    let read = async || cluster.objects.get(KIND, HOME, CONFIGURATION).await;
    let stored = project.until("the status", read, |stored| stored["status"]["ignored"].is_array()).await?;
    let ignored: Vec<String> = serde_json::from_value(stored["status"]["ignored"].clone())?;
    assert_eq!(ignored.len(), 9 * 3 - 1);
    assert!(!ignored.contains(&"changeTransferPolicy.workQueue.requeueDuration".into()));

    // No webhook is set up, so each of these is a poll.
    let requests = async || Ok(project.repository.controller_requests()?.len());
    let before = requests().await?;
    project.until("frequent polls", requests, |&count| count > before + 20).await?;
    let release = project.release("example.com/web:v1").await?;
    let pull = project.wait_for_open_pull("dev").await?;
    assert_eq!(pull.title, format!("Ship {} to env/dev", &release[..7]));
    assert!(pull.body.starts_with("For web: Release example.com/web:v1\n\n### Waiting\n"), "{}", pull.body);
    assert!(pull.body.contains("autoMerge is off") && pull.body.contains("<!-- greenlight proposal "), "{}", pull.body);

    configure(cluster, HOME, tuned("{{ .ChangeTransferPolicy.Spec.Mistyped }}")).await?;
    fault(&project, "PromotionStrategy", NAME, "spec.pullRequest.template.title of the ControllerConfiguration")
        .await?;
    let reread = async || project.repository.pull(pull.number).await;
    project.until("the default title", reread, |pull| pull.title.starts_with("Promote")).await?;
    configure(cluster, HOME, tuned("{{ unclosed")).await?;
    project.until("the fault", read, |stored| message(stored).contains("template.title")).await?;
    project.wait_for_ready("PromotionStrategy", NAME, true).await?;

    cluster.objects.delete(KIND, HOME, CONFIGURATION).await?;
    project.until("the default body", reread, |pull| pull.body.starts_with("Greenlight promotes")).await.map(drop)
}
