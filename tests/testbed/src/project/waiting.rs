//! Waiting for a project to reach a state, and explaining why it did not.

use std::fmt::Debug;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::{Project, application, branch};
use crate::{
    Health, PullRequest, State, Status,
    wait::{PATIENCE, within},
};

impl Project {
    /// Calls `probe` until it succeeds. Giving up reports its last error, then [`Project::diagnosis`].
    pub async fn eventually<T>(&self, what: &str, mut probe: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let controller_has_failed = || {
            let status = self.testbed.controller().ok()?.exit_status().ok()??;
            status.code().is_some_and(|code| code != 0).then_some(status)
        };
        let outcome = within(PATIENCE, what, async || match (probe().await, controller_has_failed()) {
            (Err(last), Some(status)) => {
                Ok(Err(anyhow!("the controller ended ({status}) while waiting for {what}; last seen: {last:#}")))
            }
            (seen, _) => seen.map(Ok),
        });
        match outcome.await.flatten() {
            Ok(value) => Ok(value),
            Err(error) => bail!("{error}\n{}", self.diagnosis().await),
        }
    }

    /// Reads a value until `accept` takes it. Giving up reports the last one.
    pub async fn until<T: Debug>(
        &self,
        what: &str,
        mut read: impl AsyncFnMut() -> Result<T>,
        accept: impl Fn(&T) -> bool,
    ) -> Result<T> {
        self.eventually(what, async || {
            let value = read().await?;
            ensure!(accept(&value), "{value:#?}");
            Ok(value)
        })
        .await
    }

    /// Waits until the host shows this state for the check.
    pub async fn wait_for_check(&self, sha: &str, context: &str, state: State) -> Result<Status> {
        self.eventually(&format!("{context} to be {state:?} on {sha}"), async || {
            let statuses = self.repository.statuses(sha).await?;
            let wanted = statuses.get(context).filter(|status| status.state == state);
            wanted.cloned().with_context(|| format!("{statuses:#?}"))
        })
        .await
    }

    pub async fn wait_for_open_pull(&self, environment: &str) -> Result<PullRequest> {
        self.eventually(&format!("an open pull request into {environment}"), async || {
            let pulls = self.repository.pulls_into(&branch(environment)).await?;
            pulls.iter().find(|pull| pull.is_open()).cloned().with_context(|| format!("{pulls:#?}"))
        })
        .await
    }

    /// Waits until the environment's branch holds `image`, and returns its tip.
    pub async fn wait_for_image(&self, environment: &str, image: &str) -> Result<String> {
        let (mut tip, mut seen) = (String::new(), String::new());
        self.eventually(&format!("{image} to reach {environment}"), async || {
            let now = self.tip(environment)?;
            if now != tip {
                seen = self.image_at(&now).await?;
                tip = now;
            }
            ensure!(seen == image, "{seen}");
            Ok(tip.clone())
        })
        .await
    }

    /// Waits until the environment's Application is synced to the tip with this health, and returns its status.
    pub async fn wait_for_health(&self, environment: &str, health: Health) -> Result<Value> {
        self.eventually(&format!("{environment} to be {health:?}"), async || {
            let mut app = self.get("Application", &application(environment)).await?;
            let (status, tip) = (app["status"].take(), self.tip(environment)?);
            let is_synced = status["sync"]["status"] == "Synced" && status["sync"]["revision"] == tip;
            let is_there = is_synced && app["operation"].is_null() && status["health"]["status"] == json!(health);
            ensure!(is_there, "{}", summary(&status));
            Ok(status)
        })
        .await
    }

    /// Waits until the object's `Ready` condition, for its current spec, is as given. Returns the condition.
    pub async fn wait_for_ready(&self, kind: &str, name: &str, ready: bool) -> Result<Value> {
        let wanted = if ready { "True" } else { "False" };
        self.eventually(&format!("{kind} {name} to have Ready={wanted}"), async || {
            let object = self.get(kind, name).await?;
            let status = &object["status"];
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let found = conditions.find(|condition| condition["type"] == "Ready" && condition["status"] == wanted);
            let is_current = status["observedGeneration"] == object["metadata"]["generation"];
            found.filter(|_| is_current).cloned().with_context(|| format!("{status:#}"))
        })
        .await
    }

    /// The status of the project's strategies, gates and Applications, and the end of the controller's log.
    pub async fn diagnosis(&self) -> String {
        let mut sections = Vec::new();
        for kind in ["PromotionStrategy", "ArgoCDCommitStatus", "Application"] {
            for object in self.objects().list(kind, &self.namespace).await.unwrap_or_default() {
                let status = &object["status"];
                let shown = if kind == "Application" { summary(status) } else { format!("{status:#}") };
                sections.push(format!("--- {kind} {}\n{shown}", object["metadata"]["name"]));
            }
        }
        if let Some(argocd) = self.testbed.argocd.real() {
            sections.push(format!("--- Argo CD's log\n{}", argocd.application_controller.log_tail()));
        }
        if let Ok(controller) = self.testbed.controller() {
            sections.push(format!("--- the controller's log\n{}", controller.log_tail()));
        }
        sections.join("\n")
    }
}

fn summary(status: &Value) -> String {
    let pointers = [
        "/sync/status",
        "/sync/revision",
        "/sync/revisions",
        "/health/status",
        "/operationState/phase",
        "/conditions",
        "/sourceHydrator/currentOperation/message",
    ];
    pointers.iter().filter_map(|pointer| status.pointer(pointer)).map(Value::to_string).collect::<Vec<_>>().join(" ")
}
