use serde_json::{from_value, json, to_value};

use super::*;
use crate::model::{MergeMethod, Phase, Reason};

#[test]
fn a_short_strategy_gets_the_safe_defaults() {
    let environments = json!([{"branch": "dev"}, {"branch": "eu", "dependsOn": [], "autoMerge": false}]);
    let spec: PromotionStrategySpec =
        from_value(json!({"gitRepositoryRef": {"name": "shop"}, "environments": environments})).unwrap();
    assert_eq!((spec.merge_method, spec.on_hotfix), (MergeMethod::Merge, OnHotfix::Hold));
    assert_eq!(spec.pull_request.external, ExternalPulls::Ordered);
    assert_eq!(spec.environments[0], Environment { branch: "dev".into(), auto_merge: true, ..Environment::default() });
    // An empty dependsOn means something else than none, so it survives a write.
    assert_eq!(to_value(&spec.environments[1]).unwrap(), environments[1]);
}

#[test]
fn a_status_with_empty_and_missing_parts_is_read() {
    let status: PromotionStrategyStatus = from_value(json!({
        "instanceID": "a",
        "environments": [{
            "branch": "dev",
            "proposed": {"dry": {"sha": "", "commitTime": null}, "note": {}, "commitStatuses": [{"key": "e2e"}]},
            "pullRequest": {"state": "", "prCreationTime": "2026-03-01T11:00:00+01:00"},
            "history": [{"proposed": {"hydrated": {"references": [{}]}}}],
            "lastHealthyDryShas": [],
        }],
    }))
    .unwrap();
    let created = status.environments[0].pull_request.as_ref().unwrap().pr_creation_time.as_ref().unwrap();
    assert_eq!(time::to_date(created).to_rfc3339(), "2026-03-01T10:00:00+00:00");
}

#[test]
fn a_blocker_from_another_version_is_dropped() {
    let blocker = |reason| json!({"reason": reason, "subject": "web", "message": "m", "remedy": "r"});
    let status: EnvironmentStatus = from_value(json!({"blockers": [blocker("Novel"), blocker("Degraded")]})).unwrap();
    assert_eq!(status.blockers.iter().map(|blocker| blocker.reason).collect::<Vec<_>>(), [Reason::Degraded]);
}

#[test]
fn an_empty_status_keeps_the_parts_that_health_checks_index() {
    let status = PromotionStrategyStatus { environments: vec![EnvironmentStatus::default()], ..Default::default() };
    let side = json!({"dry": {}, "hydrated": {}});
    assert_eq!(to_value(status).unwrap(), json!({"environments": [{"branch": "", "proposed": side, "active": side}]}));
}

#[test]
fn both_providers_have_one_shape() {
    let spec = json!({"secretRef": {"name": "bot"}, "github": {"appID": 7, "installationID": 8}});
    let (local, shared): (ScmProviderSpec, ClusterScmProviderSpec) =
        (from_value(spec.clone()).unwrap(), from_value(spec.clone()).unwrap());
    assert_eq!(local.provider, shared.provider);
    assert_eq!(to_value(local).unwrap(), spec);
}

#[test]
fn a_commit_status_is_pending_until_it_says_otherwise() {
    let spec: CommitStatusSpec =
        from_value(json!({"gitRepositoryRef": {"name": "shop"}, "sha": "odd", "name": "e2e"})).unwrap();
    assert_eq!(spec.phase, Phase::Pending);
}
