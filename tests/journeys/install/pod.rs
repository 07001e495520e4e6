//! Stands in for the kubelet: runs the binary with what a Deployment gives its container.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::{
    api::{
        apps::v1::Deployment,
        core::v1::{ConfigMap, Container, EnvVar, PodSpec},
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use serde_json::json;
use tempfile::TempDir;
use testbed::{Cluster, Controller, Launch};

use super::NAME;

/// Each listener's flag, and the name of its port.
const LISTENERS: [(&str, &str); 3] = [("webhook", "webhook"), ("metrics", "metrics"), ("health-probe", "probes")];

pub struct Replica {
    pub controller: Controller,
    _volumes: BTreeMap<String, TempDir>,
}

impl Replica {
    /// Has the ServiceAccount's rights only. Returns once both probes pass.
    pub async fn start(cluster: &Cluster, deployment: &Deployment) -> Result<Replica> {
        let (pod, container) = parts(deployment)?;
        let volumes = mount(cluster, pod, container).await?;
        let env = container.env.iter().flatten().map(|var| Ok((var.name.clone(), resolve(var, &volumes)?)));
        let launch = Launch {
            args: arguments(container)?,
            env: env.collect::<Result<_>>()?,
            ..Launch::new(env!("CARGO_BIN_EXE_greenlight"))
        };
        let has_scratch = |(name, path): &(String, String)| {
            name == "TMPDIR" && volumes.values().any(|volume| volume.path() == Path::new(path))
        };
        ensure!(launch.env.iter().any(has_scratch), "TMPDIR must be a volume, since the root is read-only");

        let account = pod.service_account_name.as_deref().context("no ServiceAccount")?;
        let controller = Controller::start(&launch, &cluster.service_account_kubeconfig(NAME, account).await?).await?;
        let client = reqwest::Client::builder().no_proxy().build()?;
        for probe in [&container.liveness_probe, &container.readiness_probe] {
            let get = probe.as_ref().and_then(|probe| probe.http_get.as_ref()).context("a probe is missing")?;
            assert_eq!(get.port, IntOrString::String("probes".into()));
            let url = format!("http://{}{}", controller.probe_address(), get.path.as_deref().unwrap_or("/"));
            client.get(url).send().await?.error_for_status()?;
        }
        Ok(Replica { controller, _volumes: volumes })
    }
}

/// The namespace admits the pod, and refuses it without its security settings.
pub async fn check_admission(cluster: &Cluster, deployment: &Deployment) -> Result<()> {
    let (pod, container) = parts(deployment)?;
    assert_eq!(container.security_context.as_ref().and_then(|it| it.read_only_root_filesystem), Some(true));
    let create = async |spec: &PodSpec| {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": NAME}, "spec": spec});
        cluster.objects.apply_object(NAME, pod).await
    };
    let refusal = create(&PodSpec { security_context: None, ..pod.clone() }).await.err().context("it was admitted")?;
    assert!(format!("{refusal:#}").contains("violates PodSecurity"), "{refusal:#}");
    create(pod).await?;
    cluster.objects.delete("Pod", NAME, NAME).await
}

fn parts(deployment: &Deployment) -> Result<(&PodSpec, &Container)> {
    let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.as_ref()).context("no pod")?;
    Ok((pod, pod.containers.first().context("no container")?))
}

/// Less the subcommand and the bind addresses, which the testbed gives on loopback.
fn arguments(container: &Container) -> Result<Vec<String>> {
    let mut args = container.args.clone().unwrap_or_default();
    let mut replaced = vec!["controller".to_owned()];
    for (flag, name) in LISTENERS {
        let port = container.ports.iter().flatten().find(|port| port.name.as_deref() == Some(name));
        replaced.push(format!("--{flag}-bind-address=:{}", port.context(name)?.container_port));
    }
    for arg in replaced {
        args.remove(args.iter().position(|it| *it == arg).with_context(|| format!("{arg} is not in {args:?}"))?);
    }
    Ok(args)
}

/// A folder for each mount path.
async fn mount(cluster: &Cluster, pod: &PodSpec, container: &Container) -> Result<BTreeMap<String, TempDir>> {
    let mut folders = BTreeMap::new();
    for mount in container.volume_mounts.iter().flatten() {
        let volume = pod.volumes.iter().flatten().find(|volume| volume.name == mount.name).context("no such volume")?;
        let folder = testbed::scratch("volume")?;
        if let Some(source) = &volume.config_map {
            let map: ConfigMap = serde_json::from_value(cluster.objects.get("ConfigMap", NAME, &source.name).await?)?;
            for (name, text) in map.data.into_iter().flatten() {
                fs::write(folder.path().join(name), text)?;
            }
        }
        folders.insert(mount.mount_path.clone(), folder);
    }
    Ok(folders)
}

fn resolve(var: &EnvVar, volumes: &BTreeMap<String, TempDir>) -> Result<String> {
    let field = var.value_from.as_ref().and_then(|source| source.field_ref.as_ref());
    match (&var.value, field) {
        (Some(value), _) => Ok(volumes.get(value).map_or(value.clone(), |folder| folder.path().display().to_string())),
        (None, Some(field)) if field.field_path == "status.podIP" => Ok("127.0.0.1".into()),
        _ => bail!("cannot tell the value of {}", var.name),
    }
}
