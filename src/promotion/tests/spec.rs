//! A spec that cannot work is refused, with the field at fault.

use super::world::{FOLDERS, World, parse};
use crate::model::{Phase, Reason};

#[test]
fn a_fault_names_its_field_and_its_cause() {
    for (spec, field, cause) in [
        ("environments: [{branch: 'a b'}]", "environments[0].branch", "a b"),
        ("environments: [{branch: a}, {branch: b, name: a}]", "environments[1].name", "called a"),
        ("environments: [{branch: a, dependsOn: [qa]}]", "environments[0].dependsOn", "qa"),
        ("environments: [{branch: a, dependsOn: [a]}]", "environments[0].dependsOn", "cycle"),
        ("environments: [{branch: a, dependsOn: [b]}, {branch: b}]", "environments[0].dependsOn", "cycle"),
        ("environments: [{branch: a, activePath: ../up}]", "environments[0].activePath", ".."),
        ("environments: [{branch: a}, {branch: refs/heads/a}]", "environments[1].activePath", "share files"),
        (
            "environments: [{name: a, branch: m, activePath: x}, {name: b, branch: m, activePath: ./x/y/}]",
            "environments[1].activePath",
            "a and b",
        ),
        ("sourceBranch: main\nenvironments: [{branch: main}]", "environments[0].branch", "sourceBranch"),
        ("sourceBranch: m\nenvironments: [{branch: a, activePath: x, paths: [base]}]", "environments[0].paths", "base"),
        ("sourceBranch: m\npromoteFiles: [a]\nenvironments: [{branch: a}]", "promoteFiles", "sourceBranch"),
        ("promoteFiles: ['[']\nenvironments: [{branch: a}]", "promoteFiles", "["),
    ] {
        let fault = parse(spec).unwrap_err();
        assert_eq!((fault.reason, fault.subject), (Reason::InvalidSpec, format!("spec.{field}")), "{spec}");
        assert!(fault.message.contains(cause), "{}", fault.message);
    }
}

#[test]
fn spellings_of_a_branch_and_a_path_give_the_same_refs() {
    let clean = parse("activePath: apps/web\nenvironments: [{branch: dev}]").unwrap();
    let typed = parse("activePath: ./apps//web/\nenvironments: [{branch: \" dev\\n\"}]").unwrap();
    assert_eq!((typed.refs(), &typed.environments[0].name), (clean.refs(), &clean.environments[0].name));
    assert!(clean.refs().contains("refs/heads/dev-next/apps/web"));
}

#[test]
fn an_environment_on_a_tag_is_checked_on_its_commit() {
    let mut world = World::new("environments: [{branch: stable}]");
    let commit = world.repo.commit("refs/tags/stable", &[("app.yaml", "v1")]);
    assert_eq!(world.run().phase(commit, "argocd-health/stable"), Some(Phase::Success));
    assert_eq!(world.problems(), []);
}

#[test]
fn a_mistyped_folder_is_named() {
    let mut world = World::new(FOLDERS);
    world.repo.commit("main", &[("envs/dev/a", "1"), ("envs/staging/a", "1"), ("envs/production/a", "1")]);
    assert_eq!(world.run().problems(), [Reason::InvalidSpec]);
    assert!(world.plan.problems[0].message.contains("envs/prod "));
}
