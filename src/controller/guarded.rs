//! Reads objects one by one, so that one which cannot be read does not fail the list that holds it.
//!
//! kube's `DeserializeGuard` builds and clones a tree for every object. This pays that only for a bad one.

use std::borrow::Cow;

use kube::{Resource, ResourceExt, api::ObjectMeta};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value, value::RawValue};
use tracing::warn;

#[derive(Clone, Debug)]
pub struct Guarded<K>(pub Result<K, Box<Unreadable>>);

#[derive(Clone, Debug)]
pub struct Unreadable {
    /// Only what names it.
    pub metadata: ObjectMeta,
    pub is_deleted: bool,
    pub cause: String,
}

#[derive(Deserialize)]
struct Head {
    metadata: Names,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Names {
    name: Option<String>,
    namespace: Option<String>,
    resource_version: Option<String>,
    deletion_timestamp: Option<String>,
}

impl<'de, K: Resource<DynamicType = ()> + DeserializeOwned> Deserialize<'de> for Guarded<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let cause = match serde_json::from_str(text.get()).or_else(|error| without_status(&text, &error)) {
            Ok(object) => return Ok(Self(Ok(object))),
            Err(error) => error.to_string(),
        };
        let Head { metadata: Names { name, namespace, resource_version, deletion_timestamp } } =
            serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        let metadata = ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() };
        Ok(Self(Err(Box::new(Unreadable { metadata, is_deleted: deletion_timestamp.is_some(), cause }))))
    }
}

/// A status is ours to write, so nobody else would put a bad one right.
fn without_status<K: Resource<DynamicType = ()> + DeserializeOwned>(
    text: &RawValue,
    error: &serde_json::Error,
) -> serde_json::Result<K> {
    let mut fields: Map<String, Value> = serde_json::from_str(text.get())?;
    fields.remove("status");
    let object: K = serde_json::from_value(fields.into())?;
    let (kind, namespace, name) = (K::kind(&()), object.namespace(), object.name_any());
    warn!(%kind, namespace, name, "ignoring a status that cannot be read: {error}");
    Ok(object)
}

impl<K: Resource<DynamicType = ()>> Resource for Guarded<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind(unit: &()) -> Cow<'_, str> {
        K::kind(unit)
    }

    fn group(unit: &()) -> Cow<'_, str> {
        K::group(unit)
    }

    fn version(unit: &()) -> Cow<'_, str> {
        K::version(unit)
    }

    fn plural(unit: &()) -> Cow<'_, str> {
        K::plural(unit)
    }

    fn meta(&self) -> &ObjectMeta {
        self.0.as_ref().map_or_else(|unreadable| &unreadable.metadata, K::meta)
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.0.as_mut().map_or_else(|unreadable| &mut unreadable.metadata, K::meta_mut)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::CommitStatus;

    #[test]
    fn a_bad_spec_is_named_and_a_bad_status_is_dropped() {
        let report = |phase: &str, id: Value| {
            let spec = serde_json::json!({"gitRepositoryRef": {"name": "r"}, "sha": "0", "name": "n", "phase": phase});
            serde_json::json!({"metadata": {"name": "e2e", "resourceVersion": "7"}, "spec": spec, "status": {"id": id}})
        };
        let list = Value::from([report("failure", "1".into()), report("odd", "1".into()), report("failure", 1.into())]);
        let [whole, odd, bare]: [Guarded<CommitStatus>; 3] = serde_json::from_str(&list.to_string()).unwrap();
        assert_eq!(whole.0.unwrap().status.unwrap().id, "1");
        assert_eq!((&*odd.name_any(), odd.resource_version().as_deref()), ("e2e", Some("7")));
        assert!(odd.0.unwrap_err().cause.contains("odd"));
        assert_eq!(bare.0.unwrap().status, None);
    }
}
