//! Replays what a real Argo CD wrote; see `tests/traces`.

use std::{fs, path::Path};

use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
struct Line {
    at: DateTime<Utc>,
    application: Option<Application>,
    pushed: Option<String>,
    head: Option<Sha>,
    expect: Option<Phase>,
    because: Option<String>,
}

/// Runs a pass only when the index or a timer asks for one, as the controller does.
struct Replay {
    world: World,
    last: Judgement,
    /// The distinct checks of each environment's commit, in order.
    posted: Vec<Vec<crate::model::Check>>,
    greens: usize,
}

impl Replay {
    fn pass(&mut self) {
        self.last = self.world.judge();
        for (posted, verdict) in self.posted.iter_mut().zip(&self.last.verdicts) {
            if posted.last() != Some(&verdict.check) {
                self.greens += usize::from(verdict.check.phase == Phase::Success);
                posted.push(verdict.check.clone());
            }
        }
    }

    fn advance(&mut self, start: DateTime<Utc>, date: DateTime<Utc>) {
        let moment = Moment((date - start).to_std().unwrap());
        while let Some(due) = self.last.wake_at.filter(|&due| due <= moment) {
            self.world.now = Now { moment: due, date: start + due.0 };
            self.pass();
        }
        self.world.now = Now { moment, date };
    }
}

fn replay(story: &str, refs: &[&str], gate: Value) -> Replay {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/traces/{story}.jsonl")));
    let lines: Vec<Line> = text.unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut world =
        World { envs: Vec::new(), repo: RepoId::of(&format!("https://localhost/acme/{story}")), ..World::new(gate) };
    for name in refs {
        world = world.env(Branch::parse(name).unwrap().short(), name);
    }
    let tolerant = world.gate.tolerance != gate::Tolerance::default();
    let mut replay = Replay { world, last: Judgement::default(), posted: vec![Vec::new(); refs.len()], greens: 0 };
    let (start, mut just_pushed) = (lines[0].at, false);
    for line in lines {
        replay.advance(start, line.at);
        if let Some(application) = line.application
            && !replay.world.apps.upsert(application.into_app(""), replay.world.now).is_empty()
        {
            replay.pass();
        }
        if let Some(env) = replay.world.envs.iter().position(|env| Some(&env.name) == line.pushed.as_ref()) {
            replay.world.push(env, line.head.unwrap());
            replay.posted[env].clear();
            replay.pass();
            just_pushed = true;
        }
        // The labels assume that nothing is tolerated, which makes no difference to a commit's first green.
        if let Some(expected) = line.expect.filter(|_| just_pushed || !tolerant) {
            assert_eq!(replay.last.verdicts[0].check.phase, expected, "{story}: {:?}", line.because);
            let was_green = replay.posted[0].iter().any(|check| check.phase == Phase::Success);
            assert!(!(just_pushed && was_green) || expected == Phase::Success, "{story}: {:?}", line.because);
            just_pushed &= expected != Phase::Success;
        }
    }
    let end = replay.world.now.date + Duration::from_secs(5);
    replay.advance(start, end);
    replay
}

#[test]
fn every_trace_gives_the_states_that_it_expects_with_or_without_tolerance() {
    let tolerant = json!({"tolerate": {"progressing": "1h", "degraded": "1h", "outOfSync": true}});
    for (story, name, greens, tolerant_greens) in [
        ("annotated-tag", "refs/tags/stable", 2, 2),
        ("chart-with-values-source", "env/dev", 2, 2),
        ("manifests-do-not-render", "env/dev", 2, 2),
        ("post-sync-hook", "env/dev", 2, 2),
        ("quiet-commits", "env/dev", 3, 3),
        ("rollout", "env/dev", 2, 2),
        ("self-heal-and-scaling", "env/dev", 3, 1),
    ] {
        assert_eq!(replay(story, &[name], json!({})).greens, greens, "{story}");
        assert_eq!(replay(story, &[name], tolerant.clone()).greens, tolerant_greens, "{story}");
    }
}

#[test]
fn each_hydrated_commit_turns_green_with_one_pending_check_before() {
    let replay = replay("hydrator", &["env/test", "env/prod"], json!({}));
    assert_eq!((replay.greens, replay.last.problems), (5, vec![]));
    for posted in replay.posted {
        assert_eq!(posted.iter().map(|check| check.phase).collect::<Vec<_>>(), [Phase::Pending, Phase::Success]);
    }
}
