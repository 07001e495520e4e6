//! Keeps one watch of Applications on each cluster: the local one, and one for each kubeconfig Secret.

use std::collections::BTreeMap;

use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt};
use tokio::{
    sync::{mpsc, watch as cell},
    task::{JoinError, JoinSet},
};
use tracing::error;

use super::{
    Inbox, kubeconfig,
    options::Namespaces,
    watch::{self, Change, Watch},
};
use crate::{
    api::{
        ControllerConfigurationSpec,
        common::{INSTANCE_LABEL, KUBECONFIG_LABEL},
    },
    engine::{Input, Kind, LOCAL},
};

/// By the name of the cluster.
pub type Clients = BTreeMap<String, Client>;
/// A cluster's kubeconfig, or why it is not this instance's to use. The local one's is empty.
type Source = Result<Vec<u8>, String>;
type Sources = BTreeMap<String, Source>;

pub struct Fleet {
    pub client: Client,
    pub namespaces: Namespaces,
    pub instance_id: Option<String>,
    pub reads_remotes: bool,
    pub clients: cell::Sender<Clients>,
    pub inbox: Inbox,
}

struct Member {
    source: Source,
    /// Dropping it ends the watch.
    watch: JoinSet<()>,
}

impl Fleet {
    /// Returns only if a watch ends.
    pub async fn run(self, mut settings: cell::Receiver<ControllerConfigurationSpec>) {
        let (sender, mut changes) = mpsc::channel(1);
        let sender = &sender;
        let secrets = async {
            if !self.reads_remotes {
                _ = sender.send(Change::Listed(Default::default())).await;
                return std::future::pending().await;
            }
            let secrets = Watch::of(vec![Api::default_namespaced(self.client.clone())]);
            let reduce = |secret| named_source(secret, self.instance_id.as_ref());
            let tell = |change| async move { _ = sender.send(change).await };
            secrets.labelled(&format!("{KUBECONFIG_LABEL}=true")).run(reduce, tell).await;
        };
        let follow = async {
            let (mut remotes, mut members, mut is_current) = (Sources::new(), BTreeMap::new(), false);
            loop {
                tokio::select! {
                    Some(ended) = ended_watch(&mut members) => return error!("a watch of Applications ended: {ended:?}"),
                    Ok(()) = settings.changed() => {}
                    Some(change) = changes.recv() => match change {
                        Change::Applied((name, source)) => _ = remotes.insert(name, source),
                        Change::Deleted(name) => _ = remotes.remove(&name),
                        Change::Listed(names) => {
                            remotes.retain(|name, _| names.contains(name));
                            is_current = true;
                        }
                        // A refusal too: it does not say that there are no other clusters.
                        Change::Failed(failure) => {
                            is_current = false;
                            self.inbox.send(Input::WatchFailed(Kind::Secret, failure.text)).await;
                        }
                    },
                    else => return,
                }
                if is_current {
                    let local = settings.borrow().watches_local_applications().then(|| (LOCAL.into(), Ok(Vec::new())));
                    self.adjust(&mut members, remotes.clone().into_iter().chain(local).collect()).await;
                }
            }
        };
        tokio::select! {
            () = secrets => {}
            () = follow => {}
        }
    }

    async fn adjust(&self, members: &mut BTreeMap<String, Member>, sources: Sources) {
        let outdated = members.extract_if(.., |name, member| sources.get(name) != Some(&member.source));
        let outdated: Vec<_> = outdated.map(|(name, _)| name).collect();
        self.clients.send_modify(|clients| clients.retain(|name, _| members.contains_key(name)));
        self.inbox.send(Input::Clusters(sources.keys().cloned().collect())).await;
        for (name, source) in sources {
            if members.contains_key(&name) {
                continue;
            }
            let mut member = Member { source, watch: JoinSet::new() };
            let is_local = name == LOCAL;
            let client = match &member.source {
                _ if is_local => Ok(self.client.clone()),
                Ok(kubeconfig) => kubeconfig::client(kubeconfig).await.map_err(|fault| fault.0),
                Err(cause) => Err(cause.clone()),
            };
            match client {
                Ok(client) => {
                    if outdated.contains(&name) {
                        let cause = "its kubeconfig has changed, and the new one has not worked yet";
                        self.inbox.send(Input::RemoteReset(name.clone(), cause.into())).await;
                    }
                    let apps = Watch::within(&client, &self.namespaces);
                    let apps = if is_local { apps } else { apps.with_pulse(&client) };
                    member.watch.spawn(watch::applications(apps, name.clone(), self.inbox.clone()));
                    self.clients.send_modify(|clients| _ = clients.insert(name.clone(), client));
                }
                Err(cause) => self.inbox.send(Input::RemoteReset(name.clone(), cause)).await,
            }
            members.insert(name, member);
        }
    }
}

/// Nothing, if no member has a watch.
async fn ended_watch(members: &mut BTreeMap<String, Member>) -> Option<Result<(), JoinError>> {
    let ends: FuturesUnordered<_> = members.values_mut().map(|member| member.watch.join_next()).collect();
    ends.filter_map(std::future::ready).next().await
}

/// One that is labelled for another instance, or for none, still says that a cluster has Applications.
fn named_source(secret: Secret, instance_id: Option<&String>) -> (String, (String, Source)) {
    let name = secret.name_any();
    let source = match instance_id {
        _ if secret.labels().get(INSTANCE_LABEL) == instance_id => {
            Ok(secret.data.and_then(|mut data| data.remove(kubeconfig::SECRET_KEY)).unwrap_or_default().0)
        }
        Some(id) => Err(format!("its Secret lacks the label {INSTANCE_LABEL}={id}")),
        None => Err(format!("its Secret has the label {INSTANCE_LABEL}, and this install has no instanceID")),
    };
    (name.clone(), (name, source))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_of_another_instance_is_named_and_not_used() {
        let (mut secret, blue) = (Secret::default(), "blue".to_owned());
        let source = |secret: &Secret, id| named_source(secret.clone(), id).1.1;
        assert!(source(&secret, None).is_ok());
        assert!(source(&secret, Some(&blue)).unwrap_err().ends_with("instance-id=blue"));
        secret.labels_mut().insert(INSTANCE_LABEL.into(), blue.clone());
        assert!(source(&secret, Some(&blue)).is_ok() && source(&secret, None).is_err());
    }

    #[tokio::test]
    async fn a_watch_that_ends_is_noticed_among_those_that_run_or_never_began() {
        let mut members = BTreeMap::from(
            ["dead", "live", "refused"].map(|name| (name.into(), Member { source: Ok(vec![]), watch: JoinSet::new() })),
        );
        assert!(ended_watch(&mut members).await.is_none());
        members.get_mut("live").unwrap().watch.spawn(std::future::pending());
        members.get_mut("dead").unwrap().watch.spawn(async {});
        assert!(ended_watch(&mut members).await.is_some());
    }
}
