//! A project's manifests, as its team would write them.

use serde_json::{Value, json};

use super::{APP_FOLDER, HEALTH_KEY, NAME, Project, SOURCE_BRANCH, application, branch, proposed_branch};
use crate::gitea::OWNER;

/// The workload that a release changes.
pub fn deployment(image: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata:
  name: {NAME}
spec:
  selector:
    matchLabels:
      app: {NAME}
  template:
    metadata:
      labels:
        app: {NAME}
    spec:
      containers:
        - name: {NAME}
          image: {image}
"
    )
}

fn promoter(kind: &str, spec: Value) -> Value {
    json!({"apiVersion": "promoter.argoproj.io/v1alpha1", "kind": kind, "metadata": {"name": NAME}, "spec": spec})
}

pub(super) fn namespace(project: &Project) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": project.namespace}})
}

pub(super) fn secret(project: &Project) -> Value {
    let mut keys = json!({"token": project.token.secret, "ca.crt": project.testbed.gitea.ca_pem()});
    if let Some(secret) = &project.options.webhook_secret {
        keys["webhookSecret"] = json!(secret);
    }
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": NAME}, "stringData": keys})
}

pub(super) fn provider(project: &Project) -> Value {
    promoter("ScmProvider", json!({"secretRef": {"name": NAME}, "gitea": {"domain": project.testbed.gitea.domain()}}))
}

pub(super) fn git_repository(project: &Project) -> Value {
    let gitea = json!({"owner": OWNER, "name": project.repository.name});
    promoter("GitRepository", json!({"scmProviderRef": {"name": NAME}, "gitea": gitea}))
}

impl Project {
    /// A PromotionStrategy over the environments, gated on Argo CD's health. Change it, then `apply_object`.
    pub fn strategy(&self) -> Value {
        let environments: Vec<_> =
            self.options.environments.iter().map(|environment| json!({"branch": branch(environment)})).collect();
        let spec = json!({
            "gitRepositoryRef": {"name": NAME},
            "activeCommitStatuses": [{"key": HEALTH_KEY}],
            "environments": environments,
        });
        promoter("PromotionStrategy", spec)
    }

    /// An ArgoCDCommitStatus over the project's Applications, with a short `settleTime`.
    pub fn health_gate(&self) -> Value {
        let spec = json!({
            "promotionStrategyRef": {"name": NAME},
            "applicationSelector": {"matchLabels": {"project": self.namespace}},
            "settleTime": "1s",
        });
        promoter("ArgoCDCommitStatus", spec)
    }

    /// An Application that the gate selects, with one plain source. It deploys into `NAMESPACE-ENVIRONMENT`.
    pub fn application_manifest(&self, name: &str, environment: &str, revision: &str, path: &str) -> Value {
        let namespace = format!("{}-{environment}", self.namespace);
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": name, "labels": {"project": self.namespace, "environment": environment}},
            "spec": {
                "project": "default",
                "source": {"repoURL": self.repository.url(), "targetRevision": revision, "path": path},
                "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
                "syncPolicy": {"automated": {"prune": true, "selfHeal": true}, "syncOptions": ["CreateNamespace=true"]},
            },
        })
    }

    pub(super) fn environment_application(&self, environment: &str) -> Value {
        let mut app =
            self.application_manifest(&application(environment), environment, &branch(environment), APP_FOLDER);
        if let (true, Some(spec)) = (self.is_hydrated_by_argocd(), app["spec"].as_object_mut()) {
            let hydrator = json!({
                "drySource": {"repoURL": self.repository.url(), "targetRevision": SOURCE_BRANCH, "path": environment},
                "syncSource": {"targetBranch": branch(environment), "path": APP_FOLDER},
                "hydrateTo": {"targetBranch": proposed_branch(environment)},
            });
            spec.remove("source");
            spec.insert("sourceHydrator".to_owned(), hydrator);
        }
        app
    }
}
