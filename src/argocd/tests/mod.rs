//! Stories told to the index and the judge together, as the controller drives them.

mod index;
mod placement;
mod resources;
mod rows;
mod settling;
mod tolerate;
mod traces;

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{
    fixture::{self, AppFixture, RECONCILED_AT},
    *,
};
use crate::{
    api::ArgoCDCommitStatus,
    model::{Blocker, Branch, Moment, Now, Phase, Reason, RefTarget, Refs, RepoId, Selector, Sha, Verdict},
};

const URL: &str = "https://git.example.com/acme/shop.git";
const OLD: Sha = Sha::Sha1([1; 20]);
const HEAD: Sha = Sha::Sha1([2; 20]);
const NEXT: Sha = Sha::Sha1([3; 20]);

/// A healthy app at the head of `dev`.
fn app(name: &str) -> AppFixture {
    fixture::app(name, URL, "dev", HEAD)
}

fn web() -> AppFixture {
    app("web")
}

fn selector(labels: Value) -> Selector {
    Selector::parse(&serde_json::from_value(json!({"matchLabels": labels})).unwrap()).unwrap()
}

fn parse_gate(fields: Value) -> Result<Gate, Blocker> {
    let mut spec = json!({"promotionStrategyRef": {"name": "shop"}, "applicationSelector": {}});
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let object = ArgoCDCommitStatus::new("health", serde_json::from_value(spec).unwrap());
    Gate::parse(&object)
}

struct Env {
    name: String,
    branch: Branch,
    selector: Option<Selector>,
    proposals: [Branch; 2],
    commit: Option<Sha>,
    /// Commits after `commit` that change nothing for it.
    later: Vec<Sha>,
}

struct World {
    gate: Gate,
    repo: RepoId,
    refs: Refs,
    envs: Vec<Env>,
    apps: Apps<()>,
    memory: Memory,
    missing_data: Option<Blocker>,
    now: Now,
}

impl World {
    /// One environment, `dev`, at `HEAD`, and a gate with these fields that selects every app.
    fn new(fields: Value) -> Self {
        let gate = parse_gate(fields).unwrap();
        let mut apps = Apps::default();
        apps.set_gate((), gate.selector.clone(), gate.max_status_age);
        let now = Now { moment: Moment::default(), date: RECONCILED_AT.parse().unwrap() };
        let (repo, refs, memory) = (RepoId::of(URL), Refs::default(), Memory::restore(None));
        Self { gate, repo, refs, envs: Vec::new(), apps, memory, missing_data: None, now }.env("dev", "dev")
    }

    fn with(apps: impl IntoIterator<Item = AppFixture>) -> Self {
        let mut world = Self::new(json!({}));
        apps.into_iter().for_each(|app| _ = world.put(app));
        world
    }

    /// `web` has earned a green under a gate with these fields.
    fn green(fields: Value) -> Self {
        let mut world = Self::new(fields);
        world.put(web());
        assert_eq!(world.settle().check.phase, Phase::Success);
        world
    }

    fn env(mut self, name: &str, branch: &str) -> Self {
        let proposals = ["next", "promote"].map(|suffix| Branch::parse(&format!("{branch}-{suffix}")).unwrap());
        let branch = Branch::parse(branch).unwrap();
        self.envs.push(Env { name: name.into(), branch, selector: None, proposals, commit: None, later: Vec::new() });
        self.push(self.envs.len() - 1, HEAD);
        self
    }

    fn push(&mut self, env: usize, commit: Sha) {
        self.envs[env].commit = Some(commit);
        self.refs.targets.insert(self.envs[env].branch.candidates().remove(0), RefTarget { id: commit, commit });
    }

    /// Returns whether the gate is woken.
    fn put(&mut self, app: AppFixture) -> bool {
        !self.apps.upsert(app.reduce(), self.now).is_empty()
    }

    fn delete(&mut self, app: AppFixture) {
        self.apps.remove(app.reduce().id());
    }

    fn wait(&mut self, seconds: u64) -> &mut Self {
        let wait = Duration::from_secs(seconds);
        self.now = Now { moment: self.now.moment + wait, date: self.now.date + wait };
        self
    }

    /// Only the stored status and the apps as they are now survive.
    fn restart(&mut self, apps: impl IntoIterator<Item = AppFixture>) {
        let status = serde_json::to_string(&self.judge().status).unwrap();
        self.memory = Memory::restore(Some(&serde_json::from_str(&status).unwrap()));
        (self.apps, self.now.moment) = (Apps::default(), Moment::default());
        self.apps.set_gate((), self.gate.selector.clone(), self.gate.max_status_age);
        apps.into_iter().for_each(|app| _ = self.put(app));
    }

    fn judge(&mut self) -> Judgement {
        let current = self.envs.iter().map(|env| move |sha| env.commit == Some(sha) || env.later.contains(&sha));
        let current: Vec<_> = current.collect();
        let targets = self.envs.iter().zip(&current).map(|(env, is_current)| Target {
            name: &env.name,
            branch: &env.branch,
            selector: env.selector.as_ref(),
            proposal_branches: &env.proposals,
            commit: env.commit,
            is_current,
        });
        let scene = Scene {
            repo: &self.repo,
            refs: &self.refs,
            targets: &targets.collect::<Vec<_>>(),
            apps: &self.apps.selected(&()),
            missing_data: self.missing_data.as_ref(),
        };
        let judgement = judge(&self.gate, &scene, &mut self.memory, self.now);
        for verdict in &judgement.verdicts {
            assert_eq!(verdict.blockers.is_empty(), verdict.check.phase == Phase::Success);
        }
        judgement
    }

    /// The first environment's.
    fn verdict(&mut self) -> Verdict {
        self.judge().verdicts.remove(0)
    }

    /// Why the first environment is not green.
    fn reason(&mut self) -> Option<Reason> {
        self.verdict().blockers.first().map(|blocker| blocker.reason)
    }

    /// The first environment's verdict once the default settle time has run.
    fn settle(&mut self) -> Verdict {
        self.judge();
        self.wait(5).verdict()
    }

    fn phases(&mut self) -> Vec<Phase> {
        self.settle();
        self.judge().verdicts.iter().map(|verdict| verdict.check.phase).collect()
    }
}

/// The date this many seconds after the world began.
fn at(seconds: i64) -> DateTime<Utc> {
    RECONCILED_AT.parse::<DateTime<Utc>>().unwrap() + chrono::Duration::seconds(seconds)
}

/// `web` after an operation that ended as the world began.
fn synced(phase: &str, request: Value) -> AppFixture {
    web().set("status.operationState", json!({"phase": phase, "finishedAt": at(0), "operation": {"sync": request}}))
}
