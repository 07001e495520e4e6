//! The ordering check on people's own pull requests.

use super::world::{BRANCHES, GONE, LISTED, World};
use crate::{
    api::ExternalPulls,
    gate::ORDER_KEY,
    model::{Phase::*, PullNumber, Sha},
};

const OLD: &str = "image: 1\n\n\n\nreplicas: 1\n";
const NEW: &str = "image: 2\n\n\n\nreplicas: 1\n";

/// A branch for each environment, and nobody who proposes.
fn by_hand() -> World {
    let mut world = World::new(&format!("{BRANCHES}\n{LISTED}"));
    let start = world.repo.commit("dev", &[("app.yaml", OLD), ("old.yaml", "old")]);
    world.repo.point("staging", start);
    world.repo.point("prod", start);
    world
}

fn says(world: &World, head: Sha) -> &str {
    &world.wanted(head, ORDER_KEY).unwrap().check.description
}

#[test]
fn with_nothing_proposed_only_checks_are_posted() {
    let mut world = by_hand();
    assert_eq!(world.pass().wants.actions, []);
    assert_eq!((world.problems(), world.waits("prod")), (vec![], vec![]));
    assert_eq!(world.phase(world.tip("prod"), "argocd-health/prod"), Some(Success));
}

#[test]
fn it_passes_while_its_change_is_live_and_passing_directly_before() {
    let mut world = by_hand();
    let head = world.ask("prod", &[("app.yaml", NEW)]);
    let untouched = world.pulls.clone();
    assert_eq!(world.run().phase(head, ORDER_KEY), Some(Pending));
    assert!(says(&world, head).contains("staging") && says(&world, head).contains("app.yaml"));

    // Cherry-picked, beside a setting of staging's own.
    world.edit("staging", &[("app.yaml", &NEW.replace("replicas: 1", "replicas: 9"))]);
    assert_eq!(world.fail("dev").run().phase(head, ORDER_KEY), Some(Success));
    assert_eq!(world.phase(head, "promoter-previous-environment/prod"), Some(Success));
    assert_eq!(world.fail("staging").run().phase(head, ORDER_KEY), Some(Pending));
    assert_eq!(world.heal("staging").edit("staging", &[("app.yaml", OLD)]).run().phase(head, ORDER_KEY), Some(Pending));
    assert_eq!(world.pulls, untouched);
}

#[test]
fn every_part_of_the_change_must_be_live() {
    for rest in [("old.yaml", GONE), ("new.yaml", "new")] {
        let mut world = by_hand();
        let head = world.ask("prod", &[("app.yaml", NEW), rest]);
        assert_eq!(world.edit("staging", &[("app.yaml", NEW)]).run().phase(head, ORDER_KEY), Some(Pending));
        assert_eq!(world.edit("staging", &[rest]).run().phase(head, ORDER_KEY), Some(Success));
    }
}

#[test]
fn one_head_into_two_environments_gets_a_check_for_each_and_the_worse_as_the_plain_one() {
    let mut world = by_hand();
    let head = world.ask("dev", &[("app.yaml", NEW)]);
    world.open_by_hand("topic-0", "prod");
    assert_eq!(world.run().phase(head, "promoter-previous-environment/dev"), Some(Success));
    assert_eq!(world.phase(head, "promoter-previous-environment/prod"), Some(Pending));
    assert_eq!(world.phase(head, ORDER_KEY), Some(Pending));
}

#[test]
fn a_green_is_withdrawn_when_its_pull_request_is_turned_to_a_later_environment() {
    let mut world = by_hand();
    let head = world.ask("dev", &[("app.yaml", NEW)]);
    assert_eq!(world.run().phase(head, ORDER_KEY), Some(Success));
    world.pull_mut(PullNumber(1)).base = "prod".into();
    assert_eq!(world.run().phase(head, ORDER_KEY), Some(Pending));
}

#[test]
fn the_other_policies_ask_for_less() {
    for (policy, while_failing) in [(ExternalPulls::UpstreamHealthy, Pending), (ExternalPulls::Ignore, Success)] {
        let mut world = by_hand();
        world.pipeline.external = policy;
        let head = world.ask("prod", &[("app.yaml", NEW)]);
        assert_eq!(world.run().phase(head, ORDER_KEY), Some(Success));
        assert_eq!(world.fail("staging").run().phase(head, ORDER_KEY), Some(while_failing));
    }
}

#[test]
fn a_head_that_is_not_fetched_yet_is_asked_for_and_pending() {
    let (mut world, unknown) = (by_hand(), Sha::Sha1([7; 20]));
    world.ask("prod", &[]);
    world.pull_mut(PullNumber(1)).head = Some(unknown);
    assert_eq!(world.run().phase(unknown, ORDER_KEY), Some(Pending));
    assert!(world.plan.wants.commits.contains(&unknown));
}

#[test]
fn a_missing_environment_before_it_holds_it() {
    let mut world = by_hand();
    let head = world.ask("prod", &[("app.yaml", NEW)]);
    world.repo.delete("staging");
    assert_eq!(world.run().phase(head, ORDER_KEY), Some(Pending));
}

#[test]
fn on_a_shared_branch_only_the_environments_whose_promoted_files_it_touches_are_judged() {
    let mut world = World::folders();
    world.fail("dev").fail("staging");
    for (file, phase) in [
        ("README.md", Success),
        ("envs/dev/app.yaml", Success),
        ("envs/prod/own.yaml", Success),
        ("envs/prod/app.yaml", Pending),
    ] {
        let head = world.ask("main", &[(file, "changed")]);
        assert_eq!(world.run().phase(head, ORDER_KEY), Some(phase), "{file}");
    }
}

#[test]
fn changing_every_folder_at_once_skips_the_order() {
    let mut world = World::folders();
    let edits = ["envs/dev/app.yaml", "envs/staging/app.yaml", "envs/prod/app.yaml"].map(|file| (file, "v2"));
    let head = world.ask("main", &edits);
    assert_eq!(world.run().phase(head, ORDER_KEY), Some(Pending));
}
