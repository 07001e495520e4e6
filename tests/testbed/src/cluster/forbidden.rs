//! The requests that the API server refused for lack of rights.

use std::{collections::BTreeSet, fs};

use anyhow::Result;
use serde::Deserialize;

use super::{AuditEvent, Cluster, audit::LOG_FILE};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answered {
    #[serde(flatten)]
    request: AuditEvent,
    response_status: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    code: u16,
}

impl Cluster {
    /// Each as `verb uri`. Needs the audit log.
    pub fn forbidden(&self) -> Result<BTreeSet<String>> {
        let log = fs::read(self.dir.path().join(LOG_FILE))?;
        let mut forbidden = BTreeSet::new();
        for entry in serde_json::Deserializer::from_slice(&log).into_iter() {
            match entry {
                Ok(Answered { request, response_status: Some(Answer { code: 403 }) }) => {
                    forbidden.insert(format!("{} {}", request.verb, request.uri));
                }
                Err(error) if !error.is_eof() => return Err(error.into()),
                // The last line may be half written.
                _ => {}
            }
        }
        Ok(forbidden)
    }
}
