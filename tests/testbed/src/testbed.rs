//! The servers together: a cluster, a git host, Argo CD or its stand-in, and the controller.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, anyhow};
use tokio::sync::OnceCell;

use crate::{
    ArgoCd, Cluster, Controller, Gitea, Launch, Tools,
    argocd::{self, RealArgoCd},
    runtime,
};

#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// A folder of CRDs to install.
    pub crds: Option<PathBuf>,
    pub controller: Option<Launch>,
    pub audit_log: bool,
    /// A git host of its own, for a journey that stops it.
    pub own_gitea: bool,
}

impl Setup {
    pub fn new(binary: impl Into<PathBuf>, crds: impl Into<PathBuf>) -> Setup {
        Setup { crds: Some(crds.into()), controller: Some(Launch::new(binary)), ..Setup::default() }
    }
}

/// Everything stops when this is dropped, or when the process ends.
pub struct Testbed {
    controller: Option<Controller>,
    pub argocd: ArgoCd,
    pub cluster: Cluster,
    pub gitea: Arc<Gitea>,
    pub tools: Tools,
    pub(crate) has_crds: bool,
}

/// Started once. A failure is kept too, so that every test reports it at once.
struct Shared<T>(OnceCell<Result<Arc<T>>>);

impl<T: Send + Sync + 'static> Shared<T> {
    async fn get(&'static self, start: impl Future<Output = Result<T>> + Send + 'static) -> Result<Arc<T>> {
        let started = runtime::spawn(self.0.get_or_init(|| async { start.await.map(Arc::new) })).await?;
        started.as_ref().map(Arc::clone).map_err(|error| anyhow!("{error:#}"))
    }
}

static TESTBED: Shared<Testbed> = Shared(OnceCell::const_new());
static GITEA: Shared<Gitea> = Shared(OnceCell::const_new());

impl Testbed {
    /// The one testbed of this process. The first caller's set-up is used, so all callers should pass the same.
    pub async fn shared(setup: Setup) -> Result<Arc<Testbed>> {
        TESTBED.get(Testbed::start(setup)).await
    }

    /// A cluster and a controller that the caller may stop and restart. Gitea is the shared one, unless `own_gitea`.
    pub async fn private(setup: Setup) -> Result<Arc<Testbed>> {
        runtime::run(Testbed::start(setup)).await.map(Arc::new)
    }

    async fn start(setup: Setup) -> Result<Testbed> {
        let tools = Tools::install().await?;
        let argocd_binary = RealArgoCd::requested().await?;
        let (cluster, gitea) = tokio::try_join!(start_cluster(&tools, &setup), start_gitea(&tools, setup.own_gitea))?;
        let argocd = ArgoCd::start(&cluster, &gitea, &tools, argocd_binary.as_deref()).await?;
        let controller = match &setup.controller {
            Some(launch) => Some(Controller::start(launch, cluster.controller_kubeconfig()).await?),
            None => None,
        };
        Ok(Testbed { controller, argocd, cluster, gitea, tools, has_crds: setup.crds.is_some() })
    }

    pub fn controller(&self) -> Result<&Controller> {
        self.controller.as_ref().context("this testbed was set up without a controller")
    }
}

async fn start_cluster(tools: &Tools, setup: &Setup) -> Result<Cluster> {
    let cluster = Cluster::start(tools, setup.audit_log).await?;
    cluster.objects.apply("default", argocd::CRDS).await?;
    match &setup.crds {
        Some(folder) => cluster.apply_crds(folder).await?,
        None => cluster.objects.wait_for_crds().await?,
    }
    Ok(cluster)
}

async fn start_gitea(tools: &Tools, own: bool) -> Result<Arc<Gitea>> {
    let tools = tools.clone();
    let start = async move { Gitea::start(&tools).await };
    if own { start.await.map(Arc::new) } else { GITEA.get(start).await }
}
