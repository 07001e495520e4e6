//! A Kubernetes control plane with no nodes: etcd and kube-apiserver.

mod audit;
mod forbidden;
mod objects;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;
use tempfile::TempDir;

pub use audit::AuditEvent;
pub use objects::Objects;
pub(crate) use objects::documents;

use crate::{
    Tools, cleanup, command, http,
    port::Port,
    runtime, secret,
    server::{Ready, Server},
    tls::Authority,
};

/// The user that the controller acts as, in the audit log and on the git host.
pub const CONTROLLER_USER: &str = "greenlight";
const ADMIN_USER: &str = "testbed";

pub struct Cluster {
    pub api_server: Server,
    pub etcd: Server,
    /// Reads and writes as an administrator.
    pub objects: Objects,
    access: Access,
    tools: Tools,
    kubeconfig: PathBuf,
    controller_kubeconfig: PathBuf,
    admin_token: String,
    _ports: [Port; 3],
    dir: TempDir,
}

/// What every kubeconfig of one cluster shares.
struct Access {
    url: String,
    dir: PathBuf,
}

impl Access {
    fn kubeconfig(&self, token: &str, namespace: &str) -> Result<PathBuf> {
        use base64::{Engine, engine::general_purpose::STANDARD};
        let ca = STANDARD.encode(fs::read(self.dir.join("ca.crt"))?);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "testbed",
            "clusters": [{"name": "testbed", "cluster": {"server": self.url, "certificate-authority-data": ca}}],
            "users": [{"name": "testbed", "user": {"token": token}}],
            "contexts": [
                {"name": "testbed", "context": {"cluster": "testbed", "user": "testbed", "namespace": namespace}},
            ],
        });
        let (_, path) = tempfile::Builder::new().prefix("kubeconfig-").tempfile_in(&self.dir)?.keep()?;
        fs::write(&path, config.to_string())?;
        Ok(path)
    }
}

impl Cluster {
    /// With `audit_log`, the requests of everyone but the testbed and Kubernetes itself are recorded.
    pub async fn start(tools: &Tools, audit_log: bool) -> Result<Cluster> {
        let dir = cleanup::scratch("cluster")?;
        let ports = [Port::free()?, Port::free()?, Port::free()?];
        let [api_port, etcd_port, peer_port] = &ports;
        let (admin_token, controller_token) = (secret::random()?, secret::random()?);
        let (tls, signer) = (Authority::new()?, rcgen::KeyPair::generate()?);
        let users = [(&admin_token, ADMIN_USER), (&controller_token, CONTROLLER_USER)];
        for (name, text) in [
            ("ca.crt", tls.ca_pem.clone()),
            ("tls.crt", tls.cert_pem),
            ("tls.key", tls.key_pem),
            ("accounts.key", signer.serialize_pem()),
            ("accounts.pub", signer.public_key_pem()),
            ("tokens.csv", users.map(|(token, user)| format!("{token},{user},{user},system:masters\n")).concat()),
            (audit::POLICY_FILE, audit::policy(ADMIN_USER)),
        ] {
            fs::write(dir.path().join(name), text)?;
        }

        let access = Access { url: format!("https://{api_port}"), dir: dir.path().to_owned() };
        let etcd = etcd_command(tools, dir.path(), etcd_port, peer_port);
        let etcd = Server::new("etcd", etcd, dir.path(), Ready::Listens(etcd_port.address()))?;
        etcd.start().await?;
        let api_server = api_server_command(tools, dir.path(), api_port, etcd_port, audit_log);
        let probe = http::client(Some(&tls.ca_pem))?.get(format!("{}/readyz", access.url)).bearer_auth(&admin_token);
        let api_server = Server::new("kube-apiserver", api_server, dir.path(), Ready::answers(probe))?;
        api_server.start().await?;

        let kubeconfig = access.kubeconfig(&admin_token, "default")?;
        Ok(Cluster {
            api_server,
            etcd,
            objects: Objects::new(runtime::run(connect(kubeconfig.clone())).await?),
            controller_kubeconfig: access.kubeconfig(&controller_token, "default")?,
            access,
            tools: tools.clone(),
            kubeconfig,
            admin_token,
            _ports: ports,
            dir,
        })
    }

    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The same rights as [`CONTROLLER_USER`], so that the audit log tells the controller's requests apart.
    pub fn controller_kubeconfig(&self) -> &Path {
        &self.controller_kubeconfig
    }

    pub(crate) fn kubeconfig_in(&self, namespace: &str) -> Result<PathBuf> {
        self.access.kubeconfig(&self.admin_token, namespace)
    }

    /// A kubeconfig with only the rights of an existing ServiceAccount.
    pub async fn service_account_kubeconfig(&self, namespace: &str, name: &str) -> Result<PathBuf> {
        let token = self.kubectl(&["create", "token", name, "--namespace", namespace, "--duration=24h"]).await?;
        self.access.kubeconfig(token.trim(), namespace)
    }

    /// An administrator's client, for use on the caller's runtime.
    pub async fn client(&self) -> Result<kube::Client> {
        connect(self.kubeconfig.clone()).await
    }

    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        let mut kubectl = tokio::process::Command::new(self.tools.path("kubectl"));
        kubectl.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.dir.path().join("kubectl"));
        command::output(kubectl.args(args), b"").await
    }

    /// Installs a folder of CRDs as a user would, and waits until they are served.
    pub async fn apply_crds(&self, folder: &Path) -> Result<()> {
        let folder = folder.to_str().context("the path of the CRDs is not UTF-8")?;
        self.kubectl(&["apply", "--server-side", "-f", folder]).await?;
        self.objects.wait_for_crds().await
    }

    pub fn audit_log(&self) -> Result<Vec<AuditEvent>> {
        audit::read(self.dir.path())
    }
}

async fn connect(kubeconfig: PathBuf) -> Result<kube::Client> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(config.try_into()?)
}

pub(crate) fn etcd_command(tools: &Tools, dir: &Path, clients: &Port, peers: &Port) -> Command {
    let mut etcd = Command::new(tools.path("etcd"));
    etcd.current_dir(dir).args([
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        "--logger=zap",
        "--log-level=warn",
        // A lone member need not wait a second to elect itself.
        "--heartbeat-interval=40",
        "--election-timeout=200",
        &format!("--listen-client-urls=http://{clients}"),
        &format!("--advertise-client-urls=http://{clients}"),
        &format!("--listen-peer-urls=http://{peers}"),
        &format!("--initial-advertise-peer-urls=http://{peers}"),
        &format!("--initial-cluster=default=http://{peers}"),
    ]);
    etcd
}

fn api_server_command(tools: &Tools, dir: &Path, port: &Port, etcd: &Port, audit_log: bool) -> Command {
    let mut server = Command::new(tools.path("kube-apiserver"));
    // Trades memory for the time that the garbage collector takes at start-up.
    server.current_dir(dir).env("GOGC", "300").args([
        &format!("--etcd-servers=http://{etcd}"),
        &format!("--secure-port={}", port.number()),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.0.0.0/16",
        "--enable-priority-and-fairness=false",
        // No controller manager runs to create each namespace's default account.
        "--disable-admission-plugins=ServiceAccount",
    ]);
    if audit_log {
        server.arg(format!("--audit-policy-file={}", audit::POLICY_FILE));
        server.arg(format!("--audit-log-path={}", audit::LOG_FILE));
    }
    server
}
