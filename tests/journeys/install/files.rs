//! What needs no cluster: files that must agree with one another, and the chart's options.

use std::{collections::BTreeSet, env, fs, process::Command};

use anyhow::{Context, Result};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinitionSpec;
use serde::Deserialize;
use serde_json::{Value, json};
use testbed::Tools;

use super::manifests::{ARGOCD, BASE, CHART, CRDS, Manifests, NAME, render};

const CRD: &str = "CustomResourceDefinition";
const UPDATE: &str = "UPDATE_BASE=1 cargo test --workspace --test journeys install::files";

fn stored_crds() -> Result<Manifests> {
    let files = fs::read_dir(CRDS)?.map(|entry| fs::read_to_string(entry?.path()));
    Manifests::parse(&files.collect::<Result<String, _>>()?)
}

fn read_yaml(path: &str) -> Result<Value> {
    Ok(serde_saphyr::from_str(&fs::read_to_string(path)?)?)
}

#[tokio::test]
async fn the_base_is_what_the_chart_renders() -> Result<()> {
    let path = format!("{BASE}/generated.yaml");
    let wanted = format!("# Generated from deploy/chart and crds/ by `{UPDATE}`.\n{}", render(CHART, &[]).await?);
    if env::var("UPDATE_BASE").as_deref() == Ok("1") {
        fs::write(&path, &wanted)?;
    }
    assert!(fs::read_to_string(&path)?.lines().eq(wanted.lines()), "{path} is out of date; run `{UPDATE}`");

    let built = Manifests::parse(&Tools::install().await?.run("kustomize", &["build", BASE]).await?)?;
    assert!(built.all(CRD) == Manifests::parse(&wanted)?.all(CRD), "kustomize changes the CRDs");
    Ok(())
}

#[test]
fn the_binary_prints_the_stored_crds() -> Result<()> {
    let output = Command::new(env!("CARGO_BIN_EXE_greenlight")).arg("crds").output()?;
    assert!(output.status.success());
    let printed = Manifests::parse(&String::from_utf8(output.stdout)?)?;
    assert!(printed.all(CRD) == stored_crds()?.all(CRD), "`greenlight crds` differs from crds/");
    Ok(())
}

#[tokio::test]
async fn the_packaged_chart_has_this_version_and_keeps_the_stored_crds() -> Result<()> {
    let (tools, folder) = (Tools::install().await?, testbed::scratch("chart")?);
    tools.run("helm", &["lint", "--strict", CHART]).await?;
    tools.run("helm", &["package", CHART, &format!("--destination={}", folder.path().display())]).await?;
    let version = env!("CARGO_PKG_VERSION");
    let package = format!("{}/greenlight-{version}.tgz", folder.path().display());
    let rendered = Manifests::parse(&render(&package, &[]).await?)?;
    let pod = &rendered.get("Deployment", NAME)?["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], format!("greenlight:{version}"));

    let stored = stored_crds()?;
    assert_eq!(rendered.all(CRD).len(), stored.all(CRD).len());
    for (crd, stored) in rendered.all(CRD).into_iter().zip(stored.all(CRD)) {
        // Typed, since Helm writes 0.0 as 0.
        let spec = |crd: &Value| CustomResourceDefinitionSpec::deserialize(&crd["spec"]);
        assert!(spec(crd)? == spec(stored)?, "{} differs from crds/", crd["metadata"]["name"]);
        let annotations = &crd["metadata"]["annotations"];
        assert_eq!(annotations["helm.sh/resource-policy"], "keep");
        assert_eq!(annotations["argocd.argoproj.io/sync-options"], "Prune=false,Delete=false");
    }
    Ok(())
}

#[tokio::test]
async fn monitoring_finds_the_service_and_carries_the_files_unchanged() -> Result<()> {
    let on = json!({"enabled": true});
    let values = json!({"metrics": {"serviceMonitor": on, "prometheusRule": on, "dashboard": on}});
    let rendered = Manifests::of_chart(&values).await?;
    let (monitor, service) = (rendered.get("ServiceMonitor", NAME)?, rendered.get("Service", "greenlight-metrics")?);
    assert_eq!(monitor["spec"]["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    assert_eq!(rendered.get("PrometheusRule", NAME)?["spec"], read_yaml(&format!("{CHART}/files/alerts.yaml"))?);
    let dashboard = rendered.get("ConfigMap", "greenlight-dashboard")?["data"]["greenlight.json"].as_str();
    assert_eq!(dashboard.map(str::trim), Some(fs::read_to_string(format!("{CHART}/files/dashboard.json"))?.trim()));
    Ok(())
}

#[tokio::test]
async fn two_tenants_get_their_own_roles_in_a_shared_namespace() -> Result<()> {
    let mut names = BTreeSet::new();
    for tenant in ["shop", "bank"] {
        let values = json!({"namespaces": [tenant], "applicationNamespaces": ["argocd"]}).to_string();
        let rendered = Manifests::parse(&render(CHART, &["--namespace", tenant, "--set-json", &values]).await?)?;
        let shared = rendered.all("Role").into_iter().filter(|role| role["metadata"]["namespace"] == "argocd");
        names.extend(shared.map(|role| role["metadata"]["name"].to_string()));
    }
    assert_eq!(names.len(), 2, "{names:?}");
    Ok(())
}

#[tokio::test]
async fn a_mistaken_value_is_refused_by_name() -> Result<()> {
    for (values, named) in [
        (json!({"replicaCount": 1}), "replicaCount"),
        (json!({"namespaces": "shop"}), "/namespaces"),
        (json!({"namespaces": [""]}), "/namespaces/0"),
        (json!({"log": {"level": "loud"}}), "/log/level"),
        (json!({"webhook": {"ingress": {"enabled": true}}}), "set webhook.ingress.host"),
    ] {
        let refusal = Manifests::of_chart(&values).await.err().context("it was accepted")?.to_string();
        let said = refusal.split_once("Error").context("helm gave no error")?.1;
        assert!(said.contains(named), "{said}");
    }
    Ok(())
}

#[tokio::test]
async fn the_example_application_renders() -> Result<()> {
    let source = &read_yaml(&format!("{ARGOCD}/application.yaml"))?["spec"]["source"];
    assert!(CHART.ends_with(source["path"].as_str().context("no path")?));
    let rendered = Manifests::of_chart(&source["helm"]["valuesObject"]).await?;
    let image = &rendered.get("Deployment", NAME)?["spec"]["template"]["spec"]["containers"][0]["image"];
    assert_eq!(image, concat!("example.com/your-team/greenlight:", env!("CARGO_PKG_VERSION")));
    Ok(())
}

#[test]
fn every_kind_has_a_health_check() -> Result<()> {
    let patch = read_yaml(&format!("{ARGOCD}/health-checks.yaml"))?;
    let crds = stored_crds()?;
    for kind in crds.all(CRD).iter().filter_map(|crd| crd["spec"]["names"]["kind"].as_str()) {
        let key = format!("resource.customizations.health.promoter.argoproj.io_{kind}");
        assert!(patch["data"][&key].is_string(), "add {key} to deploy/argocd/health-checks.yaml");
    }
    Ok(())
}
