//! The words of a verdict.
//!
//! Each new description costs a request to the host, so all the steps of a rollout that goes well share one. The
//! blockers say which step each app is at. Argo CD's own words go only into a blocker's detail.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{App, Target, fault::Fault, placement::Environment};
use crate::model::{Blocker, Check, Phase, Reason, Verdict, text};

const MAX_BLOCKERS: usize = 10;
const MAX_DESCRIPTION_CHARS: usize = 140;
const MAX_RESOURCE_CHARS: usize = 60;
const ROLLING_OUT: &str = "Waiting to roll out and stay healthy";

/// An app that holds the check.
pub(super) struct Finding<'a> {
    pub app: &'a App,
    pub fault: Fault,
    /// The resource that the fault is about.
    pub resource: Option<Box<str>>,
    /// Whether the app has a source at the strategy's URL. Another tenant's errors are not ours to copy.
    pub own: bool,
}

impl Finding<'_> {
    fn cause(&self) -> String {
        let (cause, _) = self.fault.words();
        match &self.resource {
            Some(resource) => format!("{} {cause}", text::cut(resource, MAX_RESOURCE_CHARS)),
            None => cause.into(),
        }
    }

    fn blocker(&self, name: &str) -> Blocker {
        use Fault::{CannotCompare, EarlierSyncFailed, SyncFailed, SyncUnknown, Unreadable};
        let blocker =
            Blocker::new(self.fault.reason(), name, format!("{}: {name}", self.cause()), self.fault.words().1);
        let explained = matches!(self.fault, Unreadable | CannotCompare | SyncFailed | EarlierSyncFailed | SyncUnknown);
        match self.app.facts.message.as_deref().filter(|_| explained && self.own) {
            Some(message) => blocker.with_detail(message),
            None => blocker,
        }
    }
}

impl Fault {
    /// The cause, to be followed by the apps' names, and the remedy.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        const WAIT: &str = "Wait for Argo CD";
        const LOOK: &str = "Look at the Application in Argo CD, and fix or revert the change";
        match self {
            Self::Unreadable => {
                ("Application cannot be read", "Correct the Application so that it fits Argo CD's schema")
            }
            Self::Left => (
                "No longer tracks this environment",
                "Point the Application back at the environment's branch, or deselect or delete it",
            ),
            Self::Contested => (
                "Belongs to more than one environment",
                "Give those environments an applicationSelector each, so that only one matches",
            ),
            Self::Deleting => ("Being deleted", "Wait until the Application is gone, or deselect it"),
            Self::ReconcileSkipped => {
                ("Argo CD is told not to reconcile", "Remove the annotation argocd.argoproj.io/skip-reconcile")
            }
            Self::NeverCompared => ("Not yet seen by Argo CD", "Wait, or check that Argo CD's controller is running"),
            Self::Stale => (
                "Argo CD's status is older than maxStatusAge",
                "Check that Argo CD's controller is running; if it does not poll, set maxStatusAge to 0s",
            ),
            Self::CannotCompare => ("Argo CD cannot render or compare the manifests", LOOK),
            Self::SpecNotObserved => ("Argo CD has not yet seen the edited spec", WAIT),
            Self::Behind => ("Not yet at this commit", "Wait for Argo CD, or refresh the Application"),
            Self::Foreign => (
                "Not at this commit, and has no source with this repository's URL",
                "Wait for the Application's repository to catch up, or deselect it if that is another repository",
            ),
            Self::Syncing => ("Syncing", "Wait for the sync and its hooks to finish"),
            Self::SelfHealing => ("Healing drift", WAIT),
            Self::SyncFailed => ("Sync failed", "Fix or revert the change, or sync again in Argo CD"),
            Self::EarlierSyncFailed => ("An earlier sync failed and none has succeeded since", "Sync again in Argo CD"),
            Self::IncompleteSync => {
                ("The last sync was partial, a dry run or from local files", "Run a full sync in Argo CD")
            }
            Self::HealthNotRefreshed | Self::HealNotRefreshed => ("Health is older than the last sync", WAIT),
            Self::SyncUnknown => ("Argo CD reports an error or an unknown sync status", LOOK),
            Self::OutOfSync => ("OutOfSync", "Wait for Argo CD to sync; if it does not, look at the diff there"),
            Self::ManualSync => ("Waiting for a manual sync", "Sync the Application in Argo CD"),
            Self::Degraded => ("Degraded", LOOK),
            Self::ResourceUnknown => {
                ("has sync status Unknown", "Check that the Application's project permits it and its kind is installed")
            }
            Self::ResourceLost => (
                "is not compared since its API group moved",
                "Correct the resource's tracking annotation, or delete the resource and sync",
            ),
            Self::Suspended => ("Suspended", "Resume the paused resource"),
            Self::Empty => {
                ("Renders no resources", "Correct the source's path, or set syncPolicy.automated.allowEmpty")
            }
            Self::Progressing => ("Progressing", "Wait for the rollout; if it does not end, look at its pods"),
            Self::NotHealthy => ("Health is Missing or Unknown", LOOK),
        }
    }
}

pub(super) fn healthy(apps: usize) -> Verdict {
    Verdict::success(&match apps {
        0 => "No Application is here, and none is required".into(),
        1 => "1 Application is synced and healthy".into(),
        _ => format!("All {apps} Applications are synced and healthy"),
    })
}

pub(super) fn no_commit(target: &Target) -> Blocker {
    let message = format!("The commit of {} is not known", target.name);
    Blocker::new(Reason::NoData, target.name, message, format!("Check that {} exists and can be read", target.branch))
}

pub(super) fn too_few(target: &Target, found: usize, wanted: usize) -> Blocker {
    let message = match found {
        0 => format!("No selected Application tracks {}", target.name),
        _ => format!("Only {found} of the {wanted} Applications that minApplications asks for are in {}", target.name),
    };
    let remedy = format!("Create or label Applications that track {}, or lower minApplications", target.branch);
    Blocker::new(Reason::NoApplications, target.name, message, remedy)
}

/// The verdict on an environment that is not green. With no findings and enough apps, it is settling.
pub(super) fn held(
    environment: &Environment,
    mut findings: Vec<Finding>,
    too_few: Option<Blocker>,
    awaited: impl Fn(&App) -> bool,
) -> Verdict {
    let apps = || environment.seats.iter().map(|seat| &**seat.app);
    let mut namesakes = BTreeMap::<&str, usize>::new();
    apps().for_each(|app| *namesakes.entry(&app.id.name).or_default() += 1);
    let name = |app: &App| match namesakes.get(app.id.name.as_str()) {
        Some(1) => app.id.name.clone(),
        _ => app.id.to_string(),
    };
    let mut rolling_out: Vec<_> = apps().filter(|app| awaited(app)).map(name).collect();
    if rolling_out.is_empty() {
        rolling_out = apps().map(name).collect();
    }

    findings.sort_by_key(|finding| (Reverse(finding.fault.phase()), finding.fault.is_routine(), finding.fault));
    let notable = findings.first().filter(|finding| !finding.fault.is_routine());
    let description = match (notable, &too_few) {
        (Some(worst), _) => {
            let alike =
                findings.iter().filter(|other| (other.fault, &other.resource) == (worst.fault, &worst.resource));
            sentence(&worst.cause(), &alike.map(|finding| name(finding.app)).collect::<Vec<_>>())
        }
        (None, Some(too_few)) => too_few.message.clone(),
        (None, None) => sentence(ROLLING_OUT, &rolling_out),
    };

    let mut blockers: Vec<_> =
        findings.iter().take(MAX_BLOCKERS).map(|finding| finding.blocker(&name(finding.app))).collect();
    if let Some(too_few) = too_few {
        blockers.insert(if notable.is_some() { blockers.len() } else { 0 }, too_few);
    }
    if blockers.is_empty() {
        blockers.push(Blocker::new(
            Reason::Settling,
            environment.target.name,
            &description,
            "Wait for settleTime to pass",
        ));
    }
    let phase = notable.map_or(Phase::Pending, |worst| worst.fault.phase());
    Verdict { check: Check::new(phase, &description, None), blockers, resumed: false }
}

/// `cause: a, b and 3 more`, with as many names as fit.
fn sentence(cause: &str, names: &[String]) -> String {
    let with = |count: usize| {
        let listed = names.iter().take(count).map(String::as_str).collect::<Vec<_>>().join(", ");
        match names.len().saturating_sub(count) {
            0 => format!("{cause}: {listed}"),
            rest => format!("{cause}: {listed} and {rest} more"),
        }
    };
    // A name and its comma take three characters at least.
    let counts = (1..=names.len().min(MAX_DESCRIPTION_CHARS / 3)).rev();
    let fitting = counts.map(with).find(|sentence| sentence.chars().count() <= MAX_DESCRIPTION_CHARS);
    fitting.unwrap_or_else(|| if names.is_empty() { "Waiting for settleTime to pass".into() } else { with(1) })
}
