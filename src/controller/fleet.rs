//! Keeps one watch of Applications on each cluster: the local one, and one for each kubeconfig Secret.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt};
use tokio::{
    sync::{mpsc, watch as cell},
    task::JoinSet,
};
use tracing::info;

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
/// Each cluster's kubeconfig. The local one's is empty.
type Sources = BTreeMap<String, Vec<u8>>;

pub struct Fleet {
    pub client: Client,
    pub namespaces: Namespaces,
    pub clients: cell::Sender<Clients>,
    pub inbox: Inbox,
}

struct Member {
    source: Vec<u8>,
    /// Dropping it ends the watch.
    watch: JoinSet<()>,
}

impl Fleet {
    pub async fn run(self, mut settings: cell::Receiver<ControllerConfigurationSpec>) {
        let selector = match &settings.borrow().instance_id {
            Some(id) => format!("{KUBECONFIG_LABEL}=true,{INSTANCE_LABEL}={id}"),
            None => format!("{KUBECONFIG_LABEL}=true,!{INSTANCE_LABEL}"),
        };
        let (sender, mut changes) = mpsc::channel(1);
        let sender = &sender;
        let secrets = Watch::of(vec![Api::default_namespaced(self.client.clone())]).labelled(&selector).optional();
        let secrets = secrets.run(named_kubeconfig, |change| async move { _ = sender.send(change).await });
        let follow = async {
            let (mut remotes, mut members, mut is_current) = (Sources::new(), BTreeMap::new(), false);
            loop {
                tokio::select! {
                    Ok(()) = settings.changed() => {}
                    Some(change) = changes.recv() => match change {
                        Change::Applied((name, source)) => _ = remotes.insert(name, source),
                        Change::Deleted(name) => _ = remotes.remove(&name),
                        Change::Listed(names) => {
                            remotes.retain(|name, _| names.contains(name));
                            is_current = true;
                        }
                        // A cluster that we know of must not drop out of its gates because a right was lost.
                        Change::Failed(failure) if failure.code == Some(403) && remotes.is_empty() => {
                            if std::mem::replace(&mut is_current, true) {
                                continue;
                            }
                            info!("reading no other clusters, since Secrets may not be listed");
                        }
                        Change::Failed(failure) => {
                            is_current = false;
                            self.inbox.send(Input::WatchFailed(Kind::Secret, failure.text)).await;
                        }
                    },
                    else => return,
                }
                if is_current {
                    let local = settings.borrow().watches_local_applications().then(|| (LOCAL.into(), Vec::new()));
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
            match if is_local { Ok(self.client.clone()) } else { kubeconfig::client(&member.source).await } {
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
                Err(fault) => self.inbox.send(Input::RemoteReset(name.clone(), fault.0)).await,
            }
            members.insert(name, member);
        }
    }
}

fn named_kubeconfig(secret: Secret) -> (String, (String, Vec<u8>)) {
    let name = secret.name_any();
    let source = secret.data.and_then(|mut data| data.remove(kubeconfig::SECRET_KEY)).unwrap_or_default();
    (name.clone(), (name, source.0))
}
