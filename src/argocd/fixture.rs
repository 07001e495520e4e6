//! Applications for tests. They are JSON as Argo CD writes it, and take the same way in as real ones.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{App, Application};
use crate::model::Sha;

/// When a fixture was last compared, unless a test says otherwise. A clock far from this finds it stale.
pub const RECONCILED_AT: &str = "2027-01-01T00:00:00Z";

#[derive(Clone, Debug)]
pub struct AppFixture(pub Value);

/// An app with automated sync that is Synced and Healthy at `revision`.
pub fn app(name: &str, repo_url: &str, branch: &str, revision: Sha) -> AppFixture {
    let source = json!({"repoURL": repo_url, "targetRevision": branch, "path": "app"});
    let destination = json!({"server": "https://kubernetes.default.svc", "namespace": "shop"});
    AppFixture(json!({
        "metadata": {"name": name, "namespace": "argocd", "uid": name, "resourceVersion": "1"},
        "spec": {"source": source, "destination": destination, "syncPolicy": {"automated": {}}},
        "status": {
            "sync": {"status": "Synced", "revision": revision, "comparedTo": {"source": source, "destination": destination}},
            "health": {"status": "Healthy"},
            "reconciledAt": RECONCILED_AT,
            "resources": [{"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web", "status": "Synced"}],
        },
    }))
}

impl AppFixture {
    /// Sets the field at a dotted path.
    pub fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        *path.split('.').fold(&mut self.0, |parent, name| &mut parent[name]) = value.into();
        self
    }

    pub fn health(self, health: &str) -> Self {
        self.set("status.health.status", health)
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["labels"][key] = value.into();
        self
    }

    pub fn annotation(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["annotations"][key] = value.into();
        self
    }

    pub fn reconciled_at(self, date: DateTime<Utc>) -> Self {
        self.set("status.reconciledAt", date.to_rfc3339())
    }

    /// Has Argo CD's hydrator render `dry_path` of `main` for it.
    pub fn hydrated(self, dry_path: &str, hydrate_to: Option<&str>) -> Self {
        let source = &self.0["spec"]["source"];
        let hydrator = json!({
            "drySource": {"repoURL": source["repoURL"], "targetRevision": "main", "path": dry_path},
            "syncSource": {"targetBranch": source["targetRevision"], "path": source["path"]},
            "hydrateTo": hydrate_to.map(|branch| json!({"targetBranch": branch})),
        });
        self.set("spec.sourceHydrator", hydrator).set("spec.source", Value::Null)
    }

    pub fn reduce(&self) -> App {
        serde_json::from_str::<Application>(&self.0.to_string()).unwrap().into_app("")
    }

    pub fn build(&self) -> Arc<App> {
        Arc::new(self.reduce())
    }
}
