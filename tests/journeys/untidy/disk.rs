//! The controller's disk is only a cache.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{FileExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use testbed::{
    Controller, Edit, Launch, Options, Project, Setup, Testbed,
    project::{FIRST_IMAGE, NAME, deployment},
};

use crate::reading::{STRATEGY, V1, V2, fault, live};

/// The controller's log is a file too, and stays below this.
const ROOM: usize = 512 << 10;
const PACK_HEADER_BYTES: u64 = 12;

fn packs(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => found.extend(packs(&path)?),
            path if path.extension().is_some_and(|extension| extension == "pack") => found.push(path),
            _ => {}
        }
    }
    Ok(found)
}

fn rot(pack: &Path) -> Result<()> {
    fs::set_permissions(pack, Permissions::from_mode(0o600))?;
    let junk = vec![0xAA; (pack.metadata()?.len() - PACK_HEADER_BYTES).try_into()?];
    Ok(File::options().write(true).open(pack)?.write_all_at(&junk, PACK_HEADER_BYTES)?)
}

/// Unlike a small file system, this needs no privilege.
fn limit_file_size(controller: &Controller, bytes: &str) -> Result<()> {
    let arguments = [format!("--pid={}", controller.pid()?), format!("--fsize={bytes}:")];
    ensure!(Command::new("prlimit").args(arguments).status()?.success(), "prlimit failed");
    Ok(())
}

#[tokio::test]
async fn a_corrupt_mirror_is_fetched_afresh_and_a_full_disk_is_named_and_outlasted() -> Result<()> {
    let wrapper = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/journeys/untidy/survive-file-limit.sh");
    let launch = Launch::new(wrapper).env("GREENLIGHT", env!("CARGO_BIN_EXE_greenlight"));
    let testbed = Testbed::private(Setup { controller: Some(launch), ..crate::setup() }).await?;
    let controller = testbed.controller()?;
    let project = Project::with(&testbed, "disk", Options::environments(&["dev"])).await?;
    project.promote().await?;
    live(&project, "dev", FIRST_IMAGE).await?;

    let rotten = packs(controller.tmp_dir())?;
    assert!(!rotten.is_empty());
    rotten.iter().try_for_each(|pack| rot(pack))?;
    project.release(V1).await?;
    let tip = live(&project, "dev", V1).await?;
    let left = async || Ok(rotten.iter().filter(|pack| pack.exists()).count());
    project.until("the rotten packs to be dropped", left, |&left| left == 0).await?;

    limit_file_size(controller, &ROOM.to_string())?;
    let mut noise = fastrand::Rng::with_seed(1);
    let large: String = (0..2 * ROOM).map(|_| noise.alphanumeric()).collect();
    let edits = [Edit::write("dev/manifest.yaml", deployment(V2)), Edit::write("dev/large.txt", large)];
    project.release_edits("Release more than fits", &edits).await?;
    fault(&project, STRATEGY, &["mirror cannot be written", "Make room under TMPDIR"]).await?;
    assert_eq!(project.tip("dev")?, tip);

    limit_file_size(controller, "unlimited")?;
    live(&project, "dev", V2).await?;
    project.wait_for_ready(STRATEGY, NAME, true).await?;
    assert_eq!(project.repository.pulls().await?.len(), 2);
    Ok(())
}
