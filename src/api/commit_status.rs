//! CommitStatus: a third party's answer about one commit.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ObjectRef, SharedStatus};
use crate::model::Phase;

/// The check to post, and the commit that it is about.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "promoter.argoproj.io", version = "v1alpha1", kind = "CommitStatus", namespaced)]
#[kube(status = "CommitStatusStatus", derive = "Default", derive = "PartialEq")]
#[kube(shortname = "cstatus", category = "greenlight")]
#[kube(doc = "A CommitStatus is your own tool's verdict on one commit, which Greenlight posts to the git host as a \
    check. It gates a promotion if its label promoter.argoproj.io/commit-status holds a key that a PromotionStrategy \
    lists.\n\nWhere several strategies or environments share the commit and the key, the labels \
    promoter.argoproj.io/promotion-strategy and promoter.argoproj.io/environment must say which one is meant.")]
#[kube(printcolumn(
    name = "Key",
    type_ = "string",
    json_path = r".metadata.labels.promoter\.argoproj\.io/commit-status"
))]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Sha", type_ = "string", json_path = ".status.sha"))]
#[kube(printcolumn(name = "Check", type_ = "string", json_path = ".spec.name", priority = "1"))]
#[serde(rename_all = "camelCase")]
pub struct CommitStatusSpec {
    /// The GitRepository that has the commit, in this namespace.
    pub git_repository_ref: ObjectRef,
    /// The commit's whole SHA, of 40 or 64 digits. For a gate, take it from the strategy's status: an environment's
    /// proposed.hydrated.sha for a proposed key, and its active.hydrated.sha for an active key.
    #[schemars(length(max = 80), pattern(r"^\s*([a-fA-F0-9]{40}|[a-fA-F0-9]{64})\s*$"))]
    pub sha: String,
    /// The name of the check on the git host, which is what branch protection rules require.
    #[schemars(length(min = 1))]
    pub name: String,
    /// One line that the git host shows beside the check. Longer text is cut to 140 characters.
    #[serde(default)]
    pub description: String,
    /// The verdict. Only success lets a promotion through. The default is pending.
    #[serde(default)]
    pub phase: Phase,
    /// An http or https page with the details. The check links to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^\s*([hH][tT][tT][pP][sS]?://.*)?\s*$"))]
    pub url: Option<String>,
}

/// What Greenlight last posted to the git host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommitStatusStatus {
    /// The git host's own number for the check.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The commit that the check was posted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub sha: String,
    /// The phase that was posted: pending, success or failure.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub phase: String,
    #[serde(flatten)]
    pub shared: SharedStatus,
}
