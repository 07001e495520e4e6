//! Which events wake which gates, and what a watch can deliver.

use kube::{
    ResourceExt,
    core::{ObjectList, WatchEvent},
};

use super::*;

#[test]
fn an_event_wakes_the_gates_that_have_or_had_the_app() {
    let now = World::with([]).now;
    let team = |team| web().label("team", team).label("tier", "web").reduce();
    let mut apps = Apps::default();
    assert_eq!(apps.upsert(team("a"), now), [""; 0]);
    for (key, labels) in [("a", json!({"team": "a"})), ("b", json!({"team": "b"})), ("web", json!({"tier": "web"}))] {
        apps.set_gate(key, selector(labels), None);
    }
    assert_eq!([apps.selected(&"a").len(), apps.selected(&"b").len()], [1, 0]);
    assert_eq!(apps.upsert(team("b"), now), ["a", "b", "web"]);
    assert_eq!([apps.selected(&"a").len(), apps.selected(&"b").len()], [0, 1]);

    apps.set_gate("b", selector(json!({"team": "c"})), None);
    apps.set_gate("a", selector(json!({"team": "b"})), None);
    apps.remove_gate(&"web");
    assert_eq!(apps.remove(team("b").id()), ["a"]);
    assert!(apps.selected(&"a").is_empty());
}

#[test]
fn an_event_that_changes_no_verdict_wakes_nothing() {
    let done = || synced("Succeeded", json!({}));
    let mut world = World::with([done().reconciled_at(at(-2))]);
    assert!(!world.put(done().reconciled_at(at(-1))));
    assert!(world.put(done()), "the health is no longer older than the sync");
    let history = json!([{"revision": OLD}]);
    assert!(
        !world.put(done().reconciled_at(at(9)).set("metadata.resourceVersion", "2").set("status.history", history))
    );
    assert!(world.put(done().reconciled_at(at(9)).health("Degraded")));
}

#[test]
fn a_new_list_drops_only_its_own_clusters_missing_apps() {
    let mut world = World::with([web(), app("api")]);
    world.apps.upsert(serde_json::from_value::<Application>(app("api").0).unwrap().into_app("east"), world.now);
    assert_eq!(world.apps.retain_listed("", &[web().reduce().id().clone()].into()), [()]);
    let left: Vec<_> = world.apps.selected(&()).iter().map(|app| app.id().to_string()).collect();
    assert_eq!(left, ["argocd/web", "east/argocd/api"]);
}

#[test]
fn odd_objects_do_not_break_a_list_or_a_watch() {
    let deep = format!(r#"{{"repoURL": "{URL}", "helm": {}{}}}"#, "[".repeat(5000), "]".repeat(5000));
    let deep = app("deep").set("spec.source", "DEEP").0.to_string().replace(r#""DEEP""#, &deep);
    let list = format!(r#"{{"metadata": {{}}, "items": [{}, {deep}, {}]}}"#, app("odd").set("status", 1).0, web().0);
    let list: ObjectList<Application> = serde_json::from_str(&list).unwrap();
    assert_eq!(list.items.iter().map(ResourceExt::name_any).collect::<Vec<_>>(), ["odd", "deep", "web"]);

    let event = serde_json::from_str(&format!(r#"{{"type": "MODIFIED", "object": {deep}}}"#)).unwrap();
    let WatchEvent::<Application>::Modified(application) = event else { panic!("{event:?}") };
    assert_eq!(application.resource_version().as_deref(), Some("1"));
    assert_eq!(application.into_app("").facts.faults[..], [fault::Fault::Unreadable]);
}

#[test]
fn an_app_stays_small() {
    assert!(size_of::<App>() + size_of::<app::Source>() <= 288);
}
