//! The rows of the verdict table: each way in which an app can fall short of green.

use crate::model::{Phase, Reason};

/// In the table's order. The first that applies decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    Unreadable,
    Left,
    Contested,
    Deleting,
    ReconcileSkipped,
    NeverCompared,
    Stale,
    CannotCompare,
    SpecNotObserved,
    Behind,
    /// Behind, in an app that has no source at the strategy's URL.
    Foreign,
    Syncing,
    /// Argo CD is undoing drift, at the revision that it already compared.
    SelfHealing,
    SyncFailed,
    EarlierSyncFailed,
    IncompleteSync,
    HealthNotRefreshed,
    /// The health is older than a self-heal.
    HealNotRefreshed,
    /// The sync status is neither Synced nor OutOfSync, or there is an error condition.
    SyncUnknown,
    OutOfSync,
    ManualSync,
    Degraded,
    ResourceUnknown,
    ResourceLost,
    Suspended,
    Empty,
    Progressing,
    NotHealthy,
}

/// Faults, grouped by the field of `tolerate` that can excuse them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Inexcusable,
    Progressing,
    Degraded,
    Drift,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Inexcusable, Self::Progressing, Self::Degraded, Self::Drift];
}

impl Fault {
    pub fn phase(self) -> Phase {
        if matches!(self, Self::SyncFailed | Self::Degraded) { Phase::Failure } else { Phase::Pending }
    }

    pub fn class(self) -> Class {
        match self {
            Self::Progressing => Class::Progressing,
            Self::Degraded => Class::Degraded,
            Self::OutOfSync | Self::ManualSync | Self::SelfHealing | Self::HealNotRefreshed => Class::Drift,
            _ => Class::Inexcusable,
        }
    }

    /// Whether a rollout that goes well passes through it.
    pub fn is_routine(self) -> bool {
        matches!(
            self,
            Self::NeverCompared
                | Self::SpecNotObserved
                | Self::Behind
                | Self::Syncing
                | Self::SelfHealing
                | Self::HealthNotRefreshed
                | Self::HealNotRefreshed
                | Self::OutOfSync
                | Self::Progressing
        )
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::Unreadable => Reason::NoData,
            Self::Left => Reason::LeftEnvironment,
            Self::Contested => Reason::GateAmbiguous,
            Self::Deleting => Reason::Deleting,
            Self::ReconcileSkipped => Reason::ReconcileSkipped,
            Self::NeverCompared | Self::Stale => Reason::StatusStale,
            Self::CannotCompare => Reason::CannotCompare,
            Self::SpecNotObserved => Reason::SpecNotObserved,
            Self::Behind | Self::Foreign => Reason::RevisionBehind,
            Self::Syncing | Self::SelfHealing => Reason::Syncing,
            Self::SyncFailed => Reason::SyncFailed,
            Self::EarlierSyncFailed => Reason::EarlierSyncFailed,
            Self::IncompleteSync => Reason::IncompleteSync,
            Self::HealthNotRefreshed | Self::HealNotRefreshed => Reason::HealthNotRefreshed,
            Self::SyncUnknown | Self::OutOfSync => Reason::NotSynced,
            Self::ManualSync => Reason::ManualSync,
            Self::Degraded => Reason::Degraded,
            Self::ResourceUnknown | Self::ResourceLost => Reason::ResourceNotCompared,
            Self::Suspended => Reason::Suspended,
            Self::Empty => Reason::Empty,
            Self::Progressing | Self::NotHealthy => Reason::NotHealthy,
        }
    }
}
