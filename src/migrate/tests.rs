use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

use super::{found::Found, gaps, lease, steps};
use crate::api::{GROUP, crds};

fn object(kind: &str, mut meta: Value, spec: Value) -> Found {
    for (field, default) in [("name", "web"), ("namespace", "shop")] {
        meta.as_object_mut().unwrap().entry(field).or_insert(default.into());
    }
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1alpha1", kind));
    Found { resource, meta: serde_json::from_value(meta).unwrap(), spec }
}

fn owned_by(api_version: &str, kind: &str) -> Value {
    json!({"ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": "x", "uid": "1"}]})
}

#[test]
fn only_what_gates_and_ordering_wrote_is_generated() {
    let (theirs, key) = ("promoter.argoproj.io/v1alpha1", "promoter.argoproj.io/commit-status");
    for (meta, is_generated) in [
        (owned_by(theirs, "TimedCommitStatus"), true),
        (owned_by(theirs, "ChangeTransferPolicy"), true),
        (json!({"labels": {"promoter.argoproj.io/web-request-commit-status": "x"}}), true),
        (json!({"name": "promoter-previous-env-web", "labels": {key: "promoter-previous-environment"}}), true),
        (owned_by(theirs, "PromotionStrategy"), false),
        (owned_by("example.com/v1", "TimedCommitStatus"), false),
        (json!({"labels": {key: "argocd-health"}}), false),
    ] {
        assert_eq!(object("CommitStatus", meta.clone(), json!({})).is_generated(), is_generated, "{meta}");
    }
}

#[test]
fn finalizers_go_first_and_definitions_last() {
    let held = json!({"finalizers": ["pullrequest.promoter.argoproj.io/finalizer"]});
    let others = json!({"finalizers": ["example.com/keep"], "deletionTimestamp": "2026-01-01T00:00:00Z"});
    let found = [
        object("ChangeTransferPolicy", json!({}), json!({})),
        object("PullRequest", held, json!({})),
        object("PullRequest", others, json!({})),
    ];
    let (ours, mut installed) = (crds(), crds());
    installed.truncate(2);
    installed[0].spec.names.categories = None;
    assert_eq!(
        steps::plan(&found, &installed, &ours).iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "remove GitOps Promoter's finalizers from PullRequest shop/web",
            "delete ChangeTransferPolicy shop/web",
            "delete PullRequest shop/web",
            "replace the CRD scmproviders.promoter.argoproj.io with Greenlight's",
        ]
    );
    assert!(steps::plan(&[], &ours, &ours).is_empty());
}

#[test]
fn a_lease_counts_until_it_expires_or_is_released() {
    let is_held = |holder: &str, now: &str| {
        let spec =
            json!({"holderIdentity": holder, "renewTime": "2026-01-01T00:00:00.900000Z", "leaseDurationSeconds": 15});
        let lease = serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap();
        lease::holder(&lease, now.parse().unwrap()).is_some()
    };
    assert!(is_held("pod", "2026-01-01T00:00:15Z"));
    assert!(!is_held("pod", "2026-01-01T00:00:16Z"));
    assert!(!is_held("", "2026-01-01T00:00:01Z"));
}

#[test]
fn what_our_crds_lack_is_named_once() {
    let environments = json!([{"branch": "a", "colour": 1}, {"branch": "b", "colour": 2}]);
    let selector = json!({"matchLabels": {"any": "label"}});
    let found = [
        object("PromotionStrategy", json!({}), json!({"environments": environments})),
        object("ScmProvider", json!({}), json!({"fake": {}, "secretRef": {"name": "x"}})),
        object("ArgoCDCommitStatus", json!({}), json!({"applicationSelector": selector})),
        object("TimedCommitStatus", json!({}), json!({"key": "soak"})),
        object("ChangeTransferPolicy", json!({}), json!({"activeBranch": "a"})),
    ];
    let mut ours = crds();
    ours.retain(|crd| crd.spec.names.kind != "TimedCommitStatus");
    let gaps = gaps::find(&found, &ours);
    assert_eq!(gaps.len(), 3, "{gaps:#?}");
    assert!(gaps[0].starts_with("PromotionStrategy shop/web: Greenlight lacks spec.environments[].colour."));
    assert!(gaps[1].contains("lacks the host fake"));
    assert!(gaps[2].contains("the key soak holds promotion"));
}

#[test]
fn a_gate_in_another_namespace_needs_trust() {
    let meta = json!({"namespace": "security", "labels": {"promoter.argoproj.io/commit-status": "scan"}});
    let gaps_when_trusting = |namespace: &str| {
        let environments = json!([{"branch": "a", "proposedCommitStatuses": [{"key": "scan"}]}]);
        let spec = json!({"environments": environments, "trustedNamespaces": [namespace]});
        let found = [object("PromotionStrategy", json!({}), spec), object("CommitStatus", meta.clone(), json!({}))];
        gaps::find(&found, &crds()).concat()
    };
    assert!(gaps_when_trusting("other").contains("holds PromotionStrategy shop/web until that lists security"));
    assert_eq!(gaps_when_trusting("security"), "");
}
