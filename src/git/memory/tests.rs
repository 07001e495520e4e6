use super::*;
use crate::model::{Content, Mode, RepoPath};

/// An edit with no text is a removal.
fn commit(git: &InMemory, parents: &[Sha], edits: &[(&str, &str)]) -> Result<Sha, GitError> {
    let content = |text: &str| if text.is_empty() { Content::Removed } else { Content::Text(text.into()) };
    let edits = edits.iter().map(|(path, text)| (RepoPath::parse(path).unwrap(), content(text))).collect();
    git.write(&NewCommit { parents: parents.into(), edits, message: "Change\n".into() })
}

fn files(git: &InMemory, tree: Sha, folder: &RepoPath) -> Vec<String> {
    let tree = git.tree(tree).unwrap();
    let listed = tree.iter().flat_map(|(name, entry)| match entry.mode {
        Mode::Folder if git.tree(entry.id).unwrap().is_empty() => panic!("an empty folder was written"),
        Mode::Folder => files(git, entry.id, &folder.child(name)),
        _ => vec![format!("{}={}", folder.child(name), String::from_utf8(git.blob(entry.id, 9).unwrap()).unwrap())],
    });
    listed.collect()
}

fn after(edits: &[(&str, &str)]) -> Result<String, GitError> {
    let git = InMemory::new();
    let first = commit(&git, &[], &[("a/b/c", "1"), ("a/d", "2"), ("e", "3")])?;
    let second = commit(&git, &[first], edits)?;
    Ok(files(&git, git.commit(second)?.tree, &RepoPath::default()).join(" "))
}

#[test]
fn edits_apply_to_the_first_parent_with_removals_first() {
    for (edits, expected) in [
        (&[][..], "a/b/c=1 a/d=2 e=3"),
        (&[("a/b/c", "")], "a/d=2 e=3"),
        (&[("a/b/c", ""), ("a/d", ""), ("e", "")], ""),
        (&[("e/f", "4"), ("e", "")], "a/b/c=1 a/d=2 e/f=4"),
        (&[("a", "4"), ("a/b/c", ""), ("a/d", "")], "a=4 e=3"),
        (&[("a/x", "4"), ("a", "")], "a/x=4 e=3"),
        (&[("e/f", ""), ("x/y", "")], "a/b/c=1 a/d=2 e=3"),
    ] {
        assert_eq!(after(edits).unwrap(), expected, "{edits:?}");
    }
}

#[test]
fn a_tree_that_git_would_refuse_is_not_written() {
    let deep = "a/".repeat(300);
    for edits in [
        &[("x", "1"), ("x/y", "2")][..],
        &[("x/y", "2"), ("x", "1")],
        &[(".", "1")],
        &[("a/.Git/config", "1")],
        &[("a\0b", "1")],
        &[(&deep, "1")],
    ] {
        assert!(matches!(after(edits), Err(GitError::Refused(_))), "{edits:?}");
    }
}

#[test]
fn a_criss_cross_has_two_merge_bases_and_strangers_have_none() {
    let git = InMemory::new();
    let on = |parents: &[Sha]| commit(&git, parents, &[]).unwrap();
    let root = on(&[]);
    let (left, right) = (on(&[root]), on(&[root]));
    assert!(git.commit(left).unwrap().time < git.commit(right).unwrap().time);
    assert_eq!(git.merge_bases(left, right).unwrap(), [root]);
    assert_eq!(git.merge_bases(on(&[left, right]), on(&[right, left])).unwrap(), [right, left]);
    assert_eq!(git.merge_bases(left, on(&[])).unwrap(), []);
    let unknown = Sha::Sha1([7; 20]);
    assert_eq!(git.merge_bases(left, unknown), Err(GitError::Missing(unknown)));
}

#[test]
fn a_read_checks_kind_and_size() {
    let git = InMemory::new();
    let id = git.write_blob(b"hello\n");
    assert_eq!(id.short(), "ce01362");
    assert_eq!(git.blob(id, 6).unwrap(), b"hello\n");
    assert!(git.blob(id, 5).unwrap_err().to_string().contains("limit of 5"));
    assert!(git.commit(id).unwrap_err().to_string().contains("is a blob, not a commit"));
}

#[test]
fn a_tree_that_could_be_read_in_two_ways_is_refused() {
    let git = InMemory::new();
    for (names, words) in [(["a", "a"], "twice"), (["a", "b/c"], "slash"), (["", "a"], "empty")] {
        let entries = names.map(|name| format!("100644 {name}\0{}", "x".repeat(20)));
        let tree = Object { kind: Kind::Tree, data: entries.concat().into() };
        let id = tree.id().unwrap();
        lock(&git.objects).insert(id, tree);
        let refusal = git.tree(id).unwrap_err();
        assert!(matches!(&refusal, GitError::Refused(why) if why.contains(words)), "{refusal}");
    }
}
