//! An Application's JSON, all the way to the verdict on an environment.

#![no_main]

use std::{sync::LazyLock, time::Duration};

use greenlight::{
    api::ArgoCDCommitStatus,
    argocd::{Application, Apps, Gate, Memory, Scene, Target, judge},
    model::{Branch, Moment, Now, Phase, RefTarget, Refs, RepoId, Sha, Verdict},
};
use greenlight_fuzz::assert_short_line;
use serde_json::{Value, json};

const COMMIT: Sha = Sha::Sha1([0xab; 20]);

static GATE: LazyLock<Gate> = LazyLock::new(|| {
    let spec = json!({"promotionStrategyRef": {"name": "shop"}, "applicationSelector": {}, "settleTime": "0s"});
    Gate::parse(&ArgoCDCommitStatus::new("health", serde_json::from_value(spec).unwrap())).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (read, json) = (serde_json::from_str::<Application>(text), serde_json::from_str::<Value>(text));
    assert!(read.is_ok() || json.is_err(), "one odd Application must not fail a whole list");
    let Ok(application) = read else { return };
    let verdict = verdict(application);
    assert_short_line(&verdict.check.description, 140);
    assert_eq!(verdict.blockers.is_empty(), verdict.check.phase == Phase::Success, "every wait has a name");
    if let (Phase::Success, Ok(json)) = (verdict.check.phase, json) {
        assert_proven(&json);
    }
});

/// What any green needs, read without the product's parser.
fn assert_proven(app: &Value) {
    let status = &app["status"];
    assert_eq!(status["health"]["status"], "Healthy");
    assert_eq!(status["sync"]["status"], "Synced");
    assert!(status["sync"].to_string().to_lowercase().contains(&COMMIT.to_string()));
    assert!(status["reconciledAt"].is_string());
    assert!(app["operation"].is_null() && app["metadata"]["deletionTimestamp"].is_null());
    assert!(matches!(status["operationState"]["phase"].as_str(), None | Some("" | "Succeeded")));
}

fn verdict(application: Application) -> Verdict {
    let now = Now { moment: Moment(Duration::from_secs(1)), date: "2027-01-01T00:00:00Z".parse().unwrap() };
    let mut apps = Apps::default();
    apps.set_gate((), GATE.selector.clone(), GATE.max_status_age);
    apps.upsert(application.into_app(""), now);
    let target = Target {
        name: "dev",
        branch: &Branch::parse("dev").unwrap(),
        selector: None,
        proposal_branches: &[Branch::parse("dev-next").unwrap()],
        commit: Some(COMMIT),
        is_current: &|sha| sha == COMMIT,
    };
    let targets = [("refs/heads/dev".into(), RefTarget { id: COMMIT, commit: COMMIT })].into();
    let scene = Scene {
        repo: &RepoId::of("https://git.example.com/acme/shop"),
        refs: &Refs { default_branch: None, targets },
        targets: &[target],
        apps: &apps.selected(&()),
        missing_data: None,
    };
    judge(&GATE, &scene, &mut Memory::restore(None), now).verdicts.remove(0)
}
