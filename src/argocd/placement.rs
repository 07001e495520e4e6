//! Which environment each app belongs to, and the set-ups in which that question shows a gap in the gating.

use std::{cell::LazyCell, collections::BTreeMap, sync::Arc};

use super::{App, Gate, Memory, app::Source, fault::Fault};
use crate::model::{Blocker, Branch, Reason, Refs, RepoId, Selector, Sha, Tip, text};

/// One environment.
pub struct Target<'a> {
    pub name: &'a str,
    pub branch: &'a Branch,
    /// `environments[].applicationSelector`.
    pub selector: Option<&'a Selector>,
    /// Its `-next` and `-promote` branches.
    pub proposal_branches: &'a [Branch],
    /// The environment's commit, where the check goes. Nothing when the ref is missing or unreadable.
    pub commit: Option<Sha>,
    /// Whether a commit is that one, or a later one on the branch.
    pub is_current: &'a dyn Fn(Sha) -> bool,
}

/// All that a gate is judged on.
pub struct Scene<'a> {
    pub repo: &'a RepoId,
    pub refs: &'a Refs,
    /// In the strategy's order.
    pub targets: &'a [Target<'a>],
    /// The apps that the gate selects.
    pub apps: &'a [Arc<App>],
    /// Set while the list of apps is incomplete or stale.
    pub missing_data: Option<&'a Blocker>,
}

/// An environment with its ref looked up, and its apps.
pub(super) struct Environment<'a> {
    pub target: &'a Target<'a>,
    refs: &'a Refs,
    tip: Option<Tip>,
    /// By namespace and name.
    pub seats: Vec<Seat<'a>>,
}

/// An app in an environment.
pub(super) struct Seat<'a> {
    pub app: &'a Arc<App>,
    /// Those of its sources that track the environment.
    pub sources: Vec<&'a Source>,
    /// Whether it has a source at the strategy's URL.
    pub own: bool,
    /// Why it holds the check without properly belonging here.
    pub fault: Option<Fault>,
}

impl Environment<'_> {
    fn is_tracked_as(&self, spelling: &Branch) -> bool {
        match &self.tip {
            Some(tip) => self.refs.means(spelling, &tip.name),
            None => overlap(self.refs, spelling, self.target.branch),
        }
    }

    /// The commit, where `revision` is the id of the environment's annotated tag.
    pub fn peel(&self, revision: Sha) -> Sha {
        self.tip.as_ref().filter(|tip| tip.target.id == revision).map_or(revision, |tip| tip.target.commit)
    }

    pub fn is_current(&self, revision: Option<Sha>) -> bool {
        revision.is_some_and(|revision| (self.target.is_current)(self.peel(revision)))
    }

    /// The apps that track it.
    pub fn members(&self) -> impl Iterator<Item = &Arc<App>> {
        self.seats.iter().filter(|seat| !seat.sources.is_empty()).map(|seat| seat.app)
    }
}

/// Whether two spellings can mean one ref, which need not exist.
fn overlap(refs: &Refs, spelling: &Branch, branch: &Branch) -> bool {
    spelling == branch || branch.candidates().iter().any(|name| refs.means(spelling, name))
}

pub(super) struct Placement<'a> {
    pub environments: Vec<Environment<'a>>,
    /// Apps that are in no environment and have left none.
    pub unassigned: Vec<&'a App>,
}

impl<'a> Placement<'a> {
    pub fn of(scene: &Scene<'a>, memory: &Memory) -> Self {
        let environment = |target: &'a Target<'a>| Environment {
            target,
            refs: scene.refs,
            tip: scene.refs.resolve(target.branch),
            seats: Vec::new(),
        };
        let mut placement =
            Self { environments: scene.targets.iter().map(environment).collect(), unassigned: Vec::new() };
        let mut apps: Vec<_> = scene.apps.iter().collect();
        apps.sort_by_key(|&app| (&app.id.namespace, &app.id.name, &app.id.cluster));
        apps.into_iter().for_each(|app| placement.place(app, scene.repo, memory));
        placement
    }

    fn place(&mut self, app: &'a Arc<App>, repo: &RepoId, memory: &Memory) {
        let labels = LazyCell::new(|| app.labels.unpack());
        let own = app.reads(repo);
        let mut claims: Vec<_> = (self.environments.iter_mut())
            .filter(|environment| environment.target.selector.is_none_or(|selector| selector.matches(&labels)))
            .map(|environment| {
                let tracking = refs_of(app, repo).filter(|(_, spelling)| environment.is_tracked_as(spelling));
                (tracking.map(|(source, _)| source).collect::<Vec<_>>(), environment)
            })
            .collect();
        let was_in = |environment: &Environment| memory.has_seen(environment.target.name, &app.id);
        let fault = if claims.iter().any(|(sources, _)| !sources.is_empty()) {
            claims.retain(|(sources, _)| !sources.is_empty());
            (claims.len() > 1).then_some(Fault::Contested)
        } else if app.facts.sources.is_some() || claims.iter().any(|(_, environment)| was_in(environment)) {
            claims.retain(|(_, environment)| was_in(environment));
            Some(Fault::Left)
        } else {
            // Its spec cannot be read, so it may be in any of them.
            None
        };
        if claims.is_empty() {
            self.unassigned.push(app);
        }
        for (sources, environment) in claims {
            environment.seats.push(Seat { app, sources, own, fault });
        }
    }

    /// What is wrong with the set-up, one blocker per cause.
    pub fn problems(&self, gate: &Gate, scene: &Scene<'a>) -> Vec<Blocker> {
        let mut causes: BTreeMap<(Reason, String, String), Vec<&str>> = BTreeMap::new();
        let mut note = |app: &'a App, reason, cause: String, remedy: String| {
            let names = causes.entry((reason, cause, remedy)).or_default();
            if !names.contains(&app.id.name.as_str()) {
                names.push(&app.id.name);
            }
        };
        for environment in &self.environments {
            let Target { name, branch, proposal_branches, .. } = environment.target;
            let proposal =
                |spelling: &Branch| proposal_branches.iter().find(|ours| overlap(scene.refs, spelling, ours));
            let ours = format!("{branch}-promote");
            let next = proposal_branches.iter().find(|proposals| !proposals.short().starts_with(&ours));
            for app in scene.apps {
                if let Some(tracked) = refs_of(app, scene.repo).find_map(|(_, spelling)| proposal(spelling)) {
                    let cause = format!("Deploys proposals from {tracked} before any gate has passed them");
                    note(app, Reason::UngatedSetup, cause, format!("Make the Application track {branch}"));
                }
            }
            for seat in &environment.seats {
                if seat.fault == Some(Fault::Contested) {
                    let (cause, remedy) = Fault::Contested.words();
                    note(seat.app, Reason::GateAmbiguous, cause.into(), remedy.into());
                }
                let Some(hydrator) = seat.app.facts.hydrator.as_ref().filter(|_| seat.own && !seat.sources.is_empty())
                else {
                    continue;
                };
                let cause = match (hydrator.hydrate_to.as_ref().filter(|to| !environment.is_tracked_as(to)), next) {
                    (None, _) => format!("Argo CD hydrates straight into {name}, past every gate"),
                    (Some(to), Some(next)) if !overlap(scene.refs, to, next) => {
                        format!("Argo CD hydrates {name} to {to}, where Greenlight looks for no proposals")
                    }
                    _ => continue,
                };
                let next = next.map_or_else(|| format!("{branch}-next"), Branch::to_string);
                let remedy = format!("Set spec.sourceHydrator.hydrateTo.targetBranch to {next}");
                note(seat.app, Reason::UngatedSetup, cause, remedy);
            }
        }
        let about_apps = causes.into_iter().map(|((reason, cause, remedy), names)| {
            let names = text::list(names);
            Blocker::new(reason, &names, format!("{cause}: {names}"), remedy)
        });
        about_apps.chain(self.gate_problems(gate, scene)).collect()
    }

    fn gate_problems(&self, gate: &Gate, scene: &Scene) -> Vec<Blocker> {
        let names = || scene.targets.iter().map(|target| target.name);
        let mut problems = Vec::new();
        for unknown in gate.min_applications.keys().filter(|listed| !names().any(|name| name == *listed)) {
            let message = format!("spec.environments names {unknown}, which is no environment of the strategy");
            problems.push(Blocker::new(
                Reason::InvalidSpec,
                unknown,
                message,
                format!("Use one of {}", text::list(names())),
            ));
        }
        let needs_apps = names().any(|name| gate.minimum(name) > 0);
        if needs_apps && self.environments.iter().all(|environment| environment.seats.is_empty()) {
            let (message, remedy) = if scene.apps.is_empty() {
                ("spec.applicationSelector selects no Application", "Label the Applications, or correct the selector")
            } else {
                (
                    "None of the selected Applications belongs to an environment",
                    "Make their targetRevision an environment's branch, and match any selector that it has",
                )
            };
            problems.push(Blocker::new(Reason::NoApplications, &gate.name, message, remedy));
        }
        problems
    }
}

/// The refs that can put an app in an environment. Those of other repositories count only where it reads none of
/// `repo`: that may be a mirror or another name for the host, and leaving the app out could make a false green.
fn refs_of<'a>(app: &'a App, repo: &RepoId) -> impl Iterator<Item = (&'a Source, &'a Branch)> {
    let own = app.reads(repo);
    let sources = app.facts.sources().filter(move |source| !own || source.repo == *repo);
    sources.filter_map(|source| Some((source, source.tracks.as_ref()?)))
}
