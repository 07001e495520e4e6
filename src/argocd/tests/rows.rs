//! The verdict table, row by row, and the words that go with it.

use super::*;

fn condition(kind: &str) -> AppFixture {
    web().set("status.conditions", json!([{"type": kind, "message": "password: hunter2"}]))
}

fn many_sources(revisions: Value) -> AppFixture {
    let sources = json!([
        {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": "1.2.3"},
        {"repoURL": URL, "targetRevision": "dev", "ref": "values"},
        {"repoURL": URL, "targetRevision": "main", "path": "base"},
    ]);
    let app = web().set("spec.sources", sources.clone()).set("status.sync.comparedTo.sources", sources);
    app.set("status.sync.revisions", revisions)
}

#[test]
fn each_fault_holds_the_check_by_name() {
    use Reason::*;
    let partial = json!({"revision": HEAD, "resources": [{"kind": "Service", "name": "web"}]});
    let out_of_sync = || web().set("status.sync.status", "OutOfSync");
    let helm_values = |replicas| json!({"valuesObject": {"replicas": replicas}});
    let pending = [
        (web().set("status.resources", "none"), NoData),
        (web().set("spec", 7), NoData),
        (web().set("metadata.deletionTimestamp", RECONCILED_AT), Deleting),
        (web().annotation("argocd.argoproj.io/skip-reconcile", "T"), ReconcileSkipped),
        (web().set("status", Value::Null), StatusStale),
        (web().reconciled_at(at(-1800)), StatusStale),
        (condition("ComparisonError").health("Degraded"), CannotCompare),
        (condition("InvalidSpecError"), CannotCompare),
        (web().set("spec.source.path", "other"), SpecNotObserved),
        (web().set("spec.source.helm", helm_values(0)), SpecNotObserved),
        (web().set("spec.destination.namespace", "other"), SpecNotObserved),
        (web().set("spec.ignoreDifferences", json!([{"kind": "Service"}])), SpecNotObserved),
        (web().set("status.sync.revision", json!(OLD)).health("Degraded"), RevisionBehind),
        (web().set("status.sync.revision", "dev"), RevisionBehind),
        (many_sources(json!(["1.2.3", OLD, HEAD])), RevisionBehind),
        (many_sources(json!([HEAD, HEAD])), RevisionBehind),
        (web().set("operation", json!({"sync": {}})), Syncing),
        (synced("Running", json!({})), Syncing),
        (synced("Terminating", json!({})), Syncing),
        (synced("Failed", json!({"revision": OLD})), EarlierSyncFailed),
        (synced("Error", json!({})), EarlierSyncFailed),
        (synced("Succeeded", json!({"manifests": ["{}"]})), IncompleteSync),
        (synced("Succeeded", json!({"revision": HEAD, "dryRun": true})), IncompleteSync),
        (synced("Succeeded", partial).set("status.history", json!([{"revision": OLD}])), IncompleteSync),
        (synced("Succeeded", json!({})).reconciled_at(at(-1)), HealthNotRefreshed),
        (out_of_sync().health("Degraded"), NotSynced),
        (web().set("status.sync.status", "Unknown"), NotSynced),
        (condition("SyncError"), NotSynced),
        (out_of_sync().set("spec.syncPolicy", Value::Null), ManualSync),
        (out_of_sync().set("spec.syncPolicy.automated.enabled", false), ManualSync),
        (web().health("Suspended"), Suspended),
        (web().health("Progressing"), NotHealthy),
        (web().health("Novel"), NotHealthy),
        (web().set("status.resources", json!([{"kind": "Job", "name": "migrate", "hook": true}])), Empty),
    ];
    let failing = [
        (synced("Failed", json!({"revision": HEAD})), SyncFailed),
        (
            synced("Error", json!({"revision": "dev"})).set("status.operationState.syncResult.revision", json!(HEAD)),
            SyncFailed,
        ),
        (web().health("Degraded"), Degraded),
    ];
    for (phase, cases) in [(Phase::Pending, &pending[..]), (Phase::Failure, &failing[..])] {
        for (odd, reason) in cases {
            let verdict = World::with([odd.clone(), app("api")]).settle();
            let blocker = verdict.blockers.first().map(|blocker| (blocker.reason, blocker.subject.as_str()));
            assert_eq!((verdict.check.phase, blocker), (phase, Some((*reason, "web"))), "{}", odd.0);
            assert!(verdict.check.description.ends_with(": web"), "{}", verdict.check.description);
        }
    }
}

#[test]
fn what_looks_odd_and_is_sound_passes() {
    let partial = json!([{"kind": "Service", "name": "web"}]);
    let history = json!([{"revision": OLD}, {"revision": HEAD}]);
    for app in [
        web(),
        web().annotation("argocd.argoproj.io/skip-reconcile", "false"),
        condition("OrphanedResourceWarning"),
        web()
            .set("spec.source.helm", json!({"parameters": []}))
            .set("spec.source.directory", json!({"recurse": false})),
        web().set("status.conditions", Value::Null),
        web().hydrated("base", Some("dev-next")),
        many_sources(json!(["1.2.3", HEAD, OLD])),
        synced("Succeeded", json!({"revision": OLD})),
        synced("Succeeded", json!({"revision": HEAD, "resources": partial, "autoHealAttemptsCount": 1})),
        synced("Succeeded", json!({"revision": HEAD, "resources": partial})).set("status.history", history.clone()),
        synced("Succeeded", json!({"revision": HEAD, "dryRun": true}))
            .set("status.history", history)
            .reconciled_at(at(-9)),
        web().set("status.resources", json!([])).set("spec.syncPolicy.automated.allowEmpty", true),
    ] {
        assert_eq!(World::with([app.clone()]).settle().blockers, [], "{}", app.0);
    }
}

#[test]
fn one_failing_app_fails_the_check_at_once_even_beside_an_unreadable_one() {
    let verdict =
        World::with([app("api").set("status", 1), app("db").health("Progressing"), web().health("Degraded")]).verdict();
    assert_eq!((verdict.check.phase, verdict.check.description.as_str()), (Phase::Failure, "Degraded: web"));
    assert_eq!(verdict.blockers.iter().map(|blocker| &blocker.subject).collect::<Vec<_>>(), ["web", "api", "db"]);
}

#[test]
fn argo_cds_words_reach_only_the_detail_and_only_from_our_own_repository() {
    let verdict = World::with([condition("ComparisonError")]).verdict();
    assert_eq!(verdict.blockers[0].detail.as_deref(), Some("password: hunter2"));
    assert!(!format!("{:?}{}", verdict.check, verdict.blockers[0].message).contains("hunter2"));

    let foreign = condition("ComparisonError").set("spec.source.repoURL", "https://git.example.com/other/team");
    let judgement = World::with([foreign]).judge();
    assert_eq!(judgement.verdicts[0].blockers[0].reason, Reason::CannotCompare);
    assert!(!format!("{:?}", (judgement.verdicts, judgement.status, judgement.problems)).contains("hunter2"));
}

#[test]
fn a_long_list_of_names_is_counted_rather_than_cut() {
    let apps = (10..50).map(|number| app(&format!("a-service-with-a-long-name-{number}")).health("Degraded"));
    let verdict = World::with(apps).verdict();
    assert!(verdict.check.description.ends_with("long-name-12 and 37 more"), "{}", verdict.check.description);
    assert_eq!(verdict.blockers.len(), 10);
}

#[test]
fn apps_of_one_name_are_told_apart() {
    let twin = web().set("metadata.namespace", "team").health("Degraded");
    assert_eq!(World::with([web(), twin]).verdict().check.description, "Degraded: team/web");
}

#[test]
fn a_bad_spec_names_its_field() {
    let expression = json!({"matchExpressions": [{"key": "team", "operator": "Is"}]});
    for (fields, field) in [
        (json!({"applicationSelector": expression}), "spec.applicationSelector"),
        (json!({"settleTime": "5"}), "spec.settleTime"),
        (json!({"maxStatusAge": "1d"}), "spec.maxStatusAge"),
        (json!({"tolerate": {"degraded": "-1m"}}), "spec.tolerate.degraded"),
        (json!({"url": {"template": "{{ if }}"}}), "spec.url.template"),
    ] {
        let blocker = parse_gate(fields).err().unwrap();
        assert_eq!(blocker.reason, Reason::InvalidSpec);
        assert!(blocker.message.starts_with(field), "{}", blocker.message);
    }
}

#[test]
fn the_link_sees_the_environment_and_the_fresh_status() {
    let template = "https://cd.example.com/{{ .Environment }}/{{ range .ArgoCDCommitStatus.Status.ApplicationsSelected }}{{ .Name }}{{ end }}";
    let verdict = World::green(json!({"url": {"template": template}})).verdict();
    assert_eq!(verdict.check.url.as_deref(), Some("https://cd.example.com/dev/web"));
}

#[test]
fn a_link_that_fails_to_render_gives_no_green_and_hides_no_failure() {
    let mut world = World::new(json!({"url": {"template": "ftp://{{ .Environment }}"}}));
    world.put(web());
    assert!(!world.verdict().resumed);
    assert_eq!(world.settle().blockers[0].reason, Reason::InvalidSpec);
    assert_eq!(world.judge().problems.len(), 1);
    world.put(web().health("Degraded"));
    assert_eq!(world.verdict().check.phase, Phase::Failure);
}
