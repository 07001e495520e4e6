//! Runs a strategy's ArgoCDCommitStatus gates, and keeps their statuses.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Engine, Hosts, Status,
    key::{Key, Kind},
    refresh::Refresh,
};
use crate::{
    api::ArgoCDCommitStatus,
    argocd::{self, App, Gate, Memory, Scene, Target},
    gate::BuiltIn,
    model::{Blocker, Moment, Now, Reason, Sha, Verdict},
    promotion::{Ground, Survey},
};

pub struct Running {
    key: String,
    gate: Result<Gate, Blocker>,
    /// Read from the status when it is next needed.
    memory: Option<Memory>,
    /// Each environment's commit when it was last judged, for `refreshOnMerge`.
    commits: BTreeMap<String, Sha>,
}

impl Running {
    pub fn refreshes(&self) -> bool {
        self.gate.as_ref().is_ok_and(|gate| gate.refresh_on_merge)
    }
}

/// What a strategy's gates say together.
#[derive(Default)]
pub struct Judged {
    pub built_in: Vec<BuiltIn>,
    pub apps: Vec<Vec<Arc<App>>>,
    pub problems: Vec<Blocker>,
    pub unseen: Vec<Sha>,
    pub wake_at: Option<Moment>,
}

impl<H: Hosts> Engine<H> {
    pub(super) fn pass_gate(&mut self, key: &Key, object: &ArgoCDCommitStatus, now: Now) {
        let strategy = key.beside(Kind::PromotionStrategy, &object.spec.promotion_strategy_ref.name);
        let gate = self.select_apps(key, object);
        let left = self.reads.set(key, [strategy.clone()]);
        let earlier = self.gates.remove(key).filter(|_| left.is_empty() && gate.is_ok());
        let (memory, commits) = earlier.map(|earlier| (earlier.memory, earlier.commits)).unwrap_or_default();
        self.gates.insert(key.clone(), Running { key: object.spec.key.clone(), gate, memory, commits });
        if !self.objects.contains_key(&strategy) {
            self.halt_gate(key, &self.missing(&strategy), now);
        }
        self.dirty.extend(left.into_iter().chain([strategy]));
    }

    pub(super) fn select_apps(&mut self, key: &Key, object: &ArgoCDCommitStatus) -> Result<Gate, Blocker> {
        let gate = Gate::parse(object);
        match &gate {
            Ok(gate) => self.apps.set_gate(key.clone(), gate.selector.clone(), gate.max_status_age),
            Err(_) => self.apps.remove_gate(key),
        }
        gate
    }

    pub(super) fn forget_gate(&mut self, key: &Key) {
        self.gates.remove(key);
        self.apps.remove_gate(key);
        self.dirty.extend(self.reads.things(key).cloned());
    }

    pub(super) fn gates_of(&self, strategy: &Key) -> Vec<Key> {
        self.reads.objects(strategy).filter(|reader| reader.kind == Kind::ArgoCDCommitStatus).cloned().collect()
    }

    /// The gate cannot be run. Its status keeps what it remembers, and its timers start again.
    pub(super) fn halt_gate(&mut self, key: &Key, why: &Blocker, now: Now) {
        let Some((running, status)) = self.gates.get_mut(key).zip(self.statuses.get(key).cloned()) else { return };
        running.memory = None;
        let problems: Vec<_> = running.gate.as_ref().err().into_iter().chain([why]).cloned().collect();
        self.set_status(key, status, &problems, now);
    }

    pub(super) fn judge_gates(
        &mut self,
        strategy: &Key,
        ground: Ground,
        survey: &Survey,
        missing_data: Option<&Blocker>,
        now: Now,
    ) -> Judged {
        let environments = || ground.pipeline.environments.iter().zip(&survey.environments);
        let tests: Vec<_> = environments()
            .map(|(_, env)| move |sha| env.as_ref().is_ok_and(|env| env.is_current(ground.git, sha)))
            .collect();
        let targets = environments().zip(&tests).map(|((env, surveyed), is_current)| Target {
            name: &env.name,
            branch: &env.branch,
            selector: env.selector.as_ref(),
            proposal_branches: &env.heads,
            commit: surveyed.as_ref().ok().map(|surveyed| surveyed.commit()),
            is_current,
        });
        let (targets, repo): (Vec<_>, _) = (targets.collect(), ground.repo.id());
        let mut judged = Judged { apps: vec![Vec::new(); targets.len()], ..Judged::default() };
        for key in self.gates_of(strategy) {
            let Some(running) = self.gates.get_mut(&key) else { continue };
            let gate_key = running.key.clone();
            let gate = match &running.gate {
                Ok(gate) => gate,
                Err(fault) => {
                    let fault = fault.clone();
                    judged.built_in.push(BuiltIn {
                        key: gate_key,
                        verdicts: vec![Verdict::pending(fault.clone()); targets.len()],
                    });
                    self.halt_gate(&key, &fault, now);
                    continue;
                }
            };
            let memory = running.memory.get_or_insert_with(|| match self.statuses.get(&key) {
                Some(Status::ArgoCDCommitStatus(status)) => Memory::restore(Some(status)),
                _ => Memory::restore(None),
            });
            let apps = self.apps.selected(&key);
            let mut judgement = argocd::judge(
                gate,
                &Scene { repo: &repo, refs: ground.refs, targets: &targets, apps: &apps, missing_data },
                memory,
                now,
            );
            if gate.refresh_on_merge {
                for (target, members) in targets.iter().zip(&judgement.members) {
                    let Some(commit) = target.commit else { continue };
                    if running.commits.insert(target.name.into(), commit).is_some_and(|before| before != commit) {
                        for app in members {
                            self.refreshes.want(Refresh { gate: key.clone(), app: app.id().clone() });
                        }
                    }
                }
                judgement.problems.extend(self.refreshes.problem(&key));
            }
            judged.built_in.push(BuiltIn { key: gate_key, verdicts: judgement.verdicts });
            judged.apps.iter_mut().zip(judgement.members).for_each(|(all, members)| all.extend(members));
            judged
                .problems
                .extend(judgement.problems.iter().filter(|problem| problem.reason == Reason::UngatedSetup).cloned());
            judged.unseen.extend(judgement.unseen);
            judged.wake_at = judged.wake_at.into_iter().chain(judgement.wake_at).min();
            judgement.problems.extend(survey.environments.iter().filter_map(|env| env.as_ref().err()).cloned());
            self.set_status(&key, Status::ArgoCDCommitStatus(judgement.status.into()), &judgement.problems, now);
        }
        judged
    }
}
