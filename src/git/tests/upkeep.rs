use std::{
    sync::{Arc, mpsc},
    thread,
};

use super::host::{Host, MAIN, noise};
use crate::{
    git::compact::MAX_PACKS,
    model::{Git, Sha},
};

const NEXT: &str = "refs/heads/next";

/// A branch is force-pushed again and again, beside one that grows and a commit that no ref leads to.
#[tokio::test]
async fn disk_stays_level_while_reads_go_on() {
    let host = Host::new().await;
    let mut tip = host.commit("main", None, &noise(0, 200_000));
    let (first, blob, by_id) = (tip, host.id("main:file"), host.commit("other", None, "by id"));
    host.sync(&[MAIN], &[by_id]).await.unwrap();

    let (stop, stopped) = mpsc::channel::<()>();
    let mirror = Arc::clone(&host.mirror);
    let reader = thread::spawn(move || {
        while stopped.try_recv() == Err(mpsc::TryRecvError::Empty) {
            assert_eq!(mirror.blob(blob, usize::MAX).unwrap().len(), 200_000);
        }
    });
    let mut proposals: Vec<Sha> = Vec::new();
    for round in 1..=4 * MAX_PACKS as u64 {
        tip = host.commit("main", Some(tip), &round.to_string());
        proposals.push(host.commit("next", Some(tip), &noise(round, 6_000)));
        host.sync(&[MAIN, NEXT], &[by_id]).await.unwrap();
        // Not counted on disk, where the reader may keep the packs from before a compaction for a moment.
        let sizes: Vec<_> = host.mirror.store().unwrap().packs().list.iter().map(|pack| pack.bytes).collect();
        let (packs, bytes) = (sizes.len(), sizes.iter().sum::<u64>());
        assert!(packs < MAX_PACKS && bytes < 500_000, "{packs} packs, {bytes} bytes");
        assert!(proposals.iter().rev().take(2).all(|&id| host.file(id).len() == 6_000));
    }
    drop(stop);
    reader.join().unwrap();

    assert!(host.files().len() < 2 * MAX_PACKS);
    assert!(!host.mirror.has(proposals[0]) && host.mirror.commit(proposals[0]).is_err());
    assert_eq!(host.mirror.merge_bases(tip, first).unwrap(), [first]);
    assert_eq!(host.file(by_id), "by id");
    assert!(!host.mirror.is_damaged());
    assert_eq!(host.exchanges().len(), 2 * (proposals.len() + 1));
}

#[tokio::test]
async fn a_dropped_mirror_leaves_no_file() {
    let mut host = Host::new().await;
    host.commit("main", None, "one");
    host.sync(&[MAIN], &[]).await.unwrap();
    assert_eq!(host.files().len(), 2);
    host.mirror = Arc::new(host.cache.mirror());
    assert!(host.files().is_empty());
}
