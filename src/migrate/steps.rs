//! What to change, and in which order.

use std::fmt;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{ResourceExt, api::ObjectMeta};

use super::found::Found;

const FINALIZERS: [&str; 8] = [
    "pullrequest.promoter.argoproj.io/finalizer",
    "changetransferpolicy.promoter.argoproj.io/pullrequest-finalizer",
    "changetransferpolicy.promoter.argoproj.io/finalizer",
    "gitrepository.promoter.argoproj.io/finalizer",
    "scmprovider.promoter.argoproj.io/finalizer",
    "clusterscmprovider.promoter.argoproj.io/finalizer",
    "scmprovider.promoter.argoproj.io/secret-finalizer",
    "clusterscmprovider.promoter.argoproj.io/secret-finalizer",
];
/// Every CRD of ours is in this category, whichever version of Greenlight it came with.
const OUR_CATEGORY: &str = "greenlight";

#[derive(Debug)]
pub enum Step<'a> {
    RemoveFinalizers(&'a Found),
    Delete(&'a Found),
    ReplaceDefinition(&'a CustomResourceDefinition),
}

/// Finalizers go before deletions, so that nothing waits for a controller that is gone. The CRDs go last: under ours,
/// a write drops the fields that we lack, and an object without them may no longer be valid.
pub fn plan<'a>(
    found: &'a [Found],
    installed: &[CustomResourceDefinition],
    ours: &'a [CustomResourceDefinition],
) -> Vec<Step<'a>> {
    let held = found.iter().filter(|object| finalizers_to_keep(&object.meta).is_some());
    let generated = found.iter().filter(|object| object.is_generated() && object.meta.deletion_timestamp.is_none());
    let is_theirs =
        |crd: &CustomResourceDefinition| !crd.spec.names.categories.iter().flatten().any(|it| it == OUR_CATEGORY);
    let replacements = ours
        .iter()
        .filter(|ours| installed.iter().any(|crd| crd.metadata.name == ours.metadata.name && is_theirs(crd)));
    held.map(Step::RemoveFinalizers)
        .chain(generated.map(Step::Delete))
        .chain(replacements.map(Step::ReplaceDefinition))
        .collect()
}

/// Other people's finalizers, or nothing if the object has none of GitOps Promoter's.
pub fn finalizers_to_keep(meta: &ObjectMeta) -> Option<Vec<String>> {
    let all = meta.finalizers.as_ref()?;
    let others: Vec<_> = all.iter().filter(|name| !FINALIZERS.contains(&name.as_str())).cloned().collect();
    (others.len() < all.len()).then_some(others)
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RemoveFinalizers(object) => {
                let is_deleted = object.meta.deletion_timestamp.is_some();
                let effect = if is_deleted { ", which was deleted earlier and can then go" } else { "" };
                write!(f, "remove GitOps Promoter's finalizers from {object}{effect}")
            }
            Self::Delete(object) => write!(f, "delete {object}"),
            Self::ReplaceDefinition(crd) => write!(f, "replace the CRD {} with Greenlight's", crd.name_any()),
        }
    }
}
