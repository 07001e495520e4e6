//! The migration's reads and writes.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use k8s_openapi::{
    api::{coordination::v1::Lease, core::v1::Secret},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, Preconditions},
    client::Body,
};
use serde_json::{Value, json};

use super::{
    found::Found,
    gaps, lease,
    steps::{Step, finalizers_to_keep},
};
use crate::api::GROUP;

const VERSION: &str = "v1alpha1";
const TIMEOUT: Duration = Duration::from_secs(30);
const PAGE_SIZE: u32 = 200;
const MAX_PAGES: usize = 5000;
/// For an object that someone else keeps writing to.
const MAX_ATTEMPTS: usize = 5;
/// The name that `kubectl apply --server-side` goes by, so that upgrading the CRDs with it meets no conflict.
const FIELD_MANAGER: &str = "kubectl";

pub struct Cluster(pub Client);

impl Cluster {
    /// Every object of the API group, whichever of its kinds are installed, and the Secrets that matter.
    pub async fn objects(&self) -> Result<Vec<Found>> {
        let group_version = format!("{GROUP}/{VERSION}");
        let served = unless_absent(self.0.list_api_group_resources(&group_version)).await;
        let mut kinds = served.context("cannot read the cluster")?.map(|served| served.resources).unwrap_or_default();
        kinds.retain(|kind| !kind.name.contains('/'));
        kinds.sort_by(|a, b| a.kind.cmp(&b.kind));
        let mut found = Vec::new();
        for kind in kinds {
            let resource =
                ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, VERSION, &kind.kind), &kind.name);
            let api = Api::<DynamicObject>::all_with(self.0.clone(), &resource);
            pages(&kind.name, async |params| {
                let page = api.list(params).await?;
                found.extend(page.items.into_iter().map(|object| {
                    let spec = object.data.get("spec").cloned().unwrap_or_default();
                    Found { resource: resource.clone(), meta: object.metadata, spec }
                }));
                Ok(page.metadata.continue_)
            })
            .await?;
        }
        let (api, resource) = (Api::<Secret>::all(self.0.clone()), ApiResource::erase::<Secret>(&()));
        pages("secrets", async |params| {
            let page = api.list_metadata(params).await?;
            let secrets = page.items.into_iter().map(|it| Found {
                resource: resource.clone(),
                meta: it.metadata,
                spec: Value::Null,
            });
            found.extend(secrets.filter(|it| finalizers_to_keep(&it.meta).is_some() || gaps::is_kubeconfig(it)));
            Ok(page.metadata.continue_)
        })
        .await?;
        Ok(found)
    }

    /// The installed CRDs that have the name of one of ours.
    pub async fn definitions(&self, ours: &[CustomResourceDefinition]) -> Result<Vec<CustomResourceDefinition>> {
        let (api, mut installed) = (Api::all(self.0.clone()), Vec::new());
        for name in ours.iter().map(ResourceExt::name_any) {
            installed
                .extend(unless_absent(api.get(&name)).await.with_context(|| format!("cannot read the CRD {name}"))?);
        }
        Ok(installed)
    }

    pub async fn leases(&self) -> Result<Vec<Lease>> {
        let named = ListParams::default().fields(&format!("metadata.name={}", lease::NAME));
        Ok(in_time(Api::all(self.0.clone()).list(&named)).await?.context("cannot list leases in all namespaces")?.items)
    }

    /// The API server's clock. A laptop's may be off by more than a lease lasts.
    pub async fn now(&self) -> Result<DateTime<Utc>> {
        let response = in_time(self.0.send(http::Request::get("/version").body(Body::empty())?)).await??;
        let date = response.headers().get(http::header::DATE).context("the API server does not tell its time")?;
        Ok(DateTime::parse_from_rfc2822(date.to_str()?)?.to_utc())
    }

    pub async fn take(&self, step: &Step<'_>) -> Result<()> {
        match step {
            Step::RemoveFinalizers(object) => self.remove_finalizers(object).await,
            Step::Delete(object) => {
                let same_object = Preconditions { uid: object.meta.uid.clone(), resource_version: None };
                let params = DeleteParams::default().preconditions(same_object);
                unless_absent(self.api(object).delete(object.name(), &params)).await.map(drop)
            }
            Step::ReplaceDefinition(crd) => {
                let api = Api::<CustomResourceDefinition>::all(self.0.clone());
                let params = PatchParams::apply(FIELD_MANAGER).force();
                Ok(in_time(api.patch(&crd.name_any(), &params, &Patch::Apply(crd))).await?.map(drop)?)
            }
        }
    }

    /// The patch names the version that it was made from, so a finalizer that someone adds meanwhile is not lost.
    async fn remove_finalizers(&self, object: &Found) -> Result<()> {
        let api = self.api(object);
        for _ in 0..MAX_ATTEMPTS {
            let Some(current) = unless_absent(api.get_metadata(object.name())).await? else { return Ok(()) };
            let Some(kept) = finalizers_to_keep(&current.metadata) else { return Ok(()) };
            let patch = json!({"metadata": {"resourceVersion": current.metadata.resource_version, "finalizers": kept}});
            match in_time(api.patch_metadata(object.name(), &PatchParams::default(), &Patch::Merge(patch))).await? {
                Err(kube::Error::Api(refusal)) if matches!(refusal.code, 404 | 409) => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
        bail!("something else keeps changing it")
    }

    fn api(&self, object: &Found) -> Api<DynamicObject> {
        match &object.meta.namespace {
            Some(namespace) => Api::namespaced_with(self.0.clone(), namespace, &object.resource),
            None => Api::all_with(self.0.clone(), &object.resource),
        }
    }
}

/// Calls `read` for each page. It returns the token of the next.
async fn pages(plural: &str, mut read: impl AsyncFnMut(&ListParams) -> kube::Result<Option<String>>) -> Result<()> {
    let mut params = ListParams::default().limit(PAGE_SIZE);
    for _ in 0..MAX_PAGES {
        let next =
            unless_absent(read(&params)).await.with_context(|| format!("cannot list {plural} in all namespaces"))?;
        params.continue_token = next.flatten().filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            break;
        }
    }
    ensure!(params.continue_token.is_none(), "there are more than {MAX_PAGES} pages of {plural}");
    Ok(())
}

async fn unless_absent<T>(request: impl Future<Output = kube::Result<T>>) -> Result<Option<T>> {
    match in_time(request).await? {
        Err(kube::Error::Api(refusal)) if refusal.code == 404 => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

async fn in_time<T>(request: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(TIMEOUT, request)
        .await
        .with_context(|| format!("the API server did not answer in {TIMEOUT:?}"))
}
