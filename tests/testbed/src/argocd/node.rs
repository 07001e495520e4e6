//! Plays the node under the real Argo CD: no pod runs, so each Deployment's status is written here.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use k8s_openapi::api::apps::v1::Deployment;
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{Control, Health, Key, World, outcome};

const TICK: Duration = Duration::from_millis(500);
const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

/// The generation and health last written, by uid.
type Written = HashMap<String, (Option<i64>, Health)>;

pub(super) async fn run(client: Client, world: Arc<World>) {
    let mut written = Written::new();
    loop {
        // After a conflict or an outage, the next pass does what is left.
        let _ = pass(&client, &world, &mut written).await;
        tokio::time::sleep(TICK).await;
    }
}

async fn pass(client: &Client, world: &World, written: &mut Written) -> Result<()> {
    for deployment in Api::<Deployment>::all(client.clone()).list(&ListParams::default()).await? {
        let Some(app) = application(&deployment) else { continue };
        let (uid, generation) = (deployment.uid().unwrap_or_default(), deployment.metadata.generation);
        let before = written.get(&uid).filter(|(seen, _)| *seen == generation).map(|(_, health)| *health);
        let health = health(&deployment, world.control(&app), before);
        if before != Some(health) {
            let api = Api::<Deployment>::namespaced(client.clone(), &deployment.namespace().unwrap_or_default());
            let patch = Patch::Merge(json!({"status": status(&deployment, health)}));
            api.patch_status(&deployment.name_any(), &PatchParams::default(), &patch).await?;
            written.insert(uid, (generation, health));
        }
    }
    Ok(())
}

/// The id starts `NAMESPACE_NAME:`, or `NAME:` for an app in Argo CD's own namespace.
fn application(deployment: &Deployment) -> Option<Key> {
    let (app, _) = deployment.annotations().get(TRACKING_ID)?.split_once(':')?;
    let (namespace, name) = app.split_once('_').unwrap_or((super::real::NAMESPACE, app));
    Some((namespace.to_owned(), name.to_owned()))
}

fn health(deployment: &Deployment, control: Control, before: Option<Health>) -> Health {
    let namespace = deployment.namespace().unwrap_or_default();
    let pods = deployment.spec.iter().filter_map(|spec| spec.template.spec.as_ref());
    let mut images = pods.flat_map(|pod| &pod.containers).filter_map(|container| container.image.as_deref());
    match (control.forced, before) {
        (Some(forced), _) => forced,
        (None, None | Some(Health::Progressing)) if control.held => Health::Progressing,
        _ if images.any(|image| outcome(image, &namespace) == Health::Degraded) => Health::Degraded,
        _ => Health::Healthy,
    }
}

fn status(deployment: &Deployment, health: Health) -> Value {
    let replicas = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1);
    let (ready, progressing, reason) = match health {
        Health::Healthy => (replicas, "True", "NewReplicaSetAvailable"),
        Health::Degraded => (0, "False", "ProgressDeadlineExceeded"),
        _ => (0, "True", "ReplicaSetUpdated"),
    };
    json!({
        "observedGeneration": deployment.metadata.generation,
        "replicas": replicas,
        "updatedReplicas": replicas,
        "readyReplicas": ready,
        "availableReplicas": ready,
        "conditions": [{"type": "Progressing", "status": progressing, "reason": reason}],
    })
}
