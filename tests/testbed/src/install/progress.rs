//! Shows how far an install has come.

use std::{
    collections::HashMap,
    io::Write,
    sync::{
        Arc, Mutex,
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use rattler::install::{Reporter, Transaction};
use rattler_conda_types::{PrefixRecord, RepoDataRecord};

use crate::runtime::lock;

const INTERVAL: Duration = Duration::from_secs(3);
const MEGABYTE: u64 = 1_000_000;

/// Writes to the real standard error, since `cargo test` captures the print macros.
pub(super) fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "testbed: {line}");
}

#[derive(Default)]
struct Counts {
    packages: usize,
    installed: usize,
    bytes: u64,
    received: HashMap<usize, u64>,
}

#[derive(Clone, Default)]
pub(super) struct Progress(Arc<Mutex<Counts>>);

impl Progress {
    /// Prints a line every few seconds, until the result is dropped.
    pub(super) fn show(&self) -> mpsc::Sender<()> {
        let (alive, ended) = mpsc::channel();
        let (progress, started) = (self.clone(), Instant::now());
        std::thread::spawn(move || {
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                say(&format!("{} ({} s)", progress.describe(), started.elapsed().as_secs()));
            }
        });
        alive
    }

    pub(super) fn downloading(&self, records: &[RepoDataRecord]) -> Progress {
        let bytes = records.iter().filter_map(|record| record.package_record.size).sum();
        *lock(&self.0) = Counts { packages: records.len(), bytes, ..Counts::default() };
        self.clone()
    }

    fn describe(&self) -> String {
        let Counts { packages, installed, bytes, received } = &*lock(&self.0);
        if *packages == 0 {
            return "reading the package index".to_owned();
        }
        let received = received.values().sum::<u64>();
        format!("{} of {} MB, {installed} of {packages} packages", received / MEGABYTE, bytes / MEGABYTE)
    }
}

impl Reporter for Progress {
    fn on_download_progress(&self, download: usize, received: u64, _: Option<u64>) {
        lock(&self.0).received.insert(download, received);
    }
    fn on_transaction_operation_complete(&self, _: usize) {
        lock(&self.0).installed += 1;
    }
    fn on_populate_cache_start(&self, operation: usize, _: &RepoDataRecord) -> usize {
        operation
    }
    fn on_validate_start(&self, entry: usize) -> usize {
        entry
    }
    fn on_download_start(&self, entry: usize) -> usize {
        entry
    }
    fn on_unlink_start(&self, operation: usize, _: &PrefixRecord) -> usize {
        operation
    }
    fn on_link_start(&self, operation: usize, _: &RepoDataRecord) -> usize {
        operation
    }
    fn on_post_link_start(&self, _: &str, _: &str) -> usize {
        0
    }
    fn on_pre_unlink_start(&self, _: &str, _: &str) -> usize {
        0
    }
    fn on_transaction_start(&self, _: &Transaction<PrefixRecord, RepoDataRecord>) {}
    fn on_transaction_operation_start(&self, _: usize) {}
    fn on_validate_complete(&self, _: usize) {}
    fn on_download_completed(&self, _: usize) {}
    fn on_populate_cache_complete(&self, _: usize) {}
    fn on_unlink_complete(&self, _: usize) {}
    fn on_link_complete(&self, _: usize) {}
    fn on_transaction_complete(&self) {}
    fn on_post_link_complete(&self, _: usize, _: bool) {}
    fn on_pre_unlink_complete(&self, _: usize, _: bool) {}
}
