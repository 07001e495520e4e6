//! What we read back from git and from pull requests: `hydrator.metadata`, trailers and the hidden mark.

#![no_main]

use greenlight::{
    api::time::{to_date, to_time},
    fuzzing::{Metadata, Trailers},
    model::{PullText, Sha, text},
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    metadata(input);
    let text = String::from_utf8_lossy(input);
    trailers(&text);
    mark(&text);
});

fn metadata(bytes: &[u8]) {
    let Ok(read) = Metadata::parse(bytes) else { return };
    assert_eq!(Metadata::parse(read.to_json().as_bytes()).as_ref(), Ok(&read), "what we write reads back");
    if let Ok(text) = str::from_utf8(bytes) {
        let saved = format!("\u{feff}{}\r\n", text.trim_start_matches('\u{feff}').replace('\n', "\r\n"));
        assert_eq!(Metadata::parse(saved.as_bytes()).as_ref(), Ok(&read), "a BOM and CRLF change nothing");
    }
    if let Some(time) = read.about.time().map(to_time) {
        assert_eq!(to_time(to_date(&time)), time, "a date fits in a status");
    }
}

fn trailers(message: &str) {
    let (words, found) = Trailers::split(message);
    assert_eq!(Trailers::split(&message.replace('\n', "\r\n")), (words.clone(), found.clone()), "CRLF changes nothing");
    assert_eq!(Trailers::split(&words), (words.clone(), Trailers::default()), "no trailer is left in the text");
    assert!(found.keys().all(|key| found.get(&key.to_uppercase()).is_some()));

    let written = Trailers::default().with("Key", message);
    let read = Trailers::of(&written.clone().after(&format!("Promote\n\nSource commit {}", text::inert(message))));
    assert_eq!(read, written, "neither a subject nor a value can add or hide a trailer");
}

fn mark(body: &str) {
    let (proposal, release) = (Sha::Sha1([1; 20]), Sha::Sha1([2; 20]));
    let pull = |body| PullText { title: String::new(), body };
    let marked = pull(format!("{body}\n{}", PullText::mark(proposal, release)));
    assert_eq!((marked.proposal(), marked.release()), (Some(proposal), Some(release)), "our mark outranks the body");
    assert!(!marked.is_closed_by_us());
    let quoted = pull(text::markdown(body));
    assert!(quoted.proposal().is_none() && !quoted.is_closed_by_us(), "quoted text holds no mark");
    let foreign = pull(body.into());
    assert!(
        foreign
            .proposal()
            .into_iter()
            .chain(foreign.release())
            .all(|sha| { body.to_ascii_lowercase().contains(&sha.to_string()) })
    );
}
