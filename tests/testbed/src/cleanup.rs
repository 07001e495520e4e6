//! Ends the servers and removes their files, however this process ends.
//!
//! Destructors do not run for statics or after a signal. So two small shells each wait for the end of a pipe that
//! only this process holds: one leads the process group that every server joins, the other owns the scratch folder.

use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

const END_GROUP: &str = "kill -s KILL 0";
/// The pause lets dying servers finish their last write.
const REMOVE_FOLDER: &str = r#"for _ in 1 2 3; do sleep 1; rm -rf "$1" && break; done"#;

struct Watchdogs {
    root: PathBuf,
    group_leader: Child,
    _sweeper: Child,
}

static WATCHDOGS: LazyLock<Result<Watchdogs>> = LazyLock::new(|| {
    let root = tempfile::Builder::new().prefix("greenlight-testbed-").tempdir_in(temp_dir())?.keep();
    fs::set_permissions(&root, Permissions::from_mode(0o711))?;
    Ok(Watchdogs { group_leader: at_exit(END_GROUP, &root)?, _sweeper: at_exit(REMOVE_FOLDER, &root)?, root })
});

fn watchdogs() -> Result<&'static Watchdogs> {
    WATCHDOGS.as_ref().map_err(|error| anyhow!("cannot prepare the testbed's scratch folder: {error:#}"))
}

/// Under root, Gitea runs as another user, who must be able to reach its files.
fn temp_dir() -> PathBuf {
    let dir = std::env::temp_dir();
    let open = |dir: &Path| dir.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o001 != 0);
    if rustix::process::geteuid().is_root() && !dir.ancestors().all(open) { "/tmp".into() } else { dir }
}

fn at_exit(script: &str, root: &Path) -> Result<Child> {
    Command::new("sh")
        .args(["-c", &format!("trap '' INT TERM HUP; read -r _; {script}"), "testbed-watchdog"])
        .arg(root)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .context("cannot run sh")
}

/// The process group whose members are killed when this process ends.
pub(crate) fn process_group() -> Result<i32> {
    Ok(watchdogs()?.group_leader.id().try_into()?)
}

/// A private folder that is removed when dropped, and at the latest when this process ends.
pub fn scratch(name: &str) -> Result<TempDir> {
    let private = Permissions::from_mode(0o700);
    Ok(tempfile::Builder::new().prefix(&format!("{name}-")).permissions(private).tempdir_in(&watchdogs()?.root)?)
}
