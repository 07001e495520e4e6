//! What the apps did, and the check of the host's records against it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::{FIRST, LAST, health_check};
use crate::{Health, Project, State, project::branch};

const ORDER_CHECK: &str = "promoter-previous-environment";

pub(super) struct Ledger {
    /// Each environment's tip before the first release.
    origins: BTreeMap<&'static str, String>,
    pub(super) releases: Vec<Release>,
}

#[derive(Debug)]
pub(super) struct Release {
    /// What was proposed to the last environment, whether or not it got there.
    pub(super) last_proposal: String,
    /// In the order of the environments.
    pub(super) rollouts: Vec<Rollout>,
}

#[derive(Debug)]
pub(super) struct Rollout {
    pub(super) environment: &'static str,
    pub(super) proposal: String,
    pub(super) commit: String,
    /// The app was Progressing at least until this second of Unix time.
    pub(super) let_go: i64,
    /// How it ended.
    pub(super) health: Health,
}

impl Rollout {
    fn had_passed_by(&self, second: i64) -> bool {
        self.health == Health::Healthy && second >= self.let_go
    }
}

#[derive(Debug, Deserialize)]
struct Posting {
    context: String,
    status: State,
    created_at: DateTime<Utc>,
}

impl Ledger {
    pub(super) fn open(project: &Project) -> Result<Ledger> {
        Ok(Ledger { origins: [(FIRST, project.tip(FIRST)?), (LAST, project.tip(LAST)?)].into(), releases: Vec::new() })
    }

    pub(super) async fn verify(&self, project: &Project) -> Result<()> {
        for release in &self.releases {
            release.verify(project).await?;
        }
        for (&environment, origin) in &self.origins {
            let rollouts = self.releases.iter().flat_map(|release| &release.rollouts);
            let expected: Vec<_> =
                rollouts.filter(|rollout| rollout.environment == environment).map(|rollout| &*rollout.commit).collect();
            let range = format!("{origin}..{}", project.tip(environment)?);
            let found = project.repository.git.inspect(&["rev-list", "--first-parent", "--reverse", &range]).await?;
            let is_exact = found.lines().eq(expected.iter().copied());
            ensure!(is_exact, "{environment} should have one commit per release, {expected:?}, and has:\n{found}");

            // A broken release leaves its pull request into the last environment open, for the next to use.
            let is_held = |release: &Release| release.rollouts.iter().all(|rollout| rollout.environment != environment);
            let open = usize::from(self.releases.last().is_some_and(is_held));
            let read = async || {
                let pulls = project.repository.pulls_into(&branch(environment)).await?;
                Ok((pulls.len(), pulls.iter().filter(|pull| pull.is_open()).count()))
            };
            let what = format!("{open} open pull requests into {environment}");
            let (total, _) = project.until(&what, read, |&(_, found)| found == open).await?;
            let wanted = expected.len() + open;
            ensure!(total == wanted, "{environment} needed {wanted} pull requests, and has had {total}");
        }
        Ok(())
    }
}

impl Release {
    async fn verify(&self, project: &Project) -> Result<()> {
        let (git, first) = (&project.repository.git, self.rollouts.first().context("it never landed")?);
        verify_greens(project, &self.last_proposal, ORDER_CHECK, first).await?;
        for rollout in &self.rollouts {
            let Rollout { environment, proposal, commit, .. } = rollout;
            verify_greens(project, commit, &health_check(environment), rollout).await?;
            let changes = git.inspect(&["diff-tree", "-r", proposal, commit]).await?;
            ensure!(changes.is_empty(), "{commit} in {environment} differs from its proposal:\n{changes}");
            let merged = git.inspect(&["log", "-1", "--format=%ct", commit]).await?.trim().parse()?;
            let is_in_order = *environment == FIRST || first.had_passed_by(merged);
            ensure!(is_in_order, "an unchecked merge: {commit} entered {environment} at {merged}, given {first:?}");
        }
        Ok(())
    }
}

/// Every success that the check has ever shown on the commit came after `proof` had passed.
async fn verify_greens(project: &Project, commit: &str, check: &str, proof: &Rollout) -> Result<()> {
    let history: Vec<Posting> = project.repository.api.list(&format!("/commits/{commit}/statuses")).await?;
    for green in history.iter().filter(|posting| posting.context == check && posting.status == State::Success) {
        ensure!(
            proof.had_passed_by(green.created_at.timestamp()),
            "a false green on {commit}: {green:?}, given {proof:?}"
        );
    }
    Ok(())
}
