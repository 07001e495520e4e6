//! Watches one kind for ever, and tells the engine when what it holds may be out of date.

use std::{fmt::Debug, pin::pin, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Resource,
    runtime::watcher::{self, Event},
};
use serde::de::DeserializeOwned;

use super::Inbox;
use crate::{
    argocd::Application,
    engine::{Input, Key, Kind, Object},
};

/// Small pages keep the memory of a list small: an Application can be a megabyte.
const PAGE_SIZE: u32 = 50;
/// A connection that has gone silent is noticed after about this long.
const WATCH_SECONDS: u32 = 60;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(5);

pub async fn objects<K>(api: Api<K>, kind: Kind, inbox: Inbox)
where
    K: Resource + Into<Object> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let mut listed = Vec::<Key>::new();
    watch(api, kind, inbox, |event| match event {
        Event::Init => {
            listed.clear();
            None
        }
        Event::InitApply(object) => {
            let object: Object = object.into();
            listed.push(object.key());
            Some(Input::Applied(object))
        }
        Event::InitDone => Some(Input::Listed(kind, std::mem::take(&mut listed).into_iter().collect())),
        Event::Apply(object) => Some(Input::Applied(object.into())),
        Event::Delete(object) => Some(Input::Deleted(object.into().key())),
    })
    .await;
}

pub async fn applications(api: Api<Application>, inbox: Inbox) {
    let mut listed = Vec::new();
    watch(api, Kind::Application, inbox, |event| match event {
        Event::Init => {
            listed.clear();
            None
        }
        Event::InitApply(application) => {
            let app = application.into_app("");
            listed.push(app.id().clone());
            Some(Input::AppApplied(app))
        }
        Event::InitDone => Some(Input::AppsListed(std::mem::take(&mut listed).into_iter().collect())),
        Event::Apply(application) => Some(Input::AppApplied(application.into_app(""))),
        Event::Delete(application) => Some(Input::AppDeleted(application.into_app("").id().clone())),
    })
    .await;
}

/// After any error it lists again: a watch that resumes in silence would never tell us that we are current.
async fn watch<K>(api: Api<K>, kind: Kind, inbox: Inbox, mut reduce: impl FnMut(Event<K>) -> Option<Input>)
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(WATCH_SECONDS);
    let mut wait = FIRST_RETRY;
    loop {
        let (mut events, began) = (pin!(watcher::watcher(api.clone(), config.clone())), tokio::time::Instant::now());
        let failure = loop {
            match events.next().await {
                Some(Ok(event)) => {
                    if let Some(input) = reduce(event) {
                        inbox.send(input).await;
                    }
                }
                Some(Err(error)) => break error.to_string(),
                None => break "the watch ended".into(),
            }
        };
        inbox.send(Input::WatchFailed(kind, failure)).await;
        wait = if began.elapsed() > LAST_RETRY { FIRST_RETRY } else { LAST_RETRY.min(wait * 2) };
        tokio::time::sleep(wait).await;
    }
}
