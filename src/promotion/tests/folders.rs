//! One branch with a folder for each environment.

use super::world::{FOLDERS, LISTED, World, path};
use crate::model::{Phase, Reason::*};

#[test]
fn only_the_promoted_files_travel_and_no_metadata_is_written() {
    let mut world = World::folders();
    assert_eq!(world.pull_count(), 0);
    world.ship_files(&[("app.yaml", "v2"), ("own.yaml", "dev's"), ("other.yaml", "dev's")]).run();
    let files = world.repo.files(world.tip("prod")).into_keys();
    let in_prod: Vec<_> = files.filter_map(|file| file.relative_to(&path("envs/prod"))).collect();
    assert_eq!(in_prod, [path("app.yaml"), path("own.yaml")]);
    assert_eq!((world.live()[2].as_str(), world.file("prod", "own.yaml").unwrap().as_str()), ("v2", "prod"));
    assert!(world.repo.tip("main-next/envs/prod").is_some());
}

#[test]
fn an_edit_to_any_other_file_is_neither_a_release_nor_a_hotfix() {
    let mut world = World::folders();
    world.edit("dev", &[("own.yaml", "new")]).edit("staging", &[("own.yaml", "new")]).run();
    assert_eq!(world.pull_count(), 0);
    world.fail("staging").ship("v2").run().edit("prod", &[("own.yaml", "newer")]);
    assert_eq!(world.heal("staging").run().live(), ["v2"; 3]);
    assert_eq!(world.file("prod", "own.yaml").unwrap(), "newer");
}

#[test]
fn a_check_sits_on_the_last_commit_that_changed_what_the_environment_reads() {
    let environments = FOLDERS.replace("envs/staging", "envs/staging, paths: [base]");
    let mut world = World::new(&format!("{environments}\n{LISTED}\npromoteFiles: [app.yaml]"));
    for name in ["dev", "staging", "prod"] {
        world.edit(name, &[("app.yaml", "v1")]);
    }
    let (prod, base) = (world.tip("prod"), world.repo.commit("main", &[("base/a.yaml", "new")]));
    world.repo.commit("main", &[("README.md", "About")]);
    assert_eq!(world.run().phase(base, "argocd-health/staging"), Some(Phase::Success));
    assert_eq!(world.phase(prod, "argocd-health/prod"), Some(Phase::Success));
}

#[test]
fn a_glob_stays_within_its_folder() {
    let mut world = World::new(&format!("{FOLDERS}\n{LISTED}\npromoteFiles: ['*.yaml']"));
    world.edit("staging", &[("own.txt", "mine")]).edit("prod", &[("own.txt", "mine")]);
    assert_eq!(world.ship_files(&[("app.yaml", "v1"), ("deep/app.yaml", "v1")]).run().live(), ["v1"; 3]);
    assert_eq!(world.file("prod", "deep/app.yaml"), None);
}

#[test]
fn files_that_the_first_folder_lacks_altogether_are_not_removed_everywhere() {
    let mut world = World::new(&format!("{FOLDERS}\n{LISTED}\npromoteFiles: [app.yaml]"));
    world.edit("dev", &[("app.yml", "v2")]).edit("staging", &[("app.yaml", "v1")]).edit("prod", &[("app.yaml", "v1")]);
    assert_eq!(world.run().live(), ["", "v1", "v1"]);
    assert_eq!(world.reasons("staging"), [InvalidSpec]);
}

#[test]
fn a_release_that_a_person_copied_onward_is_live_and_the_next_follows() {
    let mut world = World::folders();
    world.fail("dev").ship("v2").run().edit("staging", &[("app.yaml", "v2")]).run();
    assert_eq!((world.open_pull("staging"), world.waits("staging")), (None, vec![]));
    assert_eq!(world.heal("dev").ship("v3").run().live(), ["v3"; 3]);
}
