//! Repositories as they really are: the cases that need a real host, or a real disk.

mod content;
#[cfg(target_os = "linux")]
mod disk;
mod host;

use anyhow::Result;
use testbed::{Options, Project};

async fn project(name: &str, environments: &[&str]) -> Result<Project> {
    Project::with(&crate::shared().await?, name, Options::environments(environments)).await
}
