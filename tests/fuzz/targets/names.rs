//! What people type into a field, and the functions that keep their text as text.
//!
//! The first line names the parser, and the rest is what was typed.

#![no_main]

use greenlight::{
    api::{label_value, parse_duration},
    argocd::touches,
    forge::Host,
    fuzzing::Scope,
    model::{Branch, Check, Phase, RepoId, RepoPath, Sha, text},
};
use greenlight_fuzz::{assert_short_line, first_line};
use url::Url;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((parser, typed)) = first_line(input) else { return };
    let typed = &*String::from_utf8_lossy(typed);
    match parser {
        "url" => assert_eq!(RepoId::of(&format!(" {}\r\n", typed.to_ascii_uppercase())), RepoId::of(typed)),
        "host" => host(typed),
        "ref" => branch(typed),
        "sha" => sha(typed),
        "path" => path(typed),
        "glob" => glob(typed),
        "time" => duration(typed),
        "text" => {
            short_forms(typed);
            escapes(typed);
        }
        _ => {}
    }
});

/// A line each for the domain, the owner and the name.
fn host(typed: &str) {
    let [domain, owner, name] = typed.splitn(3, '\n').collect::<Vec<_>>()[..] else { return };
    let github = Host::GitHub { domain: Some(domain.into()), app_id: None, installation_id: None };
    for host in [github, Host::Gitea { domain: domain.into() }] {
        let Ok(clone_url) = host.clone_url(owner, name) else { continue };
        let url = Url::parse(clone_url.as_str()).expect("a clone URL is a URL");
        assert_eq!((url.scheme(), url.username(), url.password()), ("https", "", None), "{clone_url}");
        assert_eq!((url.query(), url.fragment()), (None, None), "{clone_url}");
        let plain = Url::parse(host.clone_url("a", "b").unwrap().as_str()).unwrap();
        assert_eq!(url.join(".."), plain.join(".."), "no owner or name leads to another site");
    }
}

fn branch(typed: &str) {
    let Ok(branch) = Branch::parse(typed) else { return };
    assert_eq!(Branch::parse(&format!(" {typed}\r\n")).as_ref(), Ok(&branch));
    for name in branch.candidates() {
        assert!(name == "HEAD" || name.starts_with("refs/"), "{name:?}");
        let ends_a_word = |c: char| c.is_ascii_control() || c == ' ';
        assert!(!name.contains(ends_a_word) && !name.contains(".."), "{name:?} is not safe on git's wire");
    }
}

fn sha(typed: &str) {
    if let Ok(sha) = typed.parse::<Sha>() {
        assert_eq!(sha.to_string(), typed.trim().to_lowercase());
    }
}

fn path(typed: &str) {
    let Ok(path) = RepoPath::parse(typed) else { return };
    assert!(path.names().all(|name| !matches!(name, b"." | b"..")), "{path:?}");
    assert_eq!(path.names().fold(RepoPath::default(), |folder, name| folder.child(name)), path);
    if let Some(parent) = path.parent() {
        assert!(parent.contains(&path) && !path.contains(&parent), "{path:?}");
        assert_eq!(parent.join(&path.relative_to(&parent).unwrap()), path);
    }
}

/// A line each for the pattern and a file.
fn glob(typed: &str) {
    let Some((pattern, Ok(file))) = typed.split_once('\n').map(|(one, other)| (one, RepoPath::parse(other))) else {
        return;
    };
    let (patterns, is_literal) = ([pattern.to_owned()], !pattern.contains(['*', '?', '[', '{', '}', '\\']));
    let is_touched = touches(&patterns, &file);
    let (Ok(scope), Ok(folder)) = (Scope::new(RepoPath::default(), &patterns), RepoPath::parse(pattern)) else {
        return;
    };
    let is_held = scope.holds(&file);
    if is_literal && !file.is_root() && folder.to_string() == pattern {
        let lies_in = folder.contains(&file);
        assert_eq!((is_held, is_touched), (lies_in, lies_in), "{pattern:?} and {file:?}");
    }
}

fn duration(typed: &str) {
    let Ok(duration) = parse_duration(typed) else { return };
    assert!(duration.as_nanos() <= 1 << 63, "{typed:?} is longer than Go allows");
    assert_eq!(parse_duration(&format!(" {}\r\n", typed.to_ascii_uppercase())), Ok(duration));
}

fn short_forms(typed: &str) {
    for limit in [1, 7, 140] {
        let line = text::one_line(typed, limit);
        assert_short_line(&line, limit);
        assert_eq!(text::one_line(&line, limit), line);
    }
    let check = Check::new(Phase::Pending, typed, Some(typed));
    assert_eq!(Check::new(check.phase, &check.description, check.url.as_deref()), check, "it reads back as posted");
    let label = label_value(typed);
    assert!(label.len() <= 63 && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), "{label:?}");
}

fn escapes(typed: &str) {
    let line = text::one_line(typed, usize::MAX);
    let code = text::code(typed);
    let fence = &code[..code.find(|c| c != '`').unwrap()];
    let inside = code.strip_prefix(fence).and_then(|rest| rest.strip_suffix(fence)).unwrap();
    assert!(!inside.contains(fence) && !inside.ends_with('`') && inside.trim() == line, "{code:?}");

    let inert = text::inert(typed);
    assert_eq!(inert.replace('\u{200b}', ""), line.replace('\u{200b}', ""), "it looks the same");
    for (at, sign) in inert.match_indices(['@', '#', '!']) {
        assert!(inert[at + sign.len()..].starts_with('\u{200b}'), "{inert:?}");
    }
    let lower = inert.to_ascii_lowercase();
    let names_an_issue = lower.split("gh-").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    assert!(!lower.contains("://") && !names_an_issue, "{inert:?}");

    let markdown = text::markdown(typed);
    let (mut shown, mut letters) = (String::new(), markdown.chars());
    while let Some(letter) = letters.next() {
        assert!(!"`*[]<>&|~$".contains(letter), "{markdown:?}");
        shown.push(if letter == '\\' { letters.next().filter(char::is_ascii_punctuation).unwrap() } else { letter });
    }
    assert_eq!(shown, inert, "Markdown shows it as it is");
}
