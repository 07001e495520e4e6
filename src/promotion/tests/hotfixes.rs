//! No hotfix is lost unasked.

use super::world::{GONE, World, path};
use crate::{
    api::OnHotfix,
    model::{Content, Mode, Phase, Reason::*},
};

/// A file with three settings, far enough apart for git to merge them.
fn app(image: u8, replicas: u8, memory: u8) -> String {
    format!("image: {image}\n\n\n\nreplicas: {replicas}\n\n\n\nmemory: {memory}\n")
}

#[track_caller]
fn assert_held(world: &World, name: &str, file: &str) {
    let file = world.env(name).scope.root.join(&path(file)).to_string();
    assert_eq!(world.waits(name), [(Hotfix, file.as_str())]);
}

#[test]
fn a_hotfix_holds_a_release_until_all_of_it_is_ported() {
    for mut world in World::layouts() {
        world.ship(&app(1, 1, 1)).run().edit("prod", &[("app.yaml", &app(1, 5, 5))]);
        // Beside the hotfix, against it, and with half of it.
        for release in [app(2, 1, 1), app(2, 3, 3), app(2, 5, 1)] {
            assert_held(world.ship(&release).run(), "prod", "app.yaml");
            assert_eq!(world.live()[2], app(1, 5, 5));
        }
        assert_eq!(world.ship(&app(2, 5, 5)).run().live()[2], app(2, 5, 5));
    }
}

#[test]
fn a_hotfix_holds_a_release_that_changes_only_other_files() {
    for text in ["patched", GONE] {
        for mut world in World::layouts() {
            world.ship_files(&[("conf/db.yaml", "db")]).run().edit("prod", &[("conf/db.yaml", text)]);
            assert_held(world.ship("v2").run(), "prod", "conf/db.yaml");
        }
    }
}

#[test]
fn reverting_the_hotfix_lets_the_release_in() {
    for mut world in World::layouts() {
        world.edit("prod", &[("app.yaml", "patched")]).ship("v2").run();
        assert_eq!(world.edit("prod", &[("app.yaml", "v1")]).run().live(), ["v2"; 3]);
    }
}

#[test]
fn merging_by_hand_overwrites_the_whole_hotfix_and_later_releases_flow() {
    for mut world in World::layouts() {
        world.ship_files(&[("conf/db.yaml", "db")]).run().edit("prod", &[("conf/db.yaml", "patched")]);
        world.ship("v2").run().merge_by_hand("prod").run();
        assert_eq!((world.file("prod", "conf/db.yaml").unwrap(), world.waits("prod")), ("db".into(), vec![]));
        assert_eq!(world.ship("v3").run().live(), ["v3"; 3]);
    }
}

#[test]
fn overwrite_leaves_no_half_of_a_hotfix() {
    for mut world in World::layouts() {
        world.pipeline.on_hotfix = OnHotfix::Overwrite;
        world.ship(&app(1, 1, 1)).run().edit("prod", &[("app.yaml", &app(1, 5, 5))]);
        assert_eq!(world.run().live()[2], app(1, 5, 5), "nothing new was proposed");
        assert_eq!(world.ship(&app(2, 5, 1)).run().live()[2], app(2, 5, 1));
    }
}

#[test]
fn a_hotfix_made_while_the_pull_request_is_open_holds_it() {
    for mut world in World::layouts() {
        world.fail("staging").ship("v2").run().edit("prod", &[("app.yaml", "patched")]);
        assert_held(world.heal("staging").run(), "prod", "app.yaml");
        assert!(world.pull(world.open_pull("prod").unwrap()).text.body.contains("app.yaml"));
    }
}

#[test]
fn a_release_does_not_pass_beyond_a_hotfix() {
    for mut world in World::layouts() {
        world.fail("staging").ship("bad").run().edit("staging", &[("app.yaml", "patched")]);
        assert_eq!(world.heal("staging").run().live(), ["bad", "patched", "v1"]);
        assert_eq!(world.waits("prod"), [(UpstreamAltered, "staging")]);
        assert!(world.status("prod").blockers[0].message.contains("app.yaml"));
        assert_eq!(world.order("prod"), Some(Phase::Pending));
        assert_eq!(world.ship("patched").run().live(), ["patched"; 3]);
    }
}

#[test]
fn a_revert_by_hand_is_not_undone_and_its_health_proves_nothing() {
    for mut world in World::layouts() {
        world.fail("dev").ship("bad").run();
        let before = world.tip("staging");
        world.heal("dev").fail("staging").run().revert_to("staging", before);
        assert_eq!(world.heal("staging").run().live(), ["bad", "v1", "v1"]);
        assert_eq!(world.open_pull("staging"), None);
        assert_eq!(world.ship("v1").run().ship("v3").run().live(), ["v3"; 3]);
    }
}

#[test]
fn a_file_added_beside_the_release_is_no_hotfix_and_stays() {
    for mut world in World::layouts() {
        world.edit("staging", &[("conf/extra.yaml", "mine")]);
        for version in ["v2", "v3"] {
            assert_eq!(world.ship(version).run().live(), [version; 3]);
            assert_eq!(world.file("staging", "conf/extra.yaml").unwrap(), "mine");
        }
    }
}

#[test]
fn a_file_added_by_hand_is_a_hotfix_once_a_release_needs_its_place() {
    for (mine, theirs) in [("conf/x", "conf/x"), ("conf/x", "conf/x/y"), ("conf/x/y", "conf/x")] {
        for mut world in World::layouts() {
            world.edit("prod", &[(mine, "mine")]).ship_files(&[(theirs, "theirs")]);
            assert_held(world.run(), "prod", mine);
        }
    }
}

#[test]
fn a_change_of_mode_is_a_hotfix() {
    let mut world = World::hydrated();
    let executable =
        |world: &World, text| (path("app.yaml"), Content::Existing(world.repo.entry(Mode::Executable, text)));
    world.repo.commit_edits("prod", vec![executable(&world, "v1")], "Edit\n");
    assert_held(world.ship("v2").run(), "prod", "app.yaml");
    assert_eq!(world.ship_edits(&[executable(&world, "v3")]).run().live(), ["v3"; 3]);
}

#[test]
fn a_hotfix_that_was_reverted_may_be_released_later() {
    for mut world in World::layouts() {
        world.edit("prod", &[("app.yaml", "v2")]).run().edit("prod", &[("app.yaml", "v1")]).run();
        assert_eq!(world.ship("v2").run().live(), ["v2"; 3]);
    }
}

#[test]
fn a_hotfix_is_seen_where_the_proposed_branch_is_deleted_on_merge() {
    for mut world in World::layouts() {
        world.deletes_on_merge = true;
        world.ship("v2").run().edit("prod", &[("app.yaml", "patched")]).run();
        assert_held(world.ship("v3").run(), "prod", "app.yaml");
    }
}

#[test]
fn a_hotfix_is_seen_after_a_person_merged_or_squashed() {
    for mut world in World::layouts() {
        world.fail("staging").ship("v2").run().merge_by_hand("prod").heal("staging").run();
        world.edit("prod", &[("app.yaml", "patched")]).run();
        assert_held(world.ship("v3").run(), "prod", "app.yaml");
    }
}

#[test]
fn forking_the_proposed_branch_from_a_hotfix_does_not_make_it_the_release() {
    let mut world = World::hydrated();
    world.fail("dev").ship("bad").run().edit("dev", &[("app.yaml", "patched")]);
    world.repo.point("dev-next", world.tip("dev"));
    assert_eq!(world.heal("dev").run().live(), ["patched", "v1", "v1"]);
    assert_eq!(world.waits("staging"), [(UpstreamAltered, "dev")]);
}

#[test]
fn a_hotfix_is_ported_where_the_hydrator_notes_that_it_renders_the_same() {
    let mut world = World::hydrated();
    world.repo.delete("dev-next");
    let release = world.edit("dev", &[("app.yaml", "patched")]).run().release();
    world.note(world.tip("dev"), release).hydrate("staging", release, "patched").run();
    assert_eq!((world.waits("dev"), world.waits("staging")), (vec![], vec![]));
    assert_eq!(world.live(), ["patched", "patched", "v1"]);
}

#[test]
fn a_hotfix_that_only_a_note_ported_holds_its_next_change_for_a_person() {
    let mut world = World::hydrated();
    world.repo.delete("dev-next");
    let release = world.edit("dev", &[("app.yaml", "patched")]).release();
    world.note(world.tip("dev"), release).run();
    assert_held(world.ship("v3").run(), "dev", "app.yaml");
    assert_eq!(world.merge_by_hand("dev").run().live(), ["v3"; 3]);
}

#[test]
fn a_rollback_that_a_person_squashed_looks_like_a_revert_and_holds_for_a_person() {
    let mut world = World::hydrated_with("environments: [{branch: prod}]\nmergeMethod: squash");
    let first = world.repo.tip("main").unwrap();
    world.ship("v2").run().pipeline.environments[0].auto_merge = false;
    world.hydrate("prod", first, "v1").run().merge_by_hand("prod").run();
    assert_eq!(world.ship("v3").run().reasons("prod"), [Hotfix, ManualMerge]);
    assert_eq!(world.merge_by_hand("prod").run().waits("prod"), []);
    assert_eq!(world.live(), ["v3"]);
}

#[test]
fn a_hotfix_outlives_the_deletion_of_a_proposed_branch_that_never_needed_a_merge() {
    let mut world = World::folders();
    world.edit("prod", &[("app.yaml", "patched")]).run().repo.delete("main-next/envs/prod");
    assert_eq!(world.run().live(), ["v1", "v1", "patched"]);
}
