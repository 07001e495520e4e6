//! Installs pinned programs from conda-forge, once per user.

mod progress;
mod run;

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use rattler::{install::Installer, package_cache::PackageCache};
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};

use crate::runtime;
use progress::{Progress, say};

const CACHE_VARIABLE: &str = "GREENLIGHT_TESTBED_CACHE";
const SERVERS: &[&str] = &[
    "kubernetes-server ==1.34.3",
    "kubernetes-client ==1.34.3",
    "etcd ==3.4.16",
    "gitea ==1.25.5",
    "kubernetes-helm ==4.2.0",
    "kustomize ==5.8.1",
];
const REDIS: &[&str] = &["redis-server ==8.8.0"];
/// Written last, so that an interrupted install is never taken for a whole one.
const COMPLETE: &str = ".complete";

/// A folder of installed programs.
#[derive(Clone)]
pub struct Tools {
    prefix: PathBuf,
}

impl Tools {
    /// `kube-apiserver`, `etcd`, `kubectl`, `gitea`, `helm` and `kustomize`.
    pub async fn install() -> Result<Tools> {
        runtime::run(ensure("servers", SERVERS)).await
    }

    pub(crate) async fn install_redis() -> Result<Tools> {
        runtime::run(ensure("redis", REDIS)).await
    }

    pub fn path(&self, program: &str) -> PathBuf {
        self.prefix.join("bin").join(program)
    }
}

fn cache_dir() -> Result<PathBuf> {
    let chosen = std::env::var_os(CACHE_VARIABLE).filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let dir = chosen.or_else(|| Some(dirs::cache_dir()?.join("greenlight-testbed")));
    Ok(std::path::absolute(dir.with_context(|| format!("no cache folder is known; set {CACHE_VARIABLE}"))?)?)
}

async fn ensure(name: &str, specs: &[&str]) -> Result<Tools> {
    let cache = cache_dir()?;
    let pins = hex::encode(digest(&SHA256, specs.join("\n").as_bytes()));
    let prefix = cache.join(format!("{name}-{pins:.12}"));
    if !prefix.join(COMPLETE).exists() {
        install_once(&cache, &prefix, specs).await.with_context(|| {
            format!("cannot install {name} from conda-forge into {} ({CACHE_VARIABLE} moves it)", cache.display())
        })?;
    }
    Ok(Tools { prefix })
}

async fn install_once(cache: &Path, prefix: &Path, specs: &[&str]) -> Result<()> {
    let _lock = lock(cache).await?;
    if prefix.join(COMPLETE).exists() {
        return Ok(());
    }
    let downloads = cache.join("downloads");
    for leftover in [prefix, &downloads].into_iter().filter(|dir| dir.exists()) {
        fs::remove_dir_all(leftover)?;
    }
    say(&format!("installing {} into {}; this happens once", specs.join(", "), cache.display()));
    let progress = Progress::default();
    let _ticker = progress.show();
    let records = solve(&downloads, specs).await?;
    Installer::new()
        .with_package_cache(PackageCache::new(downloads.join("packages")))
        .with_reporter(progress.downloading(&records))
        .install(prefix, records)
        .await?;
    fs::remove_dir_all(&downloads)?;
    fs::write(prefix.join(COMPLETE), specs.join("\n"))?;
    say("installed");
    Ok(())
}

async fn lock(cache: &Path) -> Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("install.lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(error.into()),
        Err(TryLockError::WouldBlock) => {
            say("waiting for an install that is already running");
            Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
        }
    }
}

async fn solve(downloads: &Path, specs: &[&str]) -> Result<Vec<RepoDataRecord>> {
    let specs = specs.iter().map(|spec| MatchSpec::from_str(spec, ParseStrictness::Strict));
    let specs = specs.collect::<Result<Vec<_>, _>>()?;
    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(downloads.to_owned()))?;
    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let gateway = Gateway::builder().with_cache_dir(downloads.join("index")).finish();
    let available = gateway.query([channel], [platform, Subdir::NoArch], specs.clone()).recursive(true).await?;
    let machine = VirtualPackages::detect(&VirtualPackageOverrides::default(), None)?;
    let virtual_packages = machine.into_generic_virtual_packages().collect();
    Ok(resolvo::Solver.solve(SolverTask { specs, virtual_packages, ..SolverTask::from_iter(&available) })?.records)
}
