//! Runs an installed program, such as `helm`.

use anyhow::Result;
use tokio::process::Command;

use super::Tools;
use crate::command;

impl Tools {
    /// Returns what it printed. It reaches a cluster only if `args` name a kubeconfig.
    pub async fn run(&self, program: &str, args: &[&str]) -> Result<String> {
        command::output(Command::new(self.path(program)).env("KUBECONFIG", "/dev/null").args(args), b"").await
    }
}
