//! Resources that Argo CD does not compare, in an app that says Synced.

use super::*;

fn ingress(group: &str, status: Option<&str>) -> Value {
    json!({"group": group, "kind": "Ingress", "namespace": "shop", "name": "web", "status": status})
}

fn listing(app: AppFixture, resource: Value) -> AppFixture {
    app.set("status.resources", json!([{"kind": "Service", "name": "web", "status": "Synced"}, resource]))
}

fn applied(resource: Value) -> AppFixture {
    synced("Succeeded", json!({})).set("status.operationState.syncResult.resources", json!([resource]))
}

fn uncompared(app: AppFixture) -> AppFixture {
    listing(app, ingress("new.io", None))
}

#[test]
fn an_unknown_resource_holds_by_name() {
    let verdict = World::with([listing(web(), ingress("new.io", Some("Unknown")))]).settle();
    assert_eq!(verdict.check.description, "Ingress.new.io shop/web has sync status Unknown: web");
}

#[test]
fn a_child_with_a_copied_annotation_is_only_listed() {
    let mut elsewhere = ingress("old.io", None);
    elsewhere["namespace"] = "other".into();
    for app in [web(), applied(ingress("new.io", None)), applied(elsewhere)] {
        let mut world = World::with([uncompared(app)]);
        assert_eq!(world.phases(), [Phase::Success]);
        assert_eq!(world.judge().status.resources_not_compared[0].resource, "Ingress.new.io shop/web");
    }
}

#[test]
fn a_lost_resource_holds_across_syncs_errors_and_restarts_until_compared_or_gone() {
    let broken = web().set("status.conditions", json!([{"type": "ComparisonError"}]));
    for ending in [web(), listing(web(), ingress("new.io", Some("Synced")))] {
        let mut world = World::with([uncompared(applied(ingress("old.io", None)))]);
        let description = "Ingress.new.io shop/web is not compared since its API group moved: web";
        assert_eq!(world.settle().check.description, description);
        world.restart([broken.clone()]);
        world.restart([uncompared(applied(ingress("new.io", None)))]);
        assert_eq!(world.settle().check.description, description);
        world.put(ending);
        assert_eq!(world.phases(), [Phase::Success]);
        assert_eq!(world.judge().status.resources_lost, []);
    }
}

#[test]
fn a_result_that_was_cleared_before_the_loss_showed_still_counts() {
    let before = listing(applied(ingress("old.io", None)), ingress("old.io", Some("Synced")));
    let mut world = World::with([before, uncompared(web())]);
    assert_eq!(world.reason(), Some(Reason::ResourceNotCompared));
}

#[test]
fn a_cluster_scoped_resource_is_matched_though_its_result_names_a_namespace() {
    let mut cluster_scoped = ingress("new.io", None);
    cluster_scoped["namespace"] = Value::Null;
    let mut world = World::with([listing(applied(ingress("old.io", None)), cluster_scoped)]);
    assert_eq!(world.reason(), Some(Reason::ResourceNotCompared));
}
