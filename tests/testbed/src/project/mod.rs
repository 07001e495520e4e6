//! One team's service: a namespace, a repository, a branch and an Application for each environment.
//!
//! For an environment `dev`, the source is `dev/` on `main`, proposals go to `env/dev-next`, and the Application
//! `web-dev` deploys `app/` on `env/dev`. The Secret, ScmProvider, GitRepository, PromotionStrategy and
//! ArgoCDCommitStatus are all called [`NAME`].

mod manifests;
mod release;
mod waiting;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use serde_json::{Value, json};

pub use manifests::deployment;

use crate::{
    Health, Objects, Repository, Testbed,
    gitea::Token,
    runtime::{self, lock},
};

pub const NAME: &str = "web";
/// The key of the gate that [`Project::promote`] creates.
pub const HEALTH_KEY: &str = "argocd-health";
/// What every environment runs at first.
pub const FIRST_IMAGE: &str = "example.com/web:v0";
const SOURCE_BRANCH: &str = "main";
const APP_FOLDER: &str = "app";

/// `env/dev` for `dev`.
pub fn branch(environment: &str) -> String {
    format!("env/{environment}")
}

/// `env/dev-next` for `dev`.
pub fn proposed_branch(environment: &str) -> String {
    format!("{}-next", branch(environment))
}

/// `web-dev` for `dev`.
pub fn application(environment: &str) -> String {
    format!("{NAME}-{environment}")
}

#[derive(Clone, Debug)]
pub struct Options {
    /// In order. With none, the repository is left empty.
    pub environments: Vec<String>,
    /// Without a hydrator there are no `-next` branches.
    pub hydrator: bool,
    /// Whether the host notifies the testbed's controller.
    pub webhook: bool,
    pub webhook_secret: Option<String>,
}

impl Options {
    pub fn environments(names: &[&str]) -> Options {
        let environments = names.iter().map(|&name| name.to_owned()).collect();
        Options { environments, hydrator: true, webhook: true, webhook_secret: None }
    }
}

impl Default for Options {
    fn default() -> Options {
        Options::environments(&["dev", "staging", "prod"])
    }
}

pub struct Project {
    pub testbed: Arc<Testbed>,
    /// Also the repository's name, and the value of the label `project` on each Application.
    pub namespace: String,
    pub repository: Repository,
    /// The token in the Secret.
    pub token: Token,
    options: Options,
}

impl Project {
    /// Environments `dev`, `staging` and `prod`, each with [`FIRST_IMAGE`] on its branch. No strategy exists yet.
    pub async fn new(testbed: &Arc<Testbed>, name: &str) -> Result<Project> {
        Project::with(testbed, name, Options::default()).await
    }

    pub async fn with(testbed: &Arc<Testbed>, name: &str, options: Options) -> Result<Project> {
        let namespace = unique(name);
        let (repository, token) =
            tokio::try_join!(testbed.gitea.create_repository(&namespace), testbed.gitea.create_token())?;
        let project = Project { testbed: testbed.clone(), namespace, repository, token, options };
        project.apply_object(manifests::namespace(&project)).await?;
        project.apply_object(manifests::secret(&project)).await?;
        if testbed.has_crds {
            project.apply_object(manifests::provider(&project)).await?;
            project.apply_object(manifests::git_repository(&project)).await?;
        }
        project.seed().await?;
        if let (true, Ok(controller)) = (project.options.webhook, testbed.controller()) {
            let secret = project.options.webhook_secret.as_deref();
            project.repository.add_webhook(&controller.webhook_url(), secret).await?;
        }
        Ok(project)
    }

    /// Applies [`Project::strategy`] and [`Project::health_gate`].
    pub async fn promote(&self) -> Result<()> {
        self.apply_object(self.health_gate()).await?;
        self.apply_object(self.strategy()).await
    }

    /// Applies YAML documents in the project's namespace.
    pub async fn apply(&self, yaml: &str) -> Result<()> {
        self.objects().apply(&self.namespace, yaml).await
    }

    pub async fn apply_object(&self, object: Value) -> Result<()> {
        self.objects().apply_object(&self.namespace, object).await
    }

    pub async fn get(&self, kind: &str, name: &str) -> Result<Value> {
        self.objects().get(kind, &self.namespace, name).await
    }

    /// A JSON merge patch.
    pub async fn patch(&self, kind: &str, name: &str, patch: Value) -> Result<()> {
        self.objects().patch(kind, &self.namespace, name, patch).await
    }

    pub async fn delete(&self, kind: &str, name: &str) -> Result<()> {
        self.objects().delete(kind, &self.namespace, name).await
    }

    /// Puts another token in the Secret.
    pub async fn set_token(&self, token: &str) -> Result<()> {
        self.patch("Secret", NAME, json!({"stringData": {"token": token}})).await
    }

    /// Keeps the environment's coming rollouts at Progressing, until [`Project::let_go`].
    pub fn hold(&self, environment: &str) {
        self.testbed.argocd.hold(&self.namespace, &application(environment), true);
    }

    pub fn let_go(&self, environment: &str) {
        self.testbed.argocd.hold(&self.namespace, &application(environment), false);
    }

    pub fn force_health(&self, environment: &str, health: Option<Health>) -> Result<()> {
        self.testbed.argocd.force_health(&self.namespace, &application(environment), health)
    }

    /// Freezes or thaws the status of the environment's Application.
    pub fn pause(&self, environment: &str, paused: bool) -> Result<()> {
        self.testbed.argocd.pause(&self.namespace, &application(environment), paused)
    }

    fn objects(&self) -> &Objects {
        &self.testbed.cluster.objects
    }

    fn is_hydrated_by_argocd(&self) -> bool {
        self.options.hydrator && self.testbed.argocd.real().is_some()
    }
}

impl Drop for Project {
    /// A finished journey should cost the others nothing.
    fn drop(&mut self) {
        let (objects, namespace, has_crds) = (self.objects().clone(), self.namespace.clone(), self.testbed.has_crds);
        runtime::spawn(async move {
            for kind in has_crds.then_some("PromotionStrategy").into_iter().chain(["Application"]) {
                // A private cluster is gone by now.
                let _ = objects.delete_all(kind, &namespace).await;
            }
        });
    }
}

/// The name itself at first, then with a number.
fn unique(name: &str) -> String {
    static USES: Mutex<BTreeMap<String, u32>> = Mutex::new(BTreeMap::new());
    match *lock(&USES).entry(name.to_owned()).and_modify(|uses| *uses += 1).or_insert(1) {
        1 => name.to_owned(),
        uses => format!("{name}-{uses}"),
    }
}
