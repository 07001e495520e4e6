//! `sourceBranch`: Greenlight writes the proposals.

use super::world::{BRANCHES, LISTED, World, url};
use crate::{argocd::fixture, model::Reason::*};

/// Each environment's branch starts at `main`, which has `files`.
fn forked(environments: &str, files: &[(&str, &str)]) -> World {
    let mut world = World::new(&format!("{environments}\n{LISTED}\nsourceBranch: main"));
    let start = world.repo.commit("main", files);
    for env in &world.pipeline.environments {
        world.repo.point(env.branch.short(), start);
    }
    world
}

#[test]
fn a_missing_branch_is_created_empty_and_filled_only_past_its_gates() {
    let mut world = World::new(&format!("{BRANCHES}\n{LISTED}\nsourceBranch: main"));
    assert_eq!(world.fail("dev").ship("v1").run().live(), ["v1", "", ""]);
    assert!(world.repo.files(world.tip("prod")).is_empty());
    assert_eq!(world.heal("dev").run().live(), ["v1"; 3]);
    let release = world.repo.tip("main").unwrap().to_string();
    assert!(world.file("prod", "hydrator.metadata").unwrap().contains(&release));
    assert_eq!(world.status("prod").active.dry.sha, release);
}

#[test]
fn no_pull_request_is_opened_for_metadata_alone() {
    let mut world = forked(BRANCHES, &[("app.yaml", "v1")]);
    let release = world.run().release();
    assert_eq!(world.run().pull_count(), 0);
    assert_eq!(world.status("prod").active.dry.sha, release.to_string());
    assert_eq!(world.ship("v2").run().live(), ["v2"; 3]);
}

#[test]
fn what_an_environment_had_of_its_own_is_not_overwritten_unasked() {
    let mut world = forked(BRANCHES, &[("app.yaml", "v1")]);
    world.edit("staging", &[("own.yaml", "mine")]).edit("prod", &[("app.yaml", "patched")]).ship("v2").run();
    assert_eq!(world.live(), ["v2", "v2", "patched"]);
    assert_eq!(world.file("staging", "own.yaml").unwrap(), "mine");
    assert_eq!(world.waits("prod"), [(Hotfix, "app.yaml")]);
}

#[test]
fn a_release_outside_an_environments_paths_is_a_no_op_there_that_must_still_pass() {
    let environments = "environments: [{branch: dev, paths: [dev, base]}, {branch: prod, paths: [prod, base]}]";
    let mut world = forked(environments, &[("dev/a", "1"), ("prod/a", "1"), ("base/a", "1")]);
    let dev = world.run().tip("dev");
    world.fail("dev").ship_files(&[("prod/a", "2")]).run();
    assert_eq!(world.waits("prod"), [(UpstreamNotPassing, "dev")]);
    assert_eq!(world.heal("dev").run().file("prod", "prod/a").unwrap(), "2");
    assert_eq!((world.tip("dev"), world.pull_count()), (dev, 1));

    world.ship_files(&[("base/a", "2")]).run();
    assert_eq!(["dev", "prod"].map(|name| world.file(name, "base/a").unwrap()), ["2", "2"]);
}

#[test]
fn the_source_may_be_force_pushed_back() {
    let mut world = World::sourced();
    let first = world.repo.tip("main").unwrap();
    world.ship("v2").run().repo.point("main", first);
    assert_eq!(world.run().live(), ["v1"; 3]);
}

#[test]
fn merging_the_source_by_hand_is_no_hotfix() {
    let mut world = forked(BRANCHES, &[("app.yaml", "v1")]);
    world.run().fail("staging").ship("v2").run();
    world.repo.point("prod", world.repo.tip("main").unwrap());
    assert_eq!(world.run().open_pull("prod"), None);
    assert_eq!(world.heal("staging").ship("v3").run().live(), ["v3"; 3]);
}

#[test]
fn a_missing_source_or_path_is_named_and_removes_nothing() {
    let mut world = World::sourced();
    world.repo.delete("main");
    assert_eq!(world.run().live(), ["v1"; 3]);
    assert_eq!(world.waits("dev"), [(BranchMissing, "main")]);

    let mut world = forked("environments: [{branch: dev, paths: [typo]}]", &[("app.yaml", "v1")]);
    assert_eq!(world.ship("v2").run().problems(), [InvalidSpec]);
    assert!(world.plan.problems[0].message.contains("typo"));
}

#[test]
fn it_stops_where_someone_else_writes_the_proposed_branch() {
    let mut world = World::sourced();
    let foreign = world.repo.commit("staging-next", &[("app.yaml", "theirs")]);
    assert_eq!(world.ship("v2").run().live(), ["v2", "v1", "v1"]);
    assert_eq!(world.waits("staging"), [(ForeignProposal, "staging-next")]);
    assert_eq!(world.proposal("staging"), foreign);
    world.repo.delete("staging-next");
    assert_eq!(world.run().live(), ["v2"; 3]);
}

#[test]
fn it_stops_where_an_app_has_a_hydrator() {
    let mut world = World::sourced();
    let app = fixture::app("web", url().as_str(), "dev", world.tip("dev")).hydrated("app", Some("dev-next"));
    world.apps[0].push(app.build());
    assert_eq!(world.ship("v2").run().live(), ["v1"; 3]);
    assert_eq!(world.waits("dev"), [(ForeignProposal, "web")]);
}

#[test]
fn a_revert_of_a_persons_squash_is_not_undone_once_its_branch_is_gone() {
    let mut world = forked(&format!("{BRANCHES}\nmergeMethod: squash"), &[("app.yaml", "v1")]);
    let before = world.run().tip("prod");
    world.fail("staging").ship("v2").run().merge_by_hand("prod").revert_to("prod", before);
    world.repo.delete("prod-next");
    assert_eq!(world.heal("staging").ship("v3").run().live(), ["v3", "v3", "v1"]);
    assert_eq!(world.waits("prod"), [(Hotfix, "app.yaml")]);
}
