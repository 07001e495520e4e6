//! Git's replies and objects. The first line says which, and the rest is its bytes.

#![no_main]

use std::{collections::BTreeSet, convert::Infallible};

use greenlight::{fuzzing, model::Sha};
use greenlight_fuzz::{assert_short_line, block_on, first_line};
use reqwest::{Body, Response};

const MAX_ERROR_CHARS: usize = 500;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match first_line(input) {
    Some(("refs", bytes)) => ref_list(bytes),
    Some(("push", bytes)) => push_report(bytes),
    Some(("commit", bytes)) => commit(bytes),
    Some(("tree", bytes)) => tree(bytes),
    _ => {}
});

fn reply(service: &str, bytes: &[u8], chunk: usize) -> Response {
    let chunks: Vec<_> = bytes.chunks(chunk).map(|chunk| Ok::<_, Infallible>(chunk.to_vec())).collect();
    let head = http::Response::builder().header("content-type", format!("application/x-git-{service}-result"));
    head.body(Body::wrap_stream(futures::stream::iter(chunks))).unwrap().into()
}

fn is_spelled_in(bytes: &[u8], id: Sha) -> bool {
    String::from_utf8_lossy(bytes).to_ascii_lowercase().contains(&id.to_string())
}

fn ref_list(bytes: &[u8]) {
    let asked: BTreeSet<_> = ["HEAD", "refs/heads/dev", "refs/tags/v1"].map(String::from).into();
    let read = |chunk| block_on(fuzzing::ref_list(reply("upload-pack", bytes, chunk), &asked));
    let whole = read(usize::MAX);
    assert_eq!(read(7), whole, "how the bytes arrive changes nothing");
    match whole {
        Ok(refs) => {
            for (name, target) in &refs.targets {
                assert!(
                    asked.contains(name) || refs.default_branch.as_ref() == Some(name),
                    "{name:?} was not asked for"
                );
                assert!(is_spelled_in(bytes, target.id) && is_spelled_in(bytes, target.commit));
            }
        }
        Err(error) => assert_short_line(&error.detail, MAX_ERROR_CHARS),
    }
}

fn push_report(bytes: &[u8]) {
    let read = |chunk| block_on(fuzzing::push_report(reply("receive-pack", bytes, chunk), 3));
    let whole = read(usize::MAX);
    assert_eq!(read(7), whole, "how the bytes arrive changes nothing");
    let errors =
        whole.map_or_else(|error| vec![error], |refs| refs.into_iter().filter_map(|(_, error)| error).collect());
    errors.iter().for_each(|error| assert_short_line(&error.detail, MAX_ERROR_CHARS));
}

fn commit(bytes: &[u8]) {
    let Ok(commit) = fuzzing::commit(bytes) else { return };
    let parents: String = commit.parents.iter().map(|parent| format!("parent {parent}\n")).collect();
    let text = String::from_utf8_lossy(bytes);
    let start = format!("tree {}\n{parents}", commit.tree);
    assert!(text.to_ascii_lowercase().starts_with(&start), "the tree and the parents are those that git reads");
    assert!(text.ends_with(&commit.message));
}

fn tree(bytes: &[u8]) {
    let Ok(tree) = fuzzing::tree(bytes) else { return };
    for (name, entry) in &tree {
        // Otherwise two entries could share a path, or one lie outside its folder.
        assert!(!name.is_empty() && !name.contains(&b'/'), "{name:?} is not one name");
        let stored = [b" ", &**name, b"\0", entry.id.as_bytes()].concat();
        assert!(bytes.windows(stored.len()).any(|window| window == stored));
    }
}
