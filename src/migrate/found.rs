//! An object as the migration reads it: loosely, since its point is what our own types leave out.

use std::fmt;

use kube::api::{ApiResource, ObjectMeta};
use serde_json::Value;

use crate::{
    api::{GROUP, common::KEY_LABEL},
    gate::ORDER_KEY,
};

/// Each gate kind of GitOps Promoter, and the start of the label on the CommitStatuses that it writes.
const GATES: [(&str, &str); 5] = [
    ("ArgoCDCommitStatus", "argo-cd"),
    ("TimedCommitStatus", "timed"),
    ("ScheduledCommitStatus", "scheduled"),
    ("GitCommitStatus", "git"),
    ("WebRequestCommitStatus", "web-request"),
];
const POLICY_KIND: &str = "ChangeTransferPolicy";
const ORDER_STATUS_PREFIX: &str = "promoter-previous-env-";

#[derive(Clone, Debug)]
pub struct Found {
    pub resource: ApiResource,
    pub meta: ObjectMeta,
    /// Null for a Secret, whose data is never read.
    pub spec: Value,
}

impl Found {
    pub fn kind(&self) -> &str {
        &self.resource.kind
    }

    pub fn name(&self) -> &str {
        self.meta.name.as_deref().unwrap_or_default()
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.meta.labels.as_ref()?.get(name).map(String::as_str)
    }

    pub fn is_gate(&self) -> bool {
        is_gate_kind(self.kind())
    }

    /// Whether GitOps Promoter made it. Labels and names count beside owners, which a restore from backup can lose.
    pub fn is_generated(&self) -> bool {
        let has_generating_owner = self.meta.owner_references.iter().flatten().any(|owner| {
            owner.api_version.split('/').next() == Some(GROUP)
                && (owner.kind == POLICY_KIND || is_gate_kind(&owner.kind))
        });
        let has_gate_label =
            GATES.iter().any(|(_, stem)| self.label(&format!("{GROUP}/{stem}-commit-status")).is_some());
        let is_for_order = self.label(KEY_LABEL) == Some(ORDER_KEY) && self.name().starts_with(ORDER_STATUS_PREFIX);
        match self.kind() {
            POLICY_KIND | "PullRequest" => true,
            "CommitStatus" => has_generating_owner || has_gate_label || is_for_order,
            _ => false,
        }
    }
}

fn is_gate_kind(kind: &str) -> bool {
    GATES.iter().any(|(gate, _)| *gate == kind)
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.meta.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind(), self.name()),
            None => write!(f, "{} {}", self.kind(), self.name()),
        }
    }
}
