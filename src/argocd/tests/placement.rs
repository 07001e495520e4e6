//! Which environment an app belongs to, and set-ups that cannot work.

use super::*;
use crate::model::RepoPath;

const GREEN: Phase = Phase::Success;

fn pinned() -> AppFixture {
    fixture::app("web", URL, &OLD.to_string(), OLD)
}

fn problems(world: &mut World) -> Vec<(Reason, String)> {
    world.judge().problems.into_iter().map(|problem| (problem.reason, problem.subject)).collect()
}

#[test]
fn spellings_of_a_ref_and_of_a_repository_are_equal() {
    for (url, branch) in [("git@git.example.com:Acme/shop", "refs/heads/dev"), (URL, "HEAD"), (URL, "")] {
        let mut world = World::with([fixture::app("web", url, branch, HEAD)]);
        world.refs.default_branch = Some("refs/heads/dev".into());
        assert_eq!(world.phases(), [GREEN], "{url} {branch}");
    }
}

#[test]
fn an_annotated_tag_is_peeled_where_an_app_reports_its_own_id() {
    let mut world = World::with([fixture::app("web", URL, "stable", NEXT)]).env("prod", "refs/tags/stable");
    world.refs.targets.insert("refs/tags/stable".into(), RefTarget { id: NEXT, commit: HEAD });
    assert_eq!(world.phases()[1], GREEN);
    assert_eq!(world.judge().status.applications_selected[0].sha, HEAD.to_string());
}

#[test]
fn an_app_of_another_repository_counts_and_says_why_it_holds() {
    let mirror = |revision| fixture::app("web", "https://mirror.example.com/shop", "dev", revision);
    assert_eq!(World::with([mirror(HEAD)]).phases(), [GREEN]);
    let judgement = World::with([mirror(OLD)]).judge();
    assert!(judgement.verdicts[0].check.description.contains("no source with this repository's URL: web"));
    assert_eq!(judgement.unseen, []);
}

#[test]
fn an_app_that_never_tracked_an_environment_is_only_listed() {
    let chart = app("chart").set("spec.source.chart", "web");
    let mut world = World::with([app("api"), pinned().health("Degraded"), chart, app("bare").set("spec", json!({}))]);
    assert_eq!(world.phases(), [GREEN]);
    let judgement = world.judge();
    let listed: Vec<_> = judgement.status.applications_unassigned.iter().map(|app| &app.name).collect();
    assert_eq!(listed, ["bare", "chart", "web"]);
    assert_eq!((judgement.members[0].len(), judgement.problems.len()), (1, 0));
}

#[test]
fn an_app_that_left_holds_across_restarts_until_it_returns_or_goes() {
    let endings: [fn(&mut World); 4] = [
        |world| _ = world.put(web()),
        |world| _ = world.put(fixture::app("web", URL, "prod", HEAD)),
        |world| _ = world.put(pinned().label("retired", "yes")),
        |world| world.delete(web()),
    ];
    for end in endings {
        let selector = json!({"matchExpressions": [{"key": "retired", "operator": "DoesNotExist"}]});
        let mut world = World::green(json!({"applicationSelector": selector})).env("prod", "prod");
        for _ in 0..2 {
            world.restart([app("api"), pinned()]);
            assert_eq!(world.settle().check.description, "No longer tracks this environment: web");
        }
        end(&mut world);
        assert_eq!(world.phases()[0], GREEN);
    }
}

#[test]
fn an_unreadable_status_holds_only_its_own_environment() {
    let mut world = World::with([web().set("status", 1), fixture::app("api", URL, "prod", HEAD)]).env("prod", "prod");
    assert_eq!(world.phases(), [Phase::Pending, GREEN]);
}

#[test]
fn selectors_tell_environments_of_one_branch_apart() {
    let mut world = World::with([web().label("env", "dev"), app("api").label("env", "prod")]).env("prod", "dev");
    world.envs[0].selector = Some(selector(json!({"env": "dev"})));
    assert_eq!(world.phases(), [Phase::Pending; 2]);
    assert_eq!(problems(&mut world), [(Reason::GateAmbiguous, "web".into())]);

    world.envs[1].selector = Some(selector(json!({"env": "prod"})));
    assert_eq!(world.phases(), [GREEN; 2]);
    assert_eq!(problems(&mut world), []);
}

#[test]
fn a_set_up_that_looks_gated_and_is_not_is_named() {
    for (odd, remedy) in [
        (web().hydrated("base", None), "targetBranch to dev-next"),
        (web().hydrated("base", Some("dev")), "targetBranch to dev-next"),
        (web().hydrated("base", Some("dev-promote")), "targetBranch to dev-next"),
        (fixture::app("web", URL, "refs/heads/dev-next", HEAD), "track dev"),
    ] {
        let mut world = World::with([odd, app("api").hydrated("base", Some("dev-next"))]);
        assert_eq!(problems(&mut world), [(Reason::UngatedSetup, "web".into())]);
        assert!(world.judge().problems[0].remedy.ends_with(remedy));
    }
}

#[test]
fn an_environment_needs_its_minimum_of_apps() {
    let mut world = World::with([]);
    assert_eq!(world.settle().blockers[0].reason, Reason::NoApplications);
    assert_eq!(problems(&mut world), [(Reason::NoApplications, "health".into())]);

    let minimums =
        json!([{"branch": "dev", "minApplications": 2}, {"branch": "prod", "minApplications": 0}, {"branch": "qa"}]);
    let mut world = World::new(json!({"environments": minimums})).env("prod", "prod");
    world.put(web());
    assert_eq!(world.phases(), [Phase::Pending, GREEN]);
    assert_eq!(problems(&mut world), [(Reason::InvalidSpec, "qa".into())]);
    world.put(app("api"));
    assert_eq!(world.phases(), [GREEN; 2]);
}

#[test]
fn the_status_lists_apps_by_environment_and_leaves_out_passing_ones_first() {
    let passing = (0..2000).map(|number| app(&format!("app-{number:04}")));
    let failing = fixture::app("api", URL, "prod", HEAD).health("Degraded");
    let status = World::with(passing.chain([failing])).env("prod", "prod").judge().status;
    assert_eq!((status.applications_selected.len(), status.healthy.as_str()), (2000, "2000/2001"));
    let last = json!({
        "clusterName": "", "namespace": "argocd", "name": "api",
        "environment": "prod", "phase": "failure", "reason": "Degraded", "sha": HEAD,
    });
    assert_eq!(json!(status.applications_selected.last()), last);
}

#[test]
fn paths_are_given_only_for_the_repository_asked_about() {
    let (ours, other) = (RepoId::of(URL), RepoId::of("https://git.example.com/acme/other"));
    let paths = |app: AppFixture| app.annotation("argocd.argoproj.io/manifest-generate-paths", ".;/shared").reduce();
    let hydrated = paths(web().hydrated("apps/web", None));
    assert_eq!(hydrated.hydration_paths(&ours).unwrap(), ["apps/web", "shared"]);
    assert_eq!(hydrated.source_paths(&ours), [RepoPath::parse("app").unwrap()]);
    assert_eq!((hydrated.hydration_paths(&other), hydrated.source_paths(&other)), (None, vec![]));
    assert_eq!(paths(web()).hydration_paths(&ours), None);
    assert_eq!(web().hydrated("apps/web", None).reduce().hydration_paths(&ours), None);
}
