//! The clusters whose Applications count, and whether what we hold of each is whole and current.
//!
//! An Application may appear on any of them at any time, so a cluster that cannot be read concerns every gate.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use tracing::{info, warn};

use super::{Engine, Hosts, key::Kind, lists::EVERYWHERE, outage::Outage};
use crate::{
    argocd::AppId,
    model::{Blocker, Moment, Reason},
};

/// The name of the cluster that Greenlight runs in.
pub const LOCAL: &str = "";

/// The others, by name. The local one is in the lists, as [`Kind::Application`].
#[derive(Default)]
pub struct Clusters {
    remotes: BTreeMap<String, Remote>,
    is_local_left_out: bool,
}

struct Remote {
    was_listed: bool,
    has_failed: bool,
    is_reset: bool,
    outage: Option<Outage>,
}

impl Clusters {
    pub fn counts(&self, cluster: &str) -> bool {
        if cluster == LOCAL { !self.is_local_left_out } else { self.remotes.contains_key(cluster) }
    }
}

impl<H: Hosts> Engine<H> {
    pub(super) fn set_clusters(&mut self, mut names: BTreeSet<String>, now: Moment) {
        self.lists.fill(Kind::Secret, EVERYWHERE);
        self.clusters.is_local_left_out = !names.remove(LOCAL);
        if self.clusters.is_local_left_out {
            self.lists.forget(&[Kind::Application]);
            self.apps.retain_listed(LOCAL, &HashSet::new());
        }
        for (cluster, _) in self.clusters.remotes.extract_if(.., |name, _| !names.contains(name)) {
            info!(cluster, "no longer reading Applications");
            self.apps.retain_listed(&cluster, &HashSet::new());
        }
        for name in names {
            self.clusters.remotes.entry(name).or_insert_with_key(|name| {
                let blocker = unread(name, format!("Greenlight has not yet listed the Applications of cluster {name}"));
                Remote {
                    was_listed: false,
                    has_failed: false,
                    is_reset: false,
                    outage: Some(Outage { since: now, blocker }),
                }
            });
        }
        self.wake_all();
    }

    pub(super) fn fill_remote(&mut self, cluster: &str, ids: &HashSet<AppId>) {
        let Some(remote) = self.clusters.remotes.get_mut(cluster) else { return };
        *remote = Remote { was_listed: true, has_failed: false, is_reset: false, outage: None };
        info!(cluster, applications = ids.len(), "reading Applications");
        self.apps.retain_listed(cluster, ids);
        self.wake_all();
    }

    /// An outage keeps its first words, unless its `cause` is news: an error's text can differ on every attempt.
    pub(super) fn fail_remote(&mut self, cluster: &str, cause: &str, is_news: bool, now: Moment) {
        let Some(remote) =
            self.clusters.remotes.get_mut(cluster).filter(|remote| is_news || remote.is_reset || !remote.has_failed)
        else {
            return;
        };
        warn!(cluster, "cannot watch Applications: {cause}");
        let blocker = unread(cluster, format!("Greenlight cannot watch the Applications of cluster {cluster}"));
        let since = remote.outage.as_ref().map_or(now, |outage| outage.since);
        // The first error after a reset says more than the reset did.
        (remote.has_failed, remote.is_reset) = (true, is_news);
        remote.outage = Some(Outage { since, blocker: blocker.with_detail(cause) });
        self.wake_all();
    }

    /// Whether every cluster is known, and has been listed.
    pub(super) fn has_apps(&self) -> bool {
        self.app_lists().all(|kind| self.lists.has(kind, EVERYWHERE))
            && self.clusters.remotes.values().all(|remote| remote.was_listed)
    }

    /// Whether every cluster has been listed, or is known to fail.
    pub(super) fn has_tried_apps(&self) -> bool {
        // No cluster is watched before the kubeconfigs have been listed.
        let fails = |kind| self.lists.outage(&[kind, Kind::Secret]).is_some();
        self.app_lists().all(|kind| self.lists.has(kind, EVERYWHERE) || fails(kind))
            && self.clusters.remotes.values().all(|remote| remote.was_listed || remote.has_failed)
    }

    /// The longest-standing reason why some Applications may be missing or out of date.
    pub(super) fn app_outage(&self) -> Option<&Outage> {
        let remotes = self.clusters.remotes.values().filter_map(|remote| remote.outage.as_ref());
        self.app_lists().filter_map(|kind| self.lists.outage(&[kind])).chain(remotes).min_by_key(|outage| outage.since)
    }

    fn app_lists(&self) -> impl Iterator<Item = Kind> {
        let local = self.clusters.counts(LOCAL).then_some(Kind::Application);
        local.into_iter().chain(self.settings.awaits_clusters.then_some(Kind::Secret))
    }
}

fn unread(cluster: &str, message: String) -> Blocker {
    let remedy =
        format!("Check that cluster and the kubeconfig in Secret {cluster}, or delete the Secret to leave it out");
    Blocker::new(Reason::NoData, cluster, message, remedy)
}
