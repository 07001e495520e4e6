//! Turns an Application's sources into manifests: plain YAML, Kustomize or Helm.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::process::Command;

use super::application::Source;
use crate::{Tools, cleanup, cluster::documents, command, git::Bare};

/// A source, and the commit that it stands at. One that is not on the testbed has no repository and renders nothing.
pub(super) struct Checkout {
    pub source: Source,
    pub repository: Option<Bare>,
    pub revision: String,
}

pub(super) async fn render(tools: &Tools, name: &str, checkouts: &[Checkout]) -> Result<Vec<Value>> {
    let mut manifests = Vec::new();
    for checkout in checkouts {
        let Checkout { source, repository: Some(repository), revision } = checkout else { continue };
        if source.path.is_empty() && source.rest.contains_key("ref") {
            continue;
        }
        let folder = source.path.trim_start_matches("./").trim_matches('/');
        let folder = if folder == "." { "" } else { folder };
        let files = repository.files(revision, folder).await.ok();
        let files = files.with_context(|| format!("{folder}: app path does not exist"))?;
        if files.contains_key("Chart.yaml") || files.contains_key("kustomization.yaml") {
            let dir = cleanup::scratch("render")?;
            let root = dir.path().join("source");
            repository.export(revision, &root).await?;
            let mut tool = match files.contains_key("Chart.yaml") {
                true => helm(tools, name, source, checkouts, dir.path()).await?,
                false => kustomize(tools),
            };
            manifests.extend(documents(&command::output(tool.current_dir(root.join(folder)), b"").await?)?);
            continue;
        }
        let recurse = source.rest.get("directory").is_some_and(|directory| directory["recurse"] == true);
        for (file, id) in files {
            if (file.ends_with(".yaml") || file.ends_with(".yml")) && (recurse || !file.contains('/')) {
                manifests.extend(documents(&repository.text(&id).await?).context(file)?);
            }
        }
    }
    Ok(manifests)
}

fn kustomize(tools: &Tools) -> Command {
    let mut kustomize = Command::new(tools.path("kustomize"));
    kustomize.arg("build");
    kustomize
}

/// A values file `$NAME/path` comes from the source whose `ref` is NAME.
async fn helm(tools: &Tools, name: &str, source: &Source, checkouts: &[Checkout], dir: &Path) -> Result<Command> {
    for Checkout { source, repository, revision } in checkouts {
        if let (Some(Value::String(name)), Some(repository)) = (source.rest.get("ref"), repository) {
            repository.export(revision, &dir.join(format!("${name}"))).await?;
        }
    }
    let mut helm = Command::new(tools.path("helm"));
    helm.args(["template", name, "."]).env("HOME", dir);
    let files = source.rest.get("helm").and_then(|helm| helm["valueFiles"].as_array());
    for file in files.into_iter().flatten().filter_map(Value::as_str) {
        helm.arg("--values").arg(if file.starts_with('$') { dir.join(file) } else { file.into() });
    }
    Ok(helm)
}
