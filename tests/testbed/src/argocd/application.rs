//! The parts of an Application that say what to deploy, and a task for each one in the cluster.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::watch;

use super::Key;
use crate::runtime::Task;

pub(super) const REFRESH: &str = "argocd.argoproj.io/refresh";
const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
/// How often refs are read from disk.
pub(super) const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Source {
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub target_revision: String,
    /// Kept, since status repeats the whole source.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    source: Option<Source>,
    sources: Vec<Source>,
    source_hydrator: Option<Hydrator>,
    sync_policy: SyncPolicy,
    pub destination: Map<String, Value>,
    pub ignore_differences: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Hydrator {
    dry_source: Source,
    sync_source: SyncSource,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct SyncSource {
    #[serde(rename = "repoURL")]
    repo_url: Option<String>,
    path: String,
    target_branch: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct SyncPolicy {
    automated: Option<Automated>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
struct Automated {
    enabled: Option<bool>,
}

impl Spec {
    /// What is deployed, by Argo CD's order of precedence.
    pub fn sources(&self) -> Vec<Source> {
        match &self.source_hydrator {
            Some(Hydrator { dry_source, sync_source }) => vec![Source {
                repo_url: sync_source.repo_url.clone().unwrap_or_else(|| dry_source.repo_url.clone()),
                path: sync_source.path.clone(),
                target_revision: sync_source.target_branch.clone(),
                rest: Map::new(),
            }],
            None if self.sources.is_empty() => self.source.iter().cloned().collect(),
            None => self.sources.clone(),
        }
    }

    pub fn dry_source(&self) -> Option<&Source> {
        self.source_hydrator.as_ref().map(|hydrator| &hydrator.dry_source)
    }

    pub fn is_multi_source(&self) -> bool {
        self.source_hydrator.is_none() && !self.sources.is_empty()
    }

    pub fn syncs_by_itself(&self) -> bool {
        self.sync_policy.automated.as_ref().is_some_and(|automated| automated.enabled != Some(false))
    }

    pub fn namespace(&self) -> &str {
        self.destination.get("namespace").and_then(Value::as_str).unwrap_or("default")
    }
}

pub(super) struct Application {
    pub key: Key,
    pub uid: String,
    pub version: String,
    pub spec: Spec,
    pub wants_refresh: bool,
    /// A person has set `operation`.
    pub wants_sync: bool,
    /// Being deleted, or marked to be skipped.
    pub is_frozen: bool,
}

impl Application {
    /// A spec that cannot be read deploys nothing.
    fn read(object: &DynamicObject) -> Application {
        let skipped = object.annotations().get(SKIP_RECONCILE).is_some_and(|skip| skip == "true");
        let operation = &object.data["operation"];
        Application {
            key: (object.namespace().unwrap_or_default(), object.name_any()),
            uid: object.uid().unwrap_or_default(),
            version: object.resource_version().unwrap_or_default(),
            spec: Spec::deserialize(&object.data["spec"]).unwrap_or_default(),
            wants_refresh: object.annotations().contains_key(REFRESH),
            wants_sync: operation.is_object() && operation["initiatedBy"]["automated"] != true,
            is_frozen: skipped || object.metadata.deletion_timestamp.is_some(),
        }
    }
}

/// The latest version of one Application.
pub(super) type Latest = watch::Receiver<Arc<Application>>;

/// Runs `work` for each Application, for as long as it exists.
pub(super) async fn for_each<Work>(client: Client, work: impl Fn(Latest) -> Work)
where
    Work: Future<Output = ()> + Send + 'static,
{
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("argoproj.io", "v1alpha1", "Application"));
    let api = Api::<DynamicObject>::all_with(client, &resource);
    let mut events = watcher::watcher(api, watcher::Config::default()).default_backoff().boxed();
    let mut tasks: HashMap<String, (watch::Sender<Arc<Application>>, Task)> = HashMap::new();
    let mut before_listing = HashMap::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(object) | Event::InitApply(object)) => {
                let app = Arc::new(Application::read(&object));
                let (latest, _) = tasks.entry(app.uid.clone()).or_insert_with(|| {
                    before_listing.remove(&app.uid).unwrap_or_else(|| {
                        let (sender, receiver) = watch::channel(app.clone());
                        (sender, Task::spawn(work(receiver)))
                    })
                });
                latest.send_replace(app);
            }
            Ok(Event::Delete(object)) => drop(tasks.remove(&object.uid().unwrap_or_default())),
            Ok(Event::Init) => before_listing.extend(tasks.drain()),
            Ok(Event::InitDone) => before_listing.clear(),
            // The watcher tries again: journeys stop the API server on purpose.
            Err(_) => {}
        }
    }
}
