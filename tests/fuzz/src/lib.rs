//! What the targets share.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// The text before the first line break, and the bytes after it. Targets choose a parser by the first.
pub fn first_line(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = input.iter().position(|&byte| byte == b'\n')?;
    Some((str::from_utf8(&input[..end]).ok()?, &input[end + 1..]))
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(work)
}

/// Outside words in a message must be short and stay on their line.
#[track_caller]
pub fn assert_short_line(text: &str, limit: usize) {
    assert!(text.chars().count() <= limit && !text.contains(char::is_control), "{text:?}");
}
