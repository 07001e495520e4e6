//! Objects of any kind, by the kind's name. Usable from any runtime.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result, anyhow};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Api, Client, Discovery,
    api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams},
    discovery::Scope,
};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    runtime,
    wait::{PATIENCE, Pace},
};

const FIELD_MANAGER: &str = "testbed";

/// In every method, `namespace` is ignored for a kind that has none.
#[derive(Clone)]
pub struct Objects {
    client: Client,
    kinds: Arc<Mutex<HashMap<String, (ApiResource, Scope)>>>,
}

/// The non-empty documents of a YAML stream.
pub(crate) fn documents(yaml: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml)?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

impl Objects {
    pub(super) fn new(client: Client) -> Objects {
        Objects { client, kinds: Arc::default() }
    }

    /// Only for tasks on the testbed's runtime.
    pub(crate) fn client(&self) -> Client {
        self.client.clone()
    }

    /// Applies each document server-side, in `namespace` unless it names its own. Unknown fields are refused.
    pub async fn apply(&self, namespace: &str, yaml: &str) -> Result<()> {
        for object in documents(yaml)? {
            self.apply_object(namespace, object).await?;
        }
        Ok(())
    }

    pub async fn apply_object(&self, namespace: &str, object: Value) -> Result<()> {
        let field = |pointer| object.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let kind = field("/kind").context("the object has no kind")?;
        let name = field("/metadata/name").context("the object has no name")?;
        let namespace = field("/metadata/namespace").unwrap_or_else(|| namespace.to_owned());
        let params = PatchParams::apply(FIELD_MANAGER).force().validation_strict();
        self.call(&kind, &namespace, move |api| async move { api.patch(&name, &params, &Patch::Apply(object)).await })
            .await
            .map(drop)
    }

    pub async fn get(&self, kind: &str, namespace: &str, name: &str) -> Result<Value> {
        let name = name.to_owned();
        let object = self.call(kind, namespace, move |api| async move { api.get(&name).await }).await?;
        without_bookkeeping(object)
    }

    pub async fn list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        let list = self.call(kind, namespace, |api| async move { api.list(&ListParams::default()).await }).await?;
        list.into_iter().map(without_bookkeeping).collect()
    }

    /// A JSON merge patch: `null` removes a field.
    pub async fn patch(&self, kind: &str, namespace: &str, name: &str, patch: Value) -> Result<()> {
        let (name, params) = (name.to_owned(), PatchParams::default().validation_strict());
        self.call(kind, namespace, move |api| async move { api.patch(&name, &params, &Patch::Merge(patch)).await })
            .await
            .map(drop)
    }

    pub async fn delete(&self, kind: &str, namespace: &str, name: &str) -> Result<()> {
        let name = name.to_owned();
        self.call(kind, namespace, move |api| async move { api.delete(&name, &DeleteParams::default()).await })
            .await
            .map(drop)
    }

    pub async fn delete_all(&self, kind: &str, namespace: &str) -> Result<()> {
        let (delete, all) = (DeleteParams::default(), ListParams::default());
        self.call(kind, namespace, move |api| async move { api.delete_collection(&delete, &all).await }).await.map(drop)
    }

    /// Waits until the kind of every CRD is served.
    pub async fn wait_for_crds(&self) -> Result<()> {
        let crds = Api::<CustomResourceDefinition>::all(self.client());
        let crds = runtime::run(async move { Ok(crds.list(&ListParams::default()).await?) }).await?;
        let mut pace = Pace::new(PATIENCE);
        for crd in crds {
            while let Err(refusal) = self.list(&crd.spec.names.kind, "default").await {
                pace.pause("the CRDs to be served", &refusal).await?;
            }
        }
        Ok(())
    }

    async fn call<T, Reply>(
        &self,
        kind: &str,
        namespace: &str,
        request: impl FnOnce(Api<DynamicObject>) -> Reply,
    ) -> Result<T>
    where
        T: Send + 'static,
        Reply: Future<Output = kube::Result<T>> + Send + 'static,
    {
        let reply = request(match self.resource(kind).await? {
            (resource, Scope::Namespaced) => Api::namespaced_with(self.client(), namespace, &resource),
            (resource, Scope::Cluster) => Api::all_with(self.client(), &resource),
        });
        runtime::run(async move { Ok(reply.await?) }).await.with_context(|| format!("{kind} in {namespace}"))
    }

    async fn resource(&self, kind: &str) -> Result<(ApiResource, Scope)> {
        let mut kinds = self.kinds.lock().await;
        if !kinds.contains_key(kind) {
            let discovery = Discovery::new(self.client());
            let discovery = runtime::run(async move { Ok(discovery.run().await?) }).await?;
            // The core group comes first, and keeps a name that two groups use.
            for group in discovery.groups_alphabetical() {
                for (resource, capabilities) in group.recommended_resources() {
                    kinds.entry(resource.kind.clone()).or_insert((resource, capabilities.scope));
                }
            }
        }
        kinds.get(kind).cloned().ok_or_else(|| anyhow!("the cluster serves no kind {kind}"))
    }
}

fn without_bookkeeping(mut object: DynamicObject) -> Result<Value> {
    object.metadata.managed_fields = None;
    Ok(serde_json::to_value(object)?)
}
