//! Releases that travel from `dev` to `prod` while faults strike, for the fault journeys and the soak.
//!
//! Every rollout is held, and ends only when this lets it go. So what the apps did is known without asking the
//! controller, and [`Ordeal::verify`] compares the host's records with it.

mod fault;
mod front;
mod ledger;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use chrono::Utc;
use serde_json::json;
use tokio::{sync::watch, time::sleep};

pub use fault::Fault;

use crate::{
    Health, Options, Project, Setup, State, Testbed,
    gitea::Token,
    project::{HEALTH_KEY, NAME, branch},
    wait::within,
};
use front::Front;
use ledger::{Ledger, Release, Rollout};

const FIRST: &str = "dev";
const LAST: &str = "prod";
/// How long a rollout is Progressing. The host keeps time in seconds, and a green that came this early would show.
const ROLLOUT: Duration = Duration::from_secs(3);
/// A promotion may have to outlast a call that times out.
const LONG_PATIENCE: Duration = Duration::from_secs(360);
/// The push, then the landing and the end of the rollout in each environment.
const MILESTONES: usize = 5;
/// A fault strikes up to this long after a milestone, which is when the controller is at work.
const MAX_DELAY_MILLIS: u64 = 2_000;
/// A host that is killed loses the webhooks that it has not sent, and the default poll would take minutes.
const POLL_INTERVAL: &str = "10s";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Quality {
    Good,
    /// Its rollout ends Degraded in `dev`.
    Broken,
}

/// One project, on servers of its own.
pub struct Ordeal {
    pub project: Project,
    random: fastrand::Rng,
    seed: u64,
    token: Token,
    front: Option<Front>,
    ledger: Ledger,
}

impl Ordeal {
    pub async fn start(setup: Setup, seed: u64) -> Result<Ordeal> {
        let testbed = Testbed::private(Setup { own_gitea: true, ..setup }).await?;
        let configuration = json!({
            "apiVersion": "promoter.argoproj.io/v1alpha1",
            "kind": "ControllerConfiguration",
            "metadata": {"name": "promoter-controller-configuration"},
            "spec": {"changeTransferPolicy": {"workQueue": {"requeueDuration": POLL_INTERVAL}}},
        });
        testbed.cluster.objects.apply_object("default", configuration).await?;
        let project = Project::with(&testbed, "ordeal", Options::environments(&[FIRST, LAST])).await?;
        project.promote().await?;
        for environment in [FIRST, LAST] {
            project.wait_for_check(&project.tip(environment)?, &health_check(environment), State::Success).await?;
            project.hold(environment);
        }
        let (ledger, token) = (Ledger::open(&project)?, project.token.clone());
        Ok(Ordeal { project, random: fastrand::Rng::with_seed(seed), seed, token, front: None, ledger })
    }

    /// Restarts the controller behind a proxy to the API server, which [`Fault::ExpiredWatch`] needs.
    pub async fn proxy_the_api_server(&mut self) -> Result<()> {
        self.front = Some(Front::insert(&self.project.testbed.cluster)?);
        self.project.testbed.controller()?.restart().await
    }

    /// Pushes a release, strikes with each fault at a seeded point of its way, and waits until all has recovered.
    pub async fn release(&mut self, quality: Quality, faults: &[Fault]) -> Result<()> {
        let number = self.ledger.releases.len() + 1;
        match self.travel(number, quality, faults).await {
            Ok(()) => Ok(()),
            Err(error) => Err(self.explain(&format!("release {number} under {faults:?}"), &error).await),
        }
    }

    /// No false green, no unchecked merge, no duplicate pull request and nothing lost, in all releases so far.
    pub async fn verify(&self) -> Result<()> {
        match self.ledger.verify(&self.project).await {
            Ok(()) => Ok(()),
            Err(error) => Err(self.explain("the host's records", &error).await),
        }
    }

    async fn explain(&self, what: &str, error: &anyhow::Error) -> anyhow::Error {
        anyhow!("{what}, seed {}: {error:#}\n{}", self.seed, self.project.diagnosis().await)
    }

    async fn travel(&mut self, number: usize, quality: Quality, faults: &[Fault]) -> Result<()> {
        let suffix = if quality == Quality::Broken { "-broken" } else { "" };
        let image = format!("example.com/web:v{number}{suffix}");
        let mut points: Vec<_> =
            faults.iter().map(|_| (self.random.usize(..MILESTONES), self.random.u64(..MAX_DELAY_MILLIS))).collect();
        points.sort_unstable();

        let project = &self.project;
        let mut trap = faults.contains(&Fault::LostMergeReply).then(|| fault::MergeTrap::set(project)).transpose()?;
        project.release(&image).await?;
        let (progress, mut reached) = watch::channel(0);
        let strike = async {
            if let Some(trap) = trap.take() {
                trap.spring(project).await?;
            }
            for (fault, (milestone, delay)) in faults.iter().zip(points) {
                // A broken release ends before its later milestones, and then the fault strikes at once.
                drop(reached.wait_for(|&reached| reached >= milestone).await);
                sleep(Duration::from_millis(delay)).await;
                fault.strike(project, &mut self.token, self.front.as_ref()).await?;
            }
            anyhow::Ok(())
        };
        let (release, ()) = tokio::try_join!(follow(project, &image, quality, progress), strike)?;

        for rollout in &release.rollouts {
            let state = if rollout.health == Health::Healthy { State::Success } else { State::Failure };
            project.wait_for_check(&rollout.commit, &health_check(rollout.environment), state).await?;
        }
        project.wait_for_ready("PromotionStrategy", NAME, true).await?;
        self.ledger.releases.push(release);
        Ok(())
    }
}

/// Plays the release's rollouts. It reads refs from disk and retries the rest, so that it goes on through every fault.
async fn follow(project: &Project, image: &str, quality: Quality, progress: watch::Sender<usize>) -> Result<Release> {
    let (environments, health): (&[&'static str], _) = match quality {
        Quality::Good => (&[FIRST, LAST], Health::Healthy),
        Quality::Broken => (&[FIRST], Health::Degraded),
    };
    let mut rollouts = Vec::new();
    for &environment in environments {
        let landed = async || {
            let tip = project.tip(environment)?;
            let found = project.image_at(&tip).await?;
            ensure!(found == image, "{found}");
            Ok(tip)
        };
        let commit = within(LONG_PATIENCE, &format!("{image} to reach {environment}"), landed).await?;
        progress.send_modify(|reached| *reached += 1);
        sleep(ROLLOUT).await;
        let let_go = Utc::now().timestamp();
        project.let_go(environment);
        project.wait_for_health(environment, health).await.context("the rollout did not end")?;
        project.hold(environment);
        progress.send_modify(|reached| *reached += 1);
        rollouts.push(Rollout { environment, proposal: project.proposal(environment)?, commit, let_go, health });
    }
    Ok(Release { last_proposal: project.proposal(LAST)?, rollouts })
}

/// The name of an environment's health check.
pub fn health_check(environment: &str) -> String {
    format!("{HEALTH_KEY}/{}", branch(environment))
}
