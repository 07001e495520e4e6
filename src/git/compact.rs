//! Keeps a mirror's size and its number of packs level, with `git pack-objects`.
//!
//! That is the part of `git repack` that deletes nothing. We swap the packs ourselves, so a read that has begun
//! keeps the files that it began with.

use std::{fs, io, path::Path, process::Stdio, sync::Arc, time::Duration};

use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{Mirror, disk_error, host_error, lock, pack::Packs, store::Store, sync::Setbacks};
use crate::model::{GitError, HostError, HostFault, text};

/// Every fetch and push adds a pack, and a read may look in each.
pub const MAX_PACKS: usize = 24;
/// If compaction keeps failing, fetching afresh does the same job.
const HOPELESS_PACKS: usize = 4 * MAX_PACKS;
const MAX_COMPACTION_TIME: Duration = Duration::from_secs(10 * 60);
const MAX_QUOTED_CHARS: usize = 300;
/// The child's memory counts against our container's limit.
const SETTINGS: [&str; 7] = [
    "core.deltaBaseCacheLimit=4m",
    "core.fsync=none",
    "core.packedGitLimit=32m",
    "core.packedGitWindowSize=8m",
    "pack.deltaCacheSize=4m",
    "pack.threads=1",
    "pack.windowMemory=8m",
];

/// For the holder of the mirror's turn. A failure leaves the mirror as it was.
pub async fn if_due(mirror: &Arc<Mirror>, store: Arc<Store>, setbacks: &mut Setbacks) {
    let packs = store.packs().list.len();
    if packs < MAX_PACKS || setbacks.failed_compaction == Some(packs) {
        return;
    }
    let _permit = mirror.shared.compactions.acquire().await;
    setbacks.failed_compaction = None;
    if let Err(error) = compact(mirror, store.clone()).await {
        tracing::warn!(%error, packs, "cannot compact a mirror");
        setbacks.failed_compaction = Some(packs);
        if packs >= HOPELESS_PACKS {
            store.condemn(&GitError::Damaged("it has too many packs".into()));
        }
    }
}

/// Merges the newer packs, which is cheap however long the history is. Only once they outweigh the oldest is
/// everything rewritten, without the objects that are no longer wanted.
async fn compact(mirror: &Arc<Mirror>, store: Arc<Store>) -> Result<(), HostError> {
    let before = store.packs();
    let Some((oldest, newer)) = before.list.split_first() else { return Ok(()) };
    let roots: Vec<_> = {
        let roots = lock(&store.roots);
        roots.current.keys().chain(roots.earlier.keys()).copied().collect()
    };
    let (selection, input, mut after) = if newer.iter().map(|pack| pack.bytes).sum::<u64>() < oldest.bytes {
        let name = |path: &Path| format!("{}\n", path.file_name().unwrap_or_default().display());
        let input = newer.iter().map(|pack| name(&pack.path)).chain(["^".into(), name(&oldest.path)]).collect();
        ("--stdin-packs", input, Packs { edition: before.edition, list: vec![oldest.clone()] })
    } else {
        let input: String = roots.iter().map(|id| format!("{id}\n")).collect();
        ("--revs", input, Packs { edition: mirror.shared.serial(), list: Vec::new() })
    };
    drop(before);

    let workshop = mirror.on_disk(|mirror| workshop(&*mirror.store_or_create()?).map_err(disk_error)).await?;
    let running = tokio::time::timeout(MAX_COMPACTION_TIME, pack_objects(workshop.path(), selection, input));
    let hash = running.await.map_err(io::Error::from).flatten();
    let hash = hash.map_err(|error| HostError::new(HostFault::Disk, format!("git pack-objects: {error}")))?;
    let swap = move |_: &Mirror| {
        after.list.push(store.adopt(&workshop.path().join(format!("new-{hash}.pack"))).map_err(disk_error)?);
        for id in roots {
            if !after.contains(id).map_err(host_error)? {
                return Err(host_error(GitError::Missing(id)));
            }
        }
        store.set_packs(after);
        Ok(())
    };
    mirror.on_disk(swap).await
}

/// An empty repository that borrows the mirror's objects, and takes whatever a killed `git` leaves behind.
fn workshop(store: &Store) -> io::Result<TempDir> {
    let folder = store.scratch()?;
    for name in ["refs", "objects/info", "objects/pack"] {
        fs::create_dir_all(folder.path().join(name))?;
    }
    fs::write(folder.path().join("HEAD"), "ref: refs/heads/none\n")?;
    fs::write(folder.path().join("objects/info/alternates"), "../..\n")?;
    Ok(folder)
}

/// Writes `new-<hash>.pack` and its index, and returns the hash.
async fn pack_objects(repository: &Path, selection: &str, input: String) -> io::Result<String> {
    let mut child = Command::new("git")
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .envs([("GIT_DIR", "."), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")])
        .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
        .args(["pack-objects", "--quiet", "--delta-base-offset", selection, "new"])
        .current_dir(repository)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let stdin = child.stdin.take();
    let feed = async move { stdin.ok_or(io::ErrorKind::BrokenPipe)?.write_all(input.as_bytes()).await };
    let (fed, output) = tokio::join!(feed, child.wait_with_output());
    let output = output?;
    if !output.status.success() {
        let said = text::one_line(&String::from_utf8_lossy(&output.stderr), MAX_QUOTED_CHARS);
        return Err(io::Error::other(format!("{}: {said}", output.status)));
    }
    fed.map(|()| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
