//! An Application's status, and each step that Argo CD takes on it. No I/O.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Health,
    application::{Source, Spec},
};

const HISTORY_LIMIT: usize = 10;

/// The sources, and the revision of each, in the form that Argo CD uses for one source or for several.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Target {
    #[serde(flatten)]
    revisions: Revisions,
    #[serde(flatten)]
    sources: Sources,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
struct Revisions {
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    revisions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
struct Sources {
    source: Source,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sources: Vec<Source>,
}

impl Target {
    pub fn new(spec: &Spec, mut revisions: Vec<String>) -> Target {
        let mut sources = spec.sources();
        let (revision, source) = if spec.is_multi_source() { (None, None) } else { (revisions.pop(), sources.pop()) };
        Target {
            revisions: Revisions { revision, revisions },
            sources: Sources { source: source.unwrap_or_default(), sources },
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(super) enum SyncState {
    Synced,
    OutOfSync,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Sync {
    status: SyncState,
    #[serde(flatten)]
    revisions: Revisions,
    compared_to: ComparedTo,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct ComparedTo {
    #[serde(flatten)]
    sources: Sources,
    destination: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ignore_differences: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct HealthStatus {
    status: Health,
    last_transition_time: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Resource {
    #[serde(skip_serializing_if = "String::is_empty")]
    group: String,
    version: String,
    kind: String,
    namespace: String,
    name: String,
    status: SyncState,
}

impl Resource {
    fn of(manifest: &Value, namespace: &str, status: SyncState) -> Resource {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str);
        let api_version = text("/apiVersion").unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Resource {
            group: group.to_owned(),
            version: version.to_owned(),
            kind: text("/kind").unwrap_or_default().to_owned(),
            namespace: text("/metadata/namespace").unwrap_or(namespace).to_owned(),
            name: text("/metadata/name").unwrap_or_default().to_owned(),
            status,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct OperationState {
    operation: Value,
    phase: &'static str,
    started_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    finished_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sync_result: Option<SyncResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct SyncResult {
    #[serde(flatten)]
    target: Target,
    resources: Vec<Resource>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Deployed {
    id: u64,
    deploy_started_at: String,
    deployed_at: String,
    #[serde(flatten)]
    target: Target,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    r#type: &'static str,
    message: String,
    last_transition_time: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Status {
    /// Written beside `status`, not in it.
    #[serde(skip)]
    pub operation: Option<Value>,
    sync: Sync,
    health: Option<HealthStatus>,
    reconciled_at: String,
    resource_health_source: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_state: Option<OperationState>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    history: Vec<Deployed>,
}

impl Status {
    pub fn sync_state(&self) -> SyncState {
        self.sync.status
    }

    /// Compares what git asks for with what is live. Health is untouched: it is still that of the old pods.
    pub fn compare(&mut self, spec: &Spec, target: &Target, wanted: &[Value], live: &[Value], now: &str) {
        let state = |same| if same { SyncState::Synced } else { SyncState::OutOfSync };
        self.compared(spec, target, state(wanted == live), now);
        let resource = |manifest| Resource::of(manifest, spec.namespace(), state(live.contains(manifest)));
        self.resources = wanted.iter().map(resource).collect();
        self.conditions.clear();
    }

    /// After an error, Argo CD reports the name of the ref in place of a commit.
    pub fn fail_to_compare(&mut self, spec: &Spec, error: &str, now: &str) {
        let names = spec.sources().into_iter().map(|source| source.target_revision).collect();
        self.compared(spec, &Target::new(spec, names), SyncState::Unknown, now);
        self.resources.iter_mut().for_each(|resource| resource.status = SyncState::Unknown);
        let message = format!("Failed to load target state: {error}");
        self.conditions = vec![Condition { r#type: "ComparisonError", message, last_transition_time: now.to_owned() }];
    }

    fn compared(&mut self, spec: &Spec, target: &Target, status: SyncState, now: &str) {
        let compared_to = ComparedTo {
            sources: target.sources.clone(),
            destination: spec.destination.clone(),
            ignore_differences: spec.ignore_differences.clone(),
        };
        self.sync = Sync { status, revisions: target.revisions.clone(), compared_to };
        self.reconciled_at = now.to_owned();
        self.resource_health_source = "appTree";
    }

    pub fn set_health(&mut self, status: Health, now: &str) {
        if self.health.as_ref().is_none_or(|health| health.status != status) {
            self.health = Some(HealthStatus { status, last_transition_time: now.to_owned() });
        }
    }

    pub fn queue_sync(&mut self, target: &Target) {
        self.operation = Some(json!({"initiatedBy": {"automated": true}, "sync": target}));
        self.operation_state = None;
    }

    pub fn start_sync(&mut self, now: &str) {
        self.operation_state = self.operation.clone().map(|operation| OperationState {
            operation,
            phase: "Running",
            started_at: now.to_owned(),
            finished_at: None,
            sync_result: None,
        });
    }

    /// Leaves `sync` and `health` as they were, as Argo CD does until its next comparison.
    pub fn finish_sync(&mut self, target: &Target, now: &str) {
        self.operation = None;
        let Some(state) = &mut self.operation_state else { return };
        let applied = |resource: &Resource| Resource { status: SyncState::Synced, ..resource.clone() };
        let resources = self.resources.iter().map(applied).collect();
        state.phase = "Succeeded";
        state.finished_at = Some(now.to_owned());
        state.sync_result = Some(SyncResult { target: target.clone(), resources });
        self.history.push(Deployed {
            id: self.history.last().map_or(0, |last| last.id + 1),
            deploy_started_at: state.started_at.clone(),
            deployed_at: now.to_owned(),
            target: target.clone(),
        });
        self.history.drain(..self.history.len().saturating_sub(HISTORY_LIMIT));
    }
}
