//! The settle time, staleness, gaps in the data and restarts.

use super::*;

const SETTLING: Option<Reason> = Some(Reason::Settling);

fn moment(seconds: u64) -> Option<Moment> {
    Some(Moment(Duration::from_secs(seconds)))
}

#[test]
fn green_waits_the_settle_time_on_our_own_clock() {
    let mut world = World::with([web()]);
    assert_eq!(world.judge().wake_at, moment(5));
    world.now.date += Duration::from_secs(60);
    assert_eq!(world.wait(4).reason(), SETTLING);
    assert_eq!(world.wait(1).reason(), None);

    let mut world = World::new(json!({"settleTime": "0s"}));
    world.put(web());
    assert_eq!(world.reason(), None);
}

#[test]
fn what_happens_between_two_passes_restarts_the_timer() {
    let stories: [fn(&mut World); 8] = [
        |world| _ = [web().health("Progressing"), web()].map(|app| world.put(app)),
        |world| _ = [web().set("status.sync.revision", json!(OLD)), web()].map(|app| world.put(app)),
        |world| _ = world.put(web().set("metadata.uid", "another")),
        |world| _ = world.put(web().set("status.health.lastTransitionTime", json!(at(3)))),
        |world| _ = world.put(synced("Succeeded", json!({}))),
        |world| _ = world.put(web().set("spec.source.path", "b").set("status.sync.comparedTo.source.path", "b")),
        |world| _ = world.put(app("api")),
        |world| {
            world.delete(web());
            world.put(web());
        },
    ];
    for (number, story) in stories.into_iter().enumerate() {
        let mut world = World::green(json!({}));
        story(&mut world);
        assert_eq!((world.reason(), world.verdict().resumed), (SETTLING, false), "story {number}");
        assert_eq!((world.wait(4).reason(), world.wait(1).reason()), (SETTLING, None), "story {number}");
    }
}

#[test]
fn a_new_commit_or_a_deleted_app_restarts_the_timer() {
    let mut world = World::with([web(), app("api")]);
    world.envs[0].later.push(HEAD);
    world.settle();
    world.push(0, OLD);
    assert_eq!((world.reason(), world.wait(5).reason()), (SETTLING, None));
    world.delete(app("api"));
    assert_eq!((world.reason(), world.wait(5).reason()), (SETTLING, None));
}

#[test]
fn moving_to_a_later_commit_resets_no_timer_even_if_argo_cd_saw_it_first() {
    let mut world = World::green(json!({}));
    world.put(web().set("status.sync.revision", json!(NEXT)));
    assert_eq!((world.reason(), world.judge().unseen), (Some(Reason::RevisionBehind), vec![NEXT]));
    world.envs[0].later.push(NEXT);
    assert_eq!(world.reason(), None);
}

#[test]
fn a_visit_to_a_commit_that_was_never_current_is_a_miss() {
    let mut world = World::green(json!({}));
    world.put(web().set("status.sync.revision", json!(OLD)));
    world.judge();
    world.put(web());
    assert_eq!(world.reason(), SETTLING);
}

#[test]
fn a_stale_status_withdraws_the_green_and_a_fresh_one_wakes_the_gate() {
    let mut world = World::green(json!({}));
    let before = world.judge();
    assert_eq!(before.wake_at, moment(1800));
    assert!(!world.put(web().reconciled_at(at(5))));
    assert_eq!(world.judge().status, before.status);
    assert_eq!(world.wait(1800).reason(), Some(Reason::StatusStale));
    assert!(world.put(web().reconciled_at(at(1805))));
    assert_eq!(world.reason(), SETTLING);

    let mut world = World::green(json!({"maxStatusAge": "0s"}));
    assert_eq!((world.wait(99_999).reason(), world.judge().wake_at), (None, None));
}

#[test]
fn missing_data_is_pending_and_forgets_nothing() {
    let mut world = World::green(json!({}));
    let status = world.judge().status;
    world.missing_data = Some(Blocker::new(Reason::NoData, "apps", "Not listed", "Wait"));
    world.delete(web());
    assert_eq!((world.reason(), world.judge().status), (Some(Reason::NoData), status));
    world.missing_data = None;
    world.put(fixture::app("web", URL, "elsewhere", HEAD));
    assert_eq!(world.reason(), Some(Reason::LeftEnvironment));
}

#[test]
fn an_unknown_commit_is_pending_and_the_timer_starts_again_after_it() {
    let mut world = World::green(json!({}));
    (world.envs[0].commit, world.refs) = (None, Refs::default());
    assert_eq!((world.reason(), world.judge().members[0].len()), (Some(Reason::NoData), 1));
    world.push(0, HEAD);
    assert_eq!((world.reason(), world.verdict().resumed), (SETTLING, false));
}

#[test]
fn only_the_first_undisturbed_settle_after_a_restart_is_resumed() {
    let mut world = World::green(json!({}));
    let status = world.judge().status;
    world.restart([web()]);
    world.missing_data = Some(Blocker::new(Reason::NoData, "apps", "Not listed", "Wait"));
    assert!(!world.verdict().resumed);
    world.missing_data = None;
    assert!(world.verdict().resumed && world.wait(4).verdict().resumed);
    assert_eq!(world.judge().status, status);
    world.put(web().health("Progressing"));
    world.put(web());
    assert!(!world.verdict().resumed);

    world.restart([web(), app("api").health("Progressing")]);
    assert!(!world.verdict().resumed);
    world.put(app("api"));
    assert!(!world.verdict().resumed);
}

#[test]
fn a_rollout_keeps_one_description_until_an_app_falls_behind_the_rest() {
    let mut world = World::with([app("api"), app("db"), web()]);
    world.settle();
    world.push(0, NEXT);
    let at_next = |name| fixture::app(name, URL, "dev", NEXT);
    let first = world.verdict().check;
    assert!(first.description.ends_with(": api, db, web"));
    for app in [at_next("web").health("Progressing"), at_next("api"), at_next("db")] {
        world.put(app);
        assert_eq!(world.wait(1).verdict().check, first);
    }
    let straggler = world.wait(5).verdict().check;
    assert!(straggler.description.ends_with(": web"));

    world.restart([at_next("web").health("Progressing"), at_next("api"), at_next("db")]);
    assert_eq!((world.verdict().check, world.settle().check), (straggler.clone(), straggler.clone()));
    world.put(at_next("web"));
    assert_eq!(world.verdict().check, straggler);
}
