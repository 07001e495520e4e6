//! Writes Kubernetes Events, one request each, as best effort.

use std::time::Duration;

use chrono::{DateTime, Utc};
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};
use tokio::{sync::mpsc, time::timeout};
use tracing::warn;

use super::progress::Notice;
use crate::{
    api::{GROUP, time::to_time},
    engine::Object,
    model::text,
};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_MESSAGE_CHARS: usize = 1000;
/// Where Kubernetes keeps the Events of objects that have no namespace.
const FALLBACK_NAMESPACE: &str = "default";

pub fn about(object: &Object, notice: Notice, date: DateTime<Utc>) -> Event {
    let meta = object.meta();
    Event {
        metadata: ObjectMeta {
            generate_name: meta
                .name
                .as_ref()
                .map(|name| format!("{}-", name.chars().take(50).collect::<String>().replace('.', "-"))),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference {
            api_version: Some(format!("{GROUP}/v1alpha1")),
            kind: Some(format!("{:?}", object.kind())),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
            uid: meta.uid.clone(),
            ..ObjectReference::default()
        },
        type_: Some(if notice.is_warning { "Warning" } else { "Normal" }.into()),
        reason: Some(notice.reason),
        message: Some(text::cut(&notice.message, MAX_MESSAGE_CHARS)),
        source: Some(EventSource { component: Some("greenlight".into()), host: None }),
        first_timestamp: Some(to_time(date)),
        last_timestamp: Some(to_time(date)),
        count: Some(1),
        ..Event::default()
    }
}

pub async fn write(client: Client, mut queue: mpsc::Receiver<Box<Event>>, count_dropped: impl Fn()) {
    let mut last_worked = true;
    while let Some(event) = queue.recv().await {
        let outcome = create(client.clone(), &event).await;
        if let Err(error) = &outcome {
            count_dropped();
            if last_worked {
                warn!("cannot write Events: {error:#}");
            }
        }
        last_worked = outcome.is_ok();
    }
}

async fn create(client: Client, event: &Event) -> anyhow::Result<()> {
    let namespace = event.involved_object.namespace.as_deref().unwrap_or(FALLBACK_NAMESPACE);
    timeout(TIMEOUT, Api::namespaced(client, namespace).create(&PostParams::default(), event)).await??;
    Ok(())
}
