//! Whether what we hold of each kind is whole and current. Unseen is not absent.

use std::collections::{BTreeMap, BTreeSet};

use super::{key::Kind, outage::Outage};
use crate::model::{Blocker, Moment, Reason};

#[derive(Default)]
pub struct Lists {
    filled: BTreeSet<Kind>,
    failing: BTreeMap<Kind, Outage>,
}

impl Lists {
    pub fn fill(&mut self, kind: Kind) {
        self.filled.insert(kind);
        self.failing.remove(&kind);
    }

    /// They count as never listed.
    pub fn forget(&mut self, kinds: &[Kind]) {
        self.filled.retain(|kind| !kinds.contains(kind));
        self.failing.retain(|kind, _| !kinds.contains(kind));
    }

    /// Returns whether it worked until now.
    pub fn fail(&mut self, kind: Kind, detail: &str, now: Moment) -> bool {
        let remedy = "Check that the API server is up, that the kind's CRD is installed, and that Greenlight may list and watch it";
        let blocker = Blocker::new(
            Reason::NoData,
            format!("{kind:?}"),
            format!("Greenlight cannot watch {kind:?} objects"),
            remedy,
        );
        let worked = !self.failing.contains_key(&kind);
        self.failing.entry(kind).or_insert(Outage { since: now, blocker: blocker.with_detail(detail) });
        worked
    }

    pub fn has(&self, kinds: &[Kind]) -> bool {
        kinds.iter().all(|kind| self.filled.contains(kind))
    }

    /// The longest-standing failure among `kinds`.
    pub fn outage(&self, kinds: &[Kind]) -> Option<&Outage> {
        kinds.iter().filter_map(|kind| self.failing.get(kind)).min_by_key(|outage| outage.since)
    }
}
