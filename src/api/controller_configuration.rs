//! ControllerConfiguration: the optional settings of one install.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SharedStatus;

/// The one object that is read, in the controller's namespace.
pub const CONFIGURATION_NAME: &str = "promoter-controller-configuration";

/// The settings. Each is optional, and status.ignored names those that are set and have no effect.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "promoter.argoproj.io", version = "v1alpha1", kind = "ControllerConfiguration", namespaced)]
#[kube(status = "ControllerConfigurationStatus", derive = "Default", derive = "PartialEq", category = "greenlight")]
#[kube(doc = "Optional settings, read from the object promoter-controller-configuration in Greenlight's namespace.")]
#[kube(printcolumn(name = "Instance", type_ = "string", json_path = ".status.instanceID"))]
#[serde(rename_all = "camelCase")]
pub struct ControllerConfigurationSpec {
    /// This install serves only objects and Secrets whose label promoter.argoproj.io/instance-id has this value.
    /// Without it, it serves only those without the label. A change restarts every replica.
    #[serde(rename = "instanceID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63), pattern(r"^[a-zA-Z0-9]([a-zA-Z0-9._-]*[a-zA-Z0-9])?$"))]
    pub instance_id: Option<String>,
    /// The text of pull requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestSection>,
    /// Where Applications are read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argocd_commit_status: Option<ArgoCDSection>,
    /// Its workQueue.requeueDuration is how often each repository is polled: by default 30s, and 2m once webhooks
    /// arrive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_transfer_policy: Option<QueueSection>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promotion_strategy: Option<QueueSection>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_status: Option<QueueSection>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timed_commit_status: Option<QueueSection>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_commit_status: Option<QueueSection>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub web_request_commit_status: Option<QueueSection>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduled_commit_status: Option<QueueSection>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequestSection {
    /// Go templates that can read .ChangeTransferPolicy and .PromotionStrategy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<PullRequestTemplate>,
    #[serde(flatten)]
    pub queue: QueueSection,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequestTemplate {
    /// The title, which is also the subject of the merge commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The body. Greenlight adds what the pull request waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ArgoCDSection {
    /// Whether the Applications of Greenlight's own cluster count. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watch_local_applications: Option<bool>,
    #[serde(flatten)]
    pub queue: QueueSection,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueSection {
    /// Greenlight has no work queues to tune. This is accepted so that existing manifests apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_queue: Option<WorkQueue>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkQueue {
    /// Under changeTransferPolicy, how often each repository is polled, such as 1m. It has no effect elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requeue_duration: Option<String>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent_reconciles: Option<i64>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limiter: Option<Unread>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Unread {}

/// Which settings are in force.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ControllerConfigurationStatus {
    #[serde(flatten)]
    pub shared: SharedStatus,
    /// The settings that are set and have no effect in Greenlight. They can be removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
}

impl ControllerConfigurationSpec {
    pub const POLL_INTERVAL: &str = "changeTransferPolicy.workQueue.requeueDuration";

    pub fn poll_interval(&self) -> Option<&str> {
        self.change_transfer_policy.as_ref()?.work_queue.as_ref()?.requeue_duration.as_deref()
    }

    pub fn watches_local_applications(&self) -> bool {
        self.argocd_commit_status.as_ref().and_then(|section| section.watch_local_applications).unwrap_or(true)
    }

    /// The paths of the settings that are set and have no effect.
    pub fn ignored(&self) -> Vec<String> {
        let sections = [
            ("promotionStrategy", self.promotion_strategy.as_ref()),
            ("changeTransferPolicy", self.change_transfer_policy.as_ref()),
            ("pullRequest", self.pull_request.as_ref().map(|section| &section.queue)),
            ("commitStatus", self.commit_status.as_ref()),
            ("argocdCommitStatus", self.argocd_commit_status.as_ref().map(|section| &section.queue)),
            ("timedCommitStatus", self.timed_commit_status.as_ref()),
            ("gitCommitStatus", self.git_commit_status.as_ref()),
            ("webRequestCommitStatus", self.web_request_commit_status.as_ref()),
            ("scheduledCommitStatus", self.scheduled_commit_status.as_ref()),
        ];
        let queues = sections.into_iter().filter_map(|(name, section)| Some((name, section?.work_queue.as_ref()?)));
        let paths = queues.flat_map(|(name, queue)| {
            let fields = [
                queue.requeue_duration.as_ref().and(Some("requeueDuration")),
                queue.max_concurrent_reconciles.and(Some("maxConcurrentReconciles")),
                queue.rate_limiter.as_ref().and(Some("rateLimiter")),
            ];
            fields.into_iter().flatten().map(move |field| format!("{name}.workQueue.{field}"))
        });
        paths.filter(|path| path != Self::POLL_INTERVAL).collect()
    }
}
