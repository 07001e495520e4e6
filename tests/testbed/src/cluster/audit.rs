//! The API server's record of who asked for what.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

pub(super) const POLICY_FILE: &str = "audit-policy.json";
pub(super) const LOG_FILE: &str = "audit.log";

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditEvent {
    pub verb: String,
    #[serde(rename = "requestURI")]
    pub uri: String,
    user: User,
}

#[derive(Clone, Debug, Deserialize)]
struct User {
    #[serde(default)]
    username: String,
}

impl AuditEvent {
    pub fn user(&self) -> &str {
        &self.user.username
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    pub fn is_in(&self, namespace: &str) -> bool {
        self.uri.contains(&format!("/namespaces/{namespace}/"))
    }
}

pub(super) fn policy(admin: &str) -> String {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived", "ResponseStarted"],
        "rules": [{"level": "None", "users": [admin, "system:apiserver"]}, {"level": "Metadata"}],
    })
    .to_string()
}

pub(super) fn read(dir: &Path) -> Result<Vec<AuditEvent>> {
    let log = fs::read_to_string(dir.join(LOG_FILE)).context("this cluster was started without an audit log")?;
    let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    Ok(whole_lines.map(serde_json::from_str).collect::<Result<_, _>>()?)
}
