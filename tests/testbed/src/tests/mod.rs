//! The testbed's own tests, on the real servers and without a controller.

mod argocd;
mod cleanup;
mod cluster;
mod git_host;

use anyhow::Result;

use crate::{Options, Project, Setup, Testbed};

async fn project(name: &str, options: Options) -> Result<Project> {
    Project::with(&Testbed::shared(Setup { audit_log: true, ..Setup::default() }).await?, name, options).await
}
