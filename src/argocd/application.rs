//! The Application as a watch delivers it: already reduced, so that a page of them costs little to hold.

use std::{borrow::Cow, sync::Arc};

use k8s_openapi::NamespaceResourceScope;
use kube::{Resource, core::ObjectMeta};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{App, reduce::reduce};

/// Any JSON value deserializes. An object that cannot be understood gives an app that is never green.
#[derive(Clone, Debug)]
pub struct Application {
    /// Only the name, the namespace and the resource version.
    metadata: ObjectMeta,
    app: App,
}

impl Application {
    /// `cluster` is empty for the one that Greenlight runs in.
    pub fn into_app(mut self, cluster: &str) -> App {
        Arc::make_mut(&mut self.app.id).cluster = cluster.into();
        self.app
    }
}

impl<'de> Deserialize<'de> for Application {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Taken as text first, since a parser cannot go on to the next object after failing inside this one.
        let (app, resource_version) = reduce(Box::<RawValue>::deserialize(deserializer)?.get());
        let metadata = ObjectMeta {
            name: Some(app.id.name.clone()),
            namespace: Some(app.id.namespace.clone()),
            resource_version: Some(resource_version),
            ..ObjectMeta::default()
        };
        Ok(Self { metadata, app })
    }
}

impl Resource for Application {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind(_: &()) -> Cow<'_, str> {
        "Application".into()
    }

    fn group(_: &()) -> Cow<'_, str> {
        "argoproj.io".into()
    }

    fn version(_: &()) -> Cow<'_, str> {
        "v1alpha1".into()
    }

    fn plural(_: &()) -> Cow<'_, str> {
        "applications".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
