//! The Argo CD stand-in: follows one Application's refs and writes its status as Argo CD would. It deploys nothing.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use chrono::{SecondsFormat, Utc};
use hyper::Request;
use serde_json::{Value, json};

use super::{
    Health, World,
    application::{Application, Latest, REFRESH, Source, Spec, TICK},
    outcome,
    render::{Checkout, render},
    status::{Status, SyncState, Target},
};
use crate::{Objects, Tools, git::Bare};

/// Argo CD compares this often even when nothing has moved.
const POLL: Duration = Duration::from_secs(180);

/// What a comparison was made from.
#[derive(PartialEq)]
struct Inputs {
    spec: Spec,
    refs: Vec<Option<String>>,
}

struct Follower {
    objects: Objects,
    world: Arc<World>,
    tools: Tools,
    status: Status,
    written: Status,
    compared: Option<(Inputs, Instant)>,
    /// The version of the object whose request for a refresh or a sync was last answered.
    answered: String,
    live: Vec<Value>,
    /// The health of what is live.
    health: Health,
}

pub(super) async fn follow(mut latest: Latest, objects: Objects, world: Arc<World>, tools: Tools) {
    let mut follower = Follower {
        objects,
        world,
        tools,
        status: Status::default(),
        written: Status::default(),
        compared: None,
        answered: String::new(),
        live: Vec::new(),
        health: Health::Healthy,
    };
    loop {
        let app = latest.borrow_and_update().clone();
        let locate = |source: Source| (follower.world.repository(&source.repo_url), source);
        let sources: Vec<_> = app.spec.sources().into_iter().map(locate).collect();
        if app.is_frozen || sources.iter().all(|(repository, _)| repository.is_none()) {
            if latest.changed().await.is_err() {
                return;
            }
            continue;
        }
        while latest.has_changed().is_ok_and(|changed| !changed) {
            // Only a write can fail, when the API server is away. The next step starts over.
            if follower.step(&app, &sources).await.is_err() {
                follower.compared = None;
            }
            tokio::time::sleep(TICK).await;
        }
        if latest.has_changed().is_err() {
            return;
        }
    }
}

impl Follower {
    async fn step(&mut self, app: &Application, sources: &[(Option<Bare>, Source)]) -> Result<()> {
        // Refs are read first, so that a pause or a hold given before a push always applies to it.
        let resolve = |(repository, source): &(Option<Bare>, Source)| match repository {
            Some(repository) => repository.resolve(&source.target_revision),
            None => Some(source.target_revision.clone()),
        };
        let refs: Vec<_> = sources.iter().map(resolve).collect();
        let control = self.world.control(&app.key);
        if control.paused {
            return Ok(());
        }
        let is_asked = (app.wants_refresh || app.wants_sync) && self.answered != app.version;
        let is_current =
            |(inputs, at): &(Inputs, Instant)| inputs.refs == refs && inputs.spec == app.spec && at.elapsed() < POLL;
        if is_asked || !self.compared.as_ref().is_some_and(is_current) {
            self.refresh(app, sources, &refs).await?;
            self.compared = Some((Inputs { spec: app.spec.clone(), refs }, Instant::now()));
        } else if self.health == Health::Progressing && !control.held {
            let mut images = self.live.iter().flat_map(images);
            let fails = images.any(|image| outcome(image, app.spec.namespace()) == Health::Degraded);
            self.health = if fails { Health::Degraded } else { Health::Healthy };
        }
        self.write(app).await?;
        if is_asked {
            let (namespace, name) = &app.key;
            let answered = json!({"operation": null, "metadata": {"annotations": {REFRESH: null}}});
            self.objects.patch("Application", namespace, name, answered).await?;
            self.answered.clone_from(&app.version);
        }
        Ok(())
    }

    async fn refresh(
        &mut self,
        app: &Application,
        sources: &[(Option<Bare>, Source)],
        refs: &[Option<String>],
    ) -> Result<()> {
        self.status.operation = None;
        let (target, wanted) = match self.load(app, sources, refs).await {
            Ok(loaded) => loaded,
            Err(error) => {
                self.status.fail_to_compare(&app.spec, &format!("{error:#}"), &now());
                return Ok(());
            }
        };
        self.status.compare(&app.spec, &target, &wanted, &self.live, &now());
        if self.status.sync_state() == SyncState::Synced {
            return Ok(());
        }
        if self.live.is_empty() {
            self.health = Health::Missing;
        }
        if !app.spec.syncs_by_itself() && !app.wants_sync {
            return Ok(());
        }
        self.status.queue_sync(&target);
        self.write(app).await?;
        self.status.start_sync(&now());
        self.write(app).await?;
        self.status.finish_sync(&target, &now());
        self.write(app).await?;

        if wanted.iter().any(|manifest| images(manifest).next().is_some() && !self.live.contains(manifest)) {
            self.health = Health::Progressing;
        } else if wanted.iter().flat_map(images).next().is_none() {
            self.health = Health::Healthy;
        }
        self.status.compare(&app.spec, &target, &wanted, &wanted, &now());
        self.live = wanted;
        Ok(())
    }

    async fn load(
        &self,
        app: &Application,
        sources: &[(Option<Bare>, Source)],
        refs: &[Option<String>],
    ) -> Result<(Target, Vec<Value>)> {
        let mut checkouts = Vec::new();
        for ((repository, source), id) in sources.iter().zip(refs) {
            let name = &source.target_revision;
            let mut revision = id.clone().with_context(|| format!("unable to resolve '{name}' to a commit SHA"))?;
            if let Some(repository) = repository {
                revision = repository.run(&["rev-parse", &format!("{revision}^{{commit}}")]).await?.trim().to_owned();
            }
            checkouts.push(Checkout { source: source.clone(), repository: repository.clone(), revision });
        }
        let manifests = render(&self.tools, &app.key.1, &checkouts).await?;
        Ok((Target::new(&app.spec, checkouts.into_iter().map(|checkout| checkout.revision).collect()), manifests))
    }

    /// Replaces `status` and `operation` in one write, if they changed.
    async fn write(&mut self, app: &Application) -> Result<()> {
        self.status.set_health(self.world.control(&app.key).forced.unwrap_or(self.health), &now());
        if self.status == self.written {
            return Ok(());
        }
        let mut patch = vec![
            json!({"op": "test", "path": "/metadata/uid", "value": app.uid}),
            json!({"op": "add", "path": "/status", "value": self.status}),
        ];
        if self.status.operation != self.written.operation {
            // Removing a field that is absent would fail.
            patch.push(json!({"op": "add", "path": "/operation", "value": self.status.operation}));
            patch.extend(self.status.operation.is_none().then(|| json!({"op": "remove", "path": "/operation"})));
        }
        let (namespace, name) = &app.key;
        let request = Request::patch(format!("/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applications/{name}"))
            .header("content-type", "application/json-patch+json")
            .body(serde_json::to_vec(&patch)?)?;
        self.objects.client().request_text(request).await?;
        self.written = self.status.clone();
        Ok(())
    }
}

/// The images of a workload. Any other manifest has none, and is healthy as soon as it is applied.
fn images(manifest: &Value) -> impl Iterator<Item = &str> {
    let containers = manifest.pointer("/spec/template/spec/containers").and_then(Value::as_array);
    containers.into_iter().flatten().filter_map(|container| container["image"].as_str())
}

fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}
