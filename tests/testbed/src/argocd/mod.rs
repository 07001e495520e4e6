//! What deploys the Applications: a stand-in by default, or the real Argo CD.

mod application;
mod node;
mod real;
mod render;
mod stand_in;
mod status;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use real::{BINARY_VARIABLE, RealArgoCd};

use crate::{
    Cluster, Gitea, Tools,
    git::Bare,
    runtime::{Task, lock},
};

/// The Application and AppProject CRDs.
pub const CRDS: &str = include_str!("crds.yaml");

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Health {
    Healthy,
    Suspended,
    Progressing,
    Missing,
    Degraded,
    Unknown,
}

/// How a rollout of `image` ends. One with `broken` in it fails; `broken-in-X` only in a namespace that ends in `-X`.
fn outcome(image: &str, namespace: &str) -> Health {
    let fails = match image.split_once("broken-in-") {
        Some((_, place)) => namespace.ends_with(&format!("-{place}")),
        None => image.contains("broken"),
    };
    if fails { Health::Degraded } else { Health::Healthy }
}

/// An Application's namespace and name.
type Key = (String, String);

/// What a journey has asked of one Application.
#[derive(Clone, Copy, Default)]
struct Control {
    held: bool,
    forced: Option<Health>,
    paused: bool,
}

/// What the background tasks share with the journeys.
struct World {
    controls: Mutex<HashMap<Key, Control>>,
    gitea_repositories: PathBuf,
    other_repositories: Mutex<HashMap<String, PathBuf>>,
}

impl World {
    fn control(&self, key: &Key) -> Control {
        lock(&self.controls).get(key).copied().unwrap_or_default()
    }

    /// Only the owner and name count, so that every spelling of a URL finds its repository.
    fn repository(&self, url: &str) -> Option<Bare> {
        if let Some(path) = lock(&self.other_repositories).get(url) {
            return Some(Bare(path.clone()));
        }
        let url = url.trim().to_lowercase();
        let mut segments = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
        let (name, owner) = (segments.next()?, segments.next()?);
        let path = self.gitea_repositories.join(owner).join(format!("{name}.git"));
        path.is_dir().then_some(Bare(path))
    }
}

/// The stand-in leaves alone an Application with no source on the testbed, so a journey can write its status by hand.
pub struct ArgoCd {
    world: Arc<World>,
    _tasks: Vec<Task>,
    real: Option<RealArgoCd>,
}

impl ArgoCd {
    /// Runs the real Argo CD where `binary` is given.
    pub(crate) async fn start(
        cluster: &Cluster,
        gitea: &Gitea,
        tools: &Tools,
        binary: Option<&Path>,
    ) -> Result<ArgoCd> {
        let world = Arc::new(World {
            controls: Mutex::default(),
            gitea_repositories: gitea.repositories(),
            other_repositories: Mutex::default(),
        });
        let (objects, shared) = (cluster.objects.clone(), world.clone());
        let Some(binary) = binary else {
            let tools = tools.clone();
            let follow = move |app| stand_in::follow(app, objects.clone(), shared.clone(), tools.clone());
            let tasks = vec![Task::spawn(application::for_each(cluster.objects.client(), follow))];
            return Ok(ArgoCd { world, _tasks: tasks, real: None });
        };
        let real = RealArgoCd::start(binary, cluster, gitea, tools).await?;
        let announce = move |app| real::announce_pushes(app, objects.clone(), shared.clone());
        let tasks = vec![
            Task::spawn(application::for_each(cluster.objects.client(), announce)),
            Task::spawn(node::run(cluster.objects.client(), world.clone())),
        ];
        Ok(ArgoCd { world, _tasks: tasks, real: Some(real) })
    }

    pub fn real(&self) -> Option<&RealArgoCd> {
        self.real.as_ref()
    }

    /// Lets Applications created from now on follow a repository of another local host, kept at `bare`.
    pub fn add_repository(&self, url: &str, bare: &Path) {
        lock(&self.world.other_repositories).insert(url.to_owned(), bare.to_owned());
    }

    /// While held, a rollout stays at Progressing. One that has ended is not affected.
    pub fn hold(&self, namespace: &str, name: &str, held: bool) {
        self.change(namespace, name, |control| control.held = held);
    }

    /// Overrides the app's health, from now until it is given `None`.
    pub fn force_health(&self, namespace: &str, name: &str, health: Option<Health>) -> Result<()> {
        let playable = matches!(health, None | Some(Health::Healthy | Health::Progressing | Health::Degraded));
        ensure!(playable || self.real.is_none(), "only the stand-in can be made to report {health:?}");
        self.change(namespace, name, |control| control.forced = health);
        Ok(())
    }

    /// While paused, the app's status is frozen, as when Argo CD is down.
    pub fn pause(&self, namespace: &str, name: &str, paused: bool) -> Result<()> {
        ensure!(self.real.is_none(), "only the stand-in can pause one app; freeze the application controller instead");
        self.change(namespace, name, |control| control.paused = paused);
        Ok(())
    }

    fn change(&self, namespace: &str, name: &str, change: impl FnOnce(&mut Control)) {
        change(lock(&self.world.controls).entry((namespace.to_owned(), name.to_owned())).or_default());
    }
}
