//! The running controller: watches, listeners and calls, wired to the engine.

mod cluster;
mod driver;
mod hosts;
mod listen;
mod watch;

use std::sync::Arc;

use anyhow::{Context, anyhow};
use driver::{Driver, Inbox, Message};
use futures::FutureExt;
use kube::{Api, Client};
use tokio::{
    runtime::Handle,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tracing::info;

use crate::{
    api::{ArgoCDCommitStatus, ClusterScmProvider, CommitStatus, GitRepository, PromotionStrategy, ScmProvider},
    engine::{Kind, Settings},
    forge::webhook,
    git::Cache,
};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Where git hosts deliver webhooks; 0 turns it off
    #[arg(long, default_value = ":3333", value_name = "ADDRESS")]
    webhook_bind_address: String,
    /// Where /metrics is served; 0 turns it off
    #[arg(long, default_value = ":9080", value_name = "ADDRESS")]
    metrics_bind_address: String,
    /// Where /healthz and /readyz are served; 0 turns it off
    #[arg(long, default_value = ":9081", value_name = "ADDRESS")]
    health_probe_bind_address: String,
}

/// Runs until SIGTERM or SIGINT. If any part ends before that, so does the whole.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let client = Client::try_default().await.context("cannot find a cluster; set KUBECONFIG, or run in a pod")?;
    let cache = Cache::open().context("cannot make a folder for mirrors; set TMPDIR to a writable place")?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (inbox, messages) = Inbox::new();
    let is_ready = Arc::default();

    let mut parts = JoinSet::new();
    if let Some(listener) = listen::bind("webhook-bind-address", &options.webhook_bind_address).await? {
        let inbox = inbox.clone();
        parts.spawn(webhook::serve(listener, move |delivery| inbox.clone().deliver(delivery).boxed()));
    }
    if let Some(listener) = listen::bind("health-probe-bind-address", &options.health_probe_bind_address).await? {
        parts.spawn(axum::serve(listener, listen::probes(Arc::clone(&is_ready))).into_future().map(drop));
    }
    parts.spawn(watch::objects(Api::<ScmProvider>::all(client.clone()), Kind::ScmProvider, inbox.clone()));
    parts.spawn(watch::objects(
        Api::<ClusterScmProvider>::all(client.clone()),
        Kind::ClusterScmProvider,
        inbox.clone(),
    ));
    parts.spawn(watch::objects(Api::<GitRepository>::all(client.clone()), Kind::GitRepository, inbox.clone()));
    parts.spawn(watch::objects(Api::<CommitStatus>::all(client.clone()), Kind::CommitStatus, inbox.clone()));
    parts.spawn(watch::objects(
        Api::<ArgoCDCommitStatus>::all(client.clone()),
        Kind::ArgoCDCommitStatus,
        inbox.clone(),
    ));
    parts.spawn(watch::objects(Api::<PromotionStrategy>::all(client.clone()), Kind::PromotionStrategy, inbox.clone()));
    parts.spawn(watch::applications(Api::all(client.clone()), inbox.clone()));

    let settings = Settings { namespace: client.default_namespace().into() };
    info!(version = env!("CARGO_PKG_VERSION"), namespace = settings.namespace, "started");
    let driver = Driver { runtime: Handle::current(), client, inbox: inbox.clone(), is_ready };
    let mut engine = tokio::task::spawn_blocking(move || driver.run(messages, cache, settings));
    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        ended = parts.join_next() => Err(anyhow!("a watch or a listener ended: {ended:?}")),
        ended = &mut engine => return Err(anyhow!("the engine ended: {ended:?}")),
    };
    inbox.post(Message::Stop).await;
    engine.await?;
    outcome
}
