//! The controller under test, run as a user runs it.

use std::{
    net::SocketAddr,
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use tempfile::TempDir;

use crate::{
    cleanup, http,
    port::Port,
    server::{Ready, Server},
};

/// A controller's binary, and what to add to its usual command line.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub binary: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

impl Launch {
    pub fn new(binary: impl Into<PathBuf>) -> Launch {
        Launch { binary: binary.into(), ..Launch::default() }
    }

    pub fn arg(mut self, arg: &str) -> Launch {
        self.args.push(arg.to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Launch {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// Its process is reached through [`Server`]. Addresses and `TMPDIR` stay the same across restarts.
pub struct Controller {
    server: Server,
    webhooks: Port,
    metrics: Port,
    probes: Port,
    tmp: TempDir,
    _logs: TempDir,
}

impl Controller {
    /// Starts it and waits for `/readyz`.
    pub async fn start(launch: &Launch, kubeconfig: &Path) -> Result<Controller> {
        let controller = Controller::prepare(launch, kubeconfig)?;
        controller.server.start().await?;
        Ok(controller)
    }

    /// Chooses its ports and folders, and leaves the start to the caller.
    pub fn prepare(launch: &Launch, kubeconfig: &Path) -> Result<Controller> {
        let (tmp, logs) = (cleanup::scratch("controller-tmp")?, cleanup::scratch("controller")?);
        let (webhooks, metrics, probes) = (Port::free()?, Port::free()?, Port::free()?);
        let mut command = Command::new(&launch.binary);
        command
            .arg("controller")
            .args(["--webhook-bind-address", &webhooks.to_string()])
            .args(["--metrics-bind-address", &metrics.to_string()])
            .args(["--health-probe-bind-address", &probes.to_string()])
            .args(&launch.args)
            .env("KUBECONFIG", kubeconfig)
            .env("TMPDIR", tmp.path())
            .envs(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1")))
            .env("NO_COLOR", "1")
            .envs(launch.env.iter().cloned());
        let ready = Ready::answers(http::client(None)?.get(format!("http://{probes}/readyz")));
        let server = Server::new("controller", command, logs.path(), ready)?;
        Ok(Controller { server, webhooks, metrics, probes, tmp, _logs: logs })
    }

    pub fn webhook_address(&self) -> SocketAddr {
        self.webhooks.address()
    }

    pub fn webhook_url(&self) -> String {
        format!("http://{}/", self.webhooks)
    }

    pub fn metrics_address(&self) -> SocketAddr {
        self.metrics.address()
    }

    pub fn probe_address(&self) -> SocketAddr {
        self.probes.address()
    }

    /// Its `TMPDIR`, where it keeps mirrors.
    pub fn tmp_dir(&self) -> &Path {
        self.tmp.path()
    }

    /// The text that `/metrics` serves.
    pub async fn metrics(&self) -> Result<String> {
        http::text(http::client(None)?.get(format!("http://{}/metrics", self.metrics))).await
    }
}

impl Deref for Controller {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
