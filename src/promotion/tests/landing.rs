//! What lands is what was proposed, byte for byte, and nothing outside `activePath` changes.

use super::world::{GONE, World, path};
use crate::{
    gate::ORDER_KEY,
    model::{Content, Entry, MergeMethod, Mode, Phase, Reason::*, RepoPath, Sha},
    promotion::Rival,
};

fn head_branch(world: &World, name: &str) -> String {
    world.pull(world.open_pull(name).unwrap()).head_branch.clone().unwrap()
}

#[test]
fn the_common_case_merges_the_proposed_branch_itself() {
    let mut world = World::hydrated();
    assert_eq!(head_branch(world.fail("staging").ship("v2").run(), "prod"), "prod-next");
    world.heal("staging").run();
    assert_eq!(world.repo.files(world.tip("prod")), world.repo.files(world.proposal("prod")));
    assert_eq!(world.repo.tip("prod-promote"), None);
}

#[test]
fn a_revert_in_the_source_lands_even_after_a_squash() {
    for mut world in World::layouts() {
        world.ship_files(&[("app.yaml", "v2"), ("conf/new.yaml", "new")]).run();
        assert_eq!(world.file("prod", "conf/new.yaml").unwrap(), "new");
        world.ship_files(&[("app.yaml", "v1"), ("conf/new.yaml", GONE)]).run();
        assert_eq!(world.live(), ["v1"; 3]);
        assert_eq!(world.file("prod", "conf/new.yaml"), None);
    }
}

#[test]
fn a_file_becomes_a_folder_and_a_file_again() {
    for mut world in World::layouts() {
        world.ship_files(&[("conf/db", "file")]).run();
        world.ship_files(&[("conf/db", GONE), ("conf/db/a.yaml", "inside")]).run();
        assert_eq!(world.file("prod", "conf/db/a.yaml").unwrap(), "inside");
        world.ship_files(&[("conf/db/a.yaml", GONE), ("conf/db", "again")]).run();
        assert_eq!(world.file("prod", "conf/db").unwrap(), "again");
    }
}

#[test]
fn links_modes_submodules_and_odd_names_arrive_as_they_are() {
    for mut world in World::layouts() {
        let (conf, entry) = (path("conf"), |mode| world.repo.entry(mode, "../app.yaml"));
        let submodule = Entry { mode: Mode::Submodule, id: Sha::Sha1([7; 20]) };
        let mut files = [
            (conf.child(b"link"), entry(Mode::Symlink)),
            (conf.child(b"run.sh"), entry(Mode::Executable)),
            (conf.child(b"chart"), submodule),
            (conf.child("größe 設定.yaml".as_bytes()), entry(Mode::File)),
            (conf.child(b"latin-\xe9\n.yaml"), entry(Mode::File)),
        ];
        for _ in 0..2 {
            world.ship_edits(&files.clone().map(|(path, entry)| (path, Content::Existing(entry)))).run();
            let (root, landed) = (&world.env("prod").scope.root, world.repo.files(world.tip("prod")));
            for (path, entry) in &files {
                assert_eq!(landed.get(&root.join(path)), Some(entry), "{path}");
            }
            // The second release changes no file's bytes.
            (files[0].1.mode, files[1].1.mode, files[2].1.id) = (Mode::File, Mode::File, Sha::Sha1([8; 20]));
        }
    }
}

#[test]
fn nothing_outside_the_active_path_changes() {
    let mut world = World::monorepo();
    world.repo.commit("prod", &[("apps/api/app.yaml", "theirs"), ("apps/web2/app.yaml", "theirs")]);
    world.repo.commit("prod-next/apps/web", &[("apps/api/app.yaml", "stale"), ("stray.yaml", "stray")]);
    assert_eq!(world.ship("v2").run().live(), ["v2"; 3]);
    let files: Vec<_> = world.repo.files(world.tip("prod")).keys().map(RepoPath::to_string).collect();
    assert_eq!(files, ["apps/api/app.yaml", "apps/web/app.yaml", "apps/web/hydrator.metadata", "apps/web2/app.yaml"]);
    assert_eq!(world.repo.text(world.tip("prod"), &path("apps/api/app.yaml")).unwrap(), "theirs");
}

#[test]
fn a_siblings_merge_moves_no_check_head_or_history() {
    let mut world = World::monorepo();
    let before = world.fail("staging").ship("v2").run().plan.clone();
    world.repo.commit("staging", &[("apps/api/app.yaml", "v9")]);
    world.repo.commit("prod", &[("apps/api/app.yaml", "v9")]);
    assert_eq!(world.pass().wants, before.wants);
    assert_eq!(world.plan.status, before.status);
}

#[test]
fn a_head_that_we_built_repeats_the_proposals_checks_and_follows_the_proposal() {
    let mut world = World::monorepo();
    assert_eq!(head_branch(world.fail("staging").ship("v2").run(), "prod"), "prod-promote/apps/web");
    assert_eq!(world.phase(world.proposal("prod"), ORDER_KEY), Some(Phase::Pending));
    assert_eq!(world.order("prod"), Some(Phase::Pending));
    assert_eq!(world.status("prod").proposed.hydrated.sha, world.proposal("prod").to_string());

    let (pull, proposal) = (world.open_pull("prod"), world.ship("v3").proposal("prod"));
    assert_eq!(world.run().open_pull("prod"), pull);
    assert_eq!(world.heal("staging").run().live(), ["v3"; 3]);
    assert_eq!(world.proposal("prod"), proposal, "the hydrator's branch was pushed to");
}

#[test]
fn a_commit_that_someone_adds_to_our_head_never_lands() {
    let mut world = World::monorepo();
    world.fail("staging").ship("v2").run();
    world.repo.commit("prod-promote/apps/web", &[("apps/web/app.yaml", "unchecked")]);
    assert_eq!(world.heal("staging").run().live(), ["v2"; 3]);
}

#[test]
fn releases_keep_landing_where_the_host_deletes_branches_on_merge() {
    for mut world in World::layouts() {
        world.deletes_on_merge = true;
        for version in ["v2", "v3", "v2"] {
            assert_eq!(world.ship(version).run().live(), [version; 3]);
            assert_eq!((world.waits("prod"), world.problems()), (vec![], vec![]));
        }
    }
}

#[test]
fn a_proposed_branch_may_be_force_pushed_with_no_history() {
    for method in [MergeMethod::Merge, MergeMethod::Squash] {
        let mut world = World::hydrated();
        world.pipeline.merge_method = method;
        world.ship_files(&[("old.yaml", "old")]).run();
        for next in ["dev-next", "staging-next", "prod-next"] {
            world.repo.delete(next);
            world.repo.commit(next, &[]);
        }
        assert_eq!(world.ship("v2").run().live(), ["v2"; 3]);
        assert_eq!(world.file("prod", "old.yaml"), None);
    }
}

#[test]
fn an_environment_that_is_force_pushed_back_must_pass_its_gates_again() {
    let mut world = World::hydrated();
    let before = world.tip("staging");
    world.fail("staging").ship("v2").run().repo.point("staging", before);
    assert_eq!(world.fail("dev").heal("staging").run().live(), ["v2", "v1", "v1"]);
    assert!(world.waits("prod").contains(&(UpstreamBehind, "staging")));
    assert_eq!(world.heal("dev").run().live(), ["v2"; 3]);
}

#[test]
fn a_persons_pull_over_our_promotion_and_a_siblings_is_no_hotfix() {
    let mut world = World::monorepo();
    let stale = world.tip("prod");
    let ours = world.ship("v2").run().tip("prod");
    // The sibling's promotion is worded as ours is.
    let siblings = world.repo.commit("prod-next/apps/api", &[("apps/api/app.yaml", "v1")]);
    let message = world.repo.message(ours).replace("apps/web", "apps/api");
    let message = message.replace(&world.proposal("prod").to_string(), &siblings.to_string());
    let edits = world.repo.edits(&path("apps/api"), &[("app.yaml", "v1")]);
    let remote = world.repo.commit_edits("prod", edits, &message);

    world.repo.point("prod", stale);
    let local = world.repo.commit("prod", &[("README.md", "About")]);
    let pulled = world.repo.snapshot(&[local, remote], &world.repo.merged(local, remote), "Merge branch 'prod'\n");
    world.repo.point("prod", pulled);
    assert_eq!(world.ship("v3").run().waits("prod"), []);
    assert_eq!(world.live(), ["v3"; 3]);
}

#[test]
fn nothing_lands_where_another_strategy_writes_the_same_files() {
    let mut world = World::monorepo();
    world.rivals[0] = Some(Rival { strategy: "shop/all".into(), path: path("apps") });
    assert_eq!(world.ship("v2").run().live(), ["v1"; 3]);
    assert_eq!(world.waits("dev"), [(PathsOverlap, "PromotionStrategy shop/all")]);
}

#[test]
fn a_landed_proposal_that_the_mirror_lacks_is_asked_for_before_anything_is_done() {
    let (mut world, lost) = (World::hydrated(), Sha::Sha1([7; 20]));
    let message = world.repo.message(world.tip("dev")).replace(&world.proposal("dev").to_string(), &lost.to_string());
    let squashed = world.repo.snapshot(&[], &world.repo.files(world.tip("dev")), &message);
    world.repo.point("dev", squashed);
    assert_eq!(world.ship("v2").pass().wants.actions, []);
    assert!(world.plan.wants.commits.contains(&lost));

    world.unavailable.insert(lost);
    assert_eq!(world.run().live(), ["v2"; 3]);
}
