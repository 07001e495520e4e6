//! Where the install files are, and what the chart renders.

use anyhow::{Context, Result};
use serde_json::Value;
use testbed::Tools;

/// Of the release, its namespace and most of its objects.
pub const NAME: &str = "greenlight";
pub const CRDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crds");
pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/chart");
pub const BASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/base");
pub const ARGOCD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/argocd");
pub const EVERY_OPTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/journeys/install/every-option.yaml");

pub async fn render(chart: &str, args: &[&str]) -> Result<String> {
    Tools::install().await?.run("helm", &[&["template", NAME, chart, "--namespace", NAME], args].concat()).await
}

pub struct Manifests(Vec<Value>);

impl Manifests {
    pub fn parse(yaml: &str) -> Result<Manifests> {
        Ok(Manifests(serde_saphyr::from_multiple(yaml)?))
    }

    pub async fn of_chart(values: &Value) -> Result<Manifests> {
        Manifests::parse(&render(CHART, &["--set-json", &values.to_string()]).await?)
    }

    /// By namespace, then name.
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        let mut found: Vec<_> = self.0.iter().filter(|object| object["kind"] == kind).collect();
        found.sort_by_key(|object| ["namespace", "name"].map(|field| object["metadata"][field].as_str()));
        found
    }

    pub fn get(&self, kind: &str, name: &str) -> Result<&Value> {
        let found = self.all(kind).into_iter().find(|object| object["metadata"]["name"] == name);
        found.with_context(|| format!("no {kind} {name} was rendered"))
    }
}
