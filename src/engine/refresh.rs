//! `refreshOnMerge`: asks Argo CD to look at an environment's apps when its commit moves.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::key::Key;
use crate::{
    argocd::AppId,
    model::{Blocker, Moment, Reason, Timers, text},
};

const MAX_IN_FLIGHT: usize = 8;
/// A refusal is tried again, so that the condition clears once the right is given.
const RETRY_GAP: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refresh {
    pub gate: Key,
    pub app: AppId,
}

#[derive(Default)]
pub struct Refreshes {
    due: BTreeSet<Refresh>,
    in_flight: usize,
    /// With the API server's words.
    failed: BTreeMap<Refresh, String>,
    retries: Timers<Refresh>,
}

impl Refreshes {
    pub fn want(&mut self, refresh: Refresh) {
        self.due.insert(refresh);
    }

    /// Those that are no longer wanted are forgotten.
    pub fn next(&mut self, is_wanted: impl Fn(&Refresh) -> bool, now: Moment) -> Vec<Refresh> {
        self.due.extend(self.retries.take_due(now));
        let mut refreshes = Vec::new();
        while self.in_flight < MAX_IN_FLIGHT
            && let Some(refresh) = self.due.pop_first()
        {
            if is_wanted(&refresh) {
                self.in_flight += 1;
                refreshes.push(refresh);
            } else {
                self.failed.remove(&refresh);
            }
        }
        refreshes
    }

    /// Returns whether the gate's condition changes.
    pub fn finish(&mut self, refresh: Refresh, outcome: Result<(), String>, now: Moment) -> bool {
        self.in_flight -= 1;
        self.retries.set(refresh.clone(), outcome.is_err().then_some(now + RETRY_GAP));
        let had_failed = self.failed.contains_key(&refresh);
        match outcome {
            Ok(()) => self.failed.remove(&refresh).is_some(),
            Err(why) => {
                self.failed.entry(refresh).or_insert(why);
                !had_failed
            }
        }
    }

    pub fn problem(&self, gate: &Key) -> Option<Blocker> {
        let failed = || self.failed.iter().filter(|(refresh, _)| refresh.gate == *gate);
        let (_, why) = failed().next()?;
        let apps = text::list(failed().map(|(refresh, _)| &refresh.app));
        let message = format!("Greenlight cannot ask Argo CD to refresh {apps}");
        let remedy = "Let its ServiceAccount patch Applications, or turn refreshOnMerge off";
        Some(Blocker::new(Reason::InvalidSpec, apps, message, remedy).with_detail(why))
    }

    pub fn wake_at(&self) -> Option<Moment> {
        self.retries.next()
    }
}
