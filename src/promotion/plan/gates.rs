//! Which keys an environment must pass, and what answers each.

use super::{Seat, Snapshot};
use crate::{
    api::GateStatus,
    gate::{self, ORDER_KEY, Question, Report},
    model::{Blocker, Check, Footing, Phase, Reason, Sha, Verdict, WantedCheck, Wants},
    promotion::{Environment, Pipeline, Survey},
};

#[derive(Clone, Debug, Default)]
pub struct Gates {
    pub active: Vec<Answer>,
    pub proposed: Vec<Answer>,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub key: String,
    pub verdict: Verdict,
    /// The success that the status showed before a restart, while the gate only waits to settle again.
    pub earlier_success: Option<GateStatus>,
}

impl Answer {
    pub fn passes(&self) -> bool {
        self.verdict.check.phase == Phase::Success
    }

    pub fn shown(&self) -> GateStatus {
        self.earlier_success.clone().unwrap_or_else(|| shown(&self.key, &self.verdict.check))
    }
}

pub fn shown(key: &str, check: &Check) -> GateStatus {
    let (phase, url) = (check.phase.as_str().into(), check.url.clone().unwrap_or_default());
    GateStatus { key: key.into(), phase, url, description: check.description.clone() }
}

impl Gates {
    pub fn judge(seen: &Snapshot, index: usize, implied_keys: &[String]) -> Self {
        let env = &seen.pipeline.environments[index];
        let Ok(surveyed) = &seen.survey.environments[index] else { return Self::default() };
        let active = env.active_keys.iter().chain(implied_keys).map(|key| {
            let verdict = built_in(seen, index, key).unwrap_or_else(|| match implied_keys.contains(key) {
                true => vanished(key),
                false => reported(seen, env, key, surveyed.commit()),
            });
            let before = seen.previous_of(env).map(|before| &before.active);
            let before =
                before.filter(|before| verdict.resumed && before.hydrated.sha == surveyed.commit().to_string());
            let mut earlier = before.into_iter().flat_map(|before| &before.commit_statuses);
            let earlier_success =
                earlier.find(|gate| gate.key == *key && gate.phase == Phase::Success.as_str()).cloned();
            Answer { key: key.clone(), verdict, earlier_success }
        });
        let proposal = surveyed.proposal().filter(|_| seen.pipeline.takes_proposals(index));
        let proposed = proposal.into_iter().flat_map(|proposal| {
            env.proposed_keys.iter().map(|key| {
                let verdict = match is_built_in(seen, key) {
                    true => Verdict::pending(misplaced(key)),
                    false => reported(seen, env, key, proposal.commit),
                };
                Answer { key: key.clone(), verdict, earlier_success: None }
            })
        });
        Self { active: active.collect(), proposed: proposed.collect() }
    }

    pub fn active_blockers(&self) -> impl Iterator<Item = Blocker> {
        blockers(&self.active)
    }

    pub fn proposed_blockers(&self) -> impl Iterator<Item = Blocker> {
        blockers(&self.proposed)
    }
}

/// Wants each built-in gate's check on the environment's commit, required there or not.
pub fn post(seat: Seat, wants: &mut Wants) {
    for gate in seat.seen.built_in {
        let Some(verdict) = gate.verdicts.get(seat.index) else { continue };
        let footing = if verdict.resumed { Footing::Resumed } else { Footing::Firm };
        let wanted = WantedCheck { check: verdict.check.clone(), footing };
        wants.check(seat.surveyed.commit(), &seat.env.check_name(&gate.key), wanted);
    }
}

fn blockers(answers: &[Answer]) -> impl Iterator<Item = Blocker> {
    answers.iter().filter(|answer| answer.earlier_success.is_none()).flat_map(|answer| answer.verdict.blockers.clone())
}

/// Keys of built-in gates that the strategy lists nowhere. Forgetting to list one must not turn it off, and nor
/// must deleting the gate, so they stay until the spec is edited.
pub fn implied_keys(seen: &Snapshot) -> Vec<String> {
    let is_listed = |key: &&String| {
        seen.pipeline.environments.iter().any(|env| env.active_keys.contains(key) || env.proposed_keys.contains(key))
    };
    let known = seen.built_in.iter().map(|gate| &gate.key).chain(&seen.previous.implied_keys);
    let mut keys: Vec<_> = known.filter(|key| !is_listed(key)).cloned().collect();
    keys.sort();
    keys.dedup();
    keys
}

pub fn misplaced_keys<'a>(seen: &'a Snapshot) -> impl Iterator<Item = Blocker> + 'a {
    let keys = seen.pipeline.environments.iter().flat_map(|env| &env.proposed_keys);
    keys.filter(|key| is_built_in(seen, key)).map(|key| misplaced(key))
}

/// Everything that a strategy asks about commits.
pub fn questions<'a>(pipeline: &'a Pipeline, survey: &'a Survey) -> impl Iterator<Item = Question<'a>> {
    let surveyed = pipeline.environments.iter().zip(&survey.environments);
    surveyed.filter_map(|(env, surveyed)| Some((env, surveyed.as_ref().ok()?))).flat_map(move |(env, surveyed)| {
        let proposed = surveyed.proposal().map(|proposal| (&env.proposed_keys, proposal.commit));
        [(&env.active_keys, surveyed.commit())].into_iter().chain(proposed).flat_map(move |(keys, sha)| {
            keys.iter().map(move |key| Question { key, sha, strategy: &pipeline.name, environment: &env.name })
        })
    })
}

/// The CommitStatuses on a commit that this strategy listens to.
pub fn reports<'a>(seen: &'a Snapshot, sha: Sha) -> impl Iterator<Item = &'a Report> {
    let is_reserved =
        |report: &Report| report.has_key(ORDER_KEY) || seen.built_in.iter().any(|gate| report.has_key(&gate.key));
    let on_commit = seen.reports.iter().map(AsRef::as_ref).filter(move |report: &&Report| report.sha == sha);
    on_commit.filter(move |report| seen.pipeline.trusts(&report.namespace) && !is_reserved(report))
}

fn reported(seen: &Snapshot, env: &Environment, key: &str, sha: Sha) -> Verdict {
    let is_contested = |report: &Report| {
        let mut others = questions(seen.pipeline, seen.survey).filter(|other| other.environment != env.name);
        others.any(|other| other.fits(report)) || (seen.fits_another_strategy)(report)
    };
    Question { key, sha, strategy: &seen.pipeline.name, environment: &env.name }
        .answer(reports(seen, sha), is_contested)
}

fn is_built_in(seen: &Snapshot, key: &str) -> bool {
    seen.built_in.iter().any(|gate| gate.key == key)
}

fn built_in(seen: &Snapshot, index: usize, key: &str) -> Option<Verdict> {
    gate::worst(
        seen.built_in.iter().filter(|gate| gate.key == key).filter_map(|gate| gate.verdicts.get(index).cloned()),
    )
}

fn vanished(key: &str) -> Verdict {
    let message = format!("The gate that reported {key} is gone");
    Verdict::pending(Blocker::new(
        Reason::GateNotReported,
        key,
        message,
        "Restore it, or edit the PromotionStrategy to go on without it",
    ))
}

fn misplaced(key: &str) -> Blocker {
    let message = format!("{key} reports on what is live, so it never answers for a proposal");
    Blocker::new(Reason::InvalidSpec, key, message, "Move the key from proposedCommitStatuses to activeCommitStatuses")
}
