//! `tolerate`: spells that do not withdraw a green that was earned.

use super::*;

fn lenient() -> Value {
    json!({"tolerate": {"progressing": "5m", "degraded": "1m", "outOfSync": true}})
}

fn ailing(health: &str, since: i64) -> AppFixture {
    web().health(health).set("status.health.lastTransitionTime", json!(at(since)))
}

#[test]
fn a_short_spell_keeps_the_green_and_needs_no_settling() {
    let mut world = World::green(lenient());
    for round in [0, 1000] {
        world.put(ailing("Progressing", round));
        assert_eq!((world.reason(), world.wait(299).reason()), (None, None));
        assert_eq!(world.judge().status.applications_selected[0].phase, Phase::Pending);
        world.put(ailing("Healthy", round + 299));
        assert_eq!(world.reason(), None);
    }
}

#[test]
fn a_spell_that_lasts_ends_the_proof() {
    let mut world = World::green(lenient());
    world.put(ailing("Degraded", 5));
    assert_eq!(world.judge().wake_at, Some(world.now.moment + Duration::from_secs(60)));
    assert_eq!(world.wait(60).verdict().check.phase, Phase::Failure);
    world.put(ailing("Progressing", 65));
    assert_eq!(world.reason(), Some(Reason::NotHealthy));
    world.put(ailing("Healthy", 65));
    assert_eq!(world.reason(), Some(Reason::Settling));
}

#[test]
fn flapping_between_two_kinds_of_spell_extends_neither() {
    let mut world = World::green(lenient());
    for (health, reason) in [("Degraded", None), ("Progressing", None), ("Degraded", Some(Reason::Degraded))] {
        world.put(web().health(health));
        assert_eq!(world.reason(), reason);
        world.wait(30);
    }
}

#[test]
fn nothing_is_tolerated_before_the_check_was_green_at_this_commit() {
    let at_next = || fixture::app("web", URL, "dev", NEXT);
    let mut world = World::green(lenient());
    world.push(0, NEXT);
    for (app, reason) in [
        (at_next().health("Progressing"), Reason::NotHealthy),
        (at_next().set("status.sync.status", "OutOfSync"), Reason::NotSynced),
        (at_next().health("Degraded"), Reason::Degraded),
    ] {
        world.put(at_next());
        assert_eq!((world.reason(), world.wait(4).reason()), (Some(Reason::Settling), Some(Reason::Settling)));
        world.put(app);
        assert_eq!(world.wait(1).reason(), Some(reason));
    }
}

#[test]
fn only_the_kinds_that_are_listed_are_tolerated() {
    let mut world = World::green(json!({"tolerate": {"progressing": "5m"}}));
    world.put(ailing("Degraded", 5));
    world.put(ailing("Progressing", 6));
    assert_eq!(world.reason(), Some(Reason::NotHealthy));
}

#[test]
fn drift_and_its_self_heal_are_tolerated_but_no_other_sync_or_edit() {
    let heal = json!({"revision": HEAD, "autoHealAttemptsCount": 1});
    let drifted = || web().set("status.sync.status", "OutOfSync");
    let mut world = World::green(lenient());
    for app in [
        drifted(),
        drifted().set("operation.sync", heal.clone()),
        synced("Running", heal.clone()),
        synced("Succeeded", heal.clone()).reconciled_at(at(-1)),
        synced("Succeeded", heal.clone()),
    ] {
        world.put(app);
        assert_eq!(world.wait(100).reason(), None);
    }
    for app in [
        synced("Failed", heal),
        synced("Running", json!({"revision": HEAD})),
        drifted().set("spec.source.path", "b").set("status.sync.comparedTo.source.path", "b"),
    ] {
        let mut world = World::green(lenient());
        world.put(app);
        assert_ne!(world.settle().check.phase, Phase::Success);
    }
}

#[test]
fn a_restart_neither_ends_a_spell_nor_extends_it() {
    let mut world = World::green(lenient());
    world.put(ailing("Progressing", 5));
    let status = world.judge().status;
    world.wait(200).restart([ailing("Progressing", 5)]);
    assert!(world.verdict().resumed);
    assert_eq!((world.judge().status, world.wait(99).reason()), (status, None));
    assert_eq!(world.wait(1).reason(), Some(Reason::NotHealthy));
}

#[test]
fn a_spell_that_began_while_greenlight_was_down_dates_from_argo_cds_clock() {
    for (app, tolerated) in
        [(ailing("Degraded", 590), true), (ailing("Degraded", 10), false), (web().health("Degraded"), false)]
    {
        let mut world = World::green(lenient());
        world.wait(600).restart([app]);
        assert_eq!(world.settle().blockers.is_empty(), tolerated);
    }
}
