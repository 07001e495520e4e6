//! Turns stored objects into the model's commits and trees, and finds merge bases. Every store shares this.

use std::{cell::Cell, io};

use chrono::DateTime;
use gix_hash::{ObjectId, oid};
use gix_object::{CommitRefIter, Data, Kind, TreeRefIter, commit::ref_iter::Token, tree::EntryKind};

use crate::model::{Commit, Entry, GitError, Mode, Sha, Tree};

/// Mirrors hold SHA-1 repositories only.
pub const HASH: gix_hash::Kind = gix_hash::Kind::Sha1;
/// A commit, message and signature included.
const MAX_COMMIT_BYTES: usize = 4 << 20;
/// One folder's listing: about 300,000 names.
const MAX_TREE_BYTES: usize = 16 << 20;

/// A store of undecoded objects.
pub trait Objects {
    /// The object's bytes, once [`admit`] has passed its kind and size.
    fn read(&self, id: Sha, kind: Kind, limit: usize) -> Result<Vec<u8>, GitError>;
}

/// Refuses an object that is not of the wanted kind, or is past the limit.
pub fn admit(id: Sha, found: gix_object::Header, kind: Kind, limit: usize) -> Result<(), GitError> {
    if found.kind != kind {
        Err(GitError::Refused(format!("object {id} is a {}, not a {kind}", found.kind)))
    } else if found.size > limit as u64 {
        Err(GitError::Refused(format!("{kind} {id} has {} bytes, more than the limit of {limit}", found.size)))
    } else {
        Ok(())
    }
}

pub fn object_id(id: Sha) -> Result<ObjectId, GitError> {
    match id {
        Sha::Sha1(bytes) => Ok(bytes.into()),
        Sha::Sha256(_) => Err(GitError::Missing(id)),
    }
}

pub fn sha(id: &oid) -> Sha {
    Sha::from_bytes(id.as_bytes()).expect("git ids have 20 or 32 bytes")
}

pub fn commit(objects: &impl Objects, id: Sha) -> Result<Commit, GitError> {
    let data = objects.read(id, Kind::Commit, MAX_COMMIT_BYTES)?;
    let malformed = |error| malformed(id, error);
    let mut tokens = CommitRefIter::from_bytes(&data, HASH);
    let mut commit = Commit {
        tree: sha(&tokens.tree_id().map_err(malformed)?),
        parents: Vec::new(),
        author_name: String::new(),
        author_email: String::new(),
        time: DateTime::UNIX_EPOCH,
        message: String::new(),
    };
    for token in tokens {
        match token.map_err(malformed)? {
            Token::Parent { id } => commit.parents.push(sha(&id)),
            Token::Author { signature } => {
                commit.author_name = String::from_utf8_lossy(signature.name).into();
                commit.author_email = String::from_utf8_lossy(signature.email).into();
            }
            Token::Committer { signature } => {
                commit.time = DateTime::from_timestamp(signature.seconds(), 0).unwrap_or_default();
            }
            Token::Message(message) => commit.message = String::from_utf8_lossy(message).into(),
            Token::Tree { .. } | Token::Encoding(_) | Token::ExtraHeader(_) => {}
        }
    }
    Ok(commit)
}

pub fn tree(objects: &impl Objects, id: Sha) -> Result<Tree, GitError> {
    // Git knows the empty tree whether or not a repository stores it.
    if object_id(id)?.is_empty_tree() {
        return Ok(Tree::new());
    }
    let data = objects.read(id, Kind::Tree, MAX_TREE_BYTES)?;
    let entries = TreeRefIter::from_bytes(&data, HASH).entries().map_err(|error| malformed(id, error))?;
    let named = entries.iter().map(|entry| {
        let mode = match entry.mode.kind() {
            EntryKind::Tree => Mode::Folder,
            EntryKind::Blob => Mode::File,
            EntryKind::BlobExecutable => Mode::Executable,
            EntryKind::Link => Mode::Symlink,
            EntryKind::Commit => Mode::Submodule,
        };
        (entry.filename.to_vec().into(), Entry { mode, id: sha(entry.oid) })
    });
    let tree: Tree = named.collect();
    // Otherwise we and Argo CD could each read another of the two.
    if tree.len() != entries.len() {
        return Err(GitError::Refused(format!("tree {id} lists a name twice")));
    }
    if tree.keys().any(|name| name.is_empty() || name.contains(&b'/')) {
        return Err(GitError::Refused(format!("tree {id} has a name that is empty or holds a slash")));
    }
    Ok(tree)
}

pub fn malformed(id: Sha, error: gix_error::Error) -> GitError {
    GitError::Refused(format!("object {id} is malformed: {error}"))
}

pub fn merge_bases(objects: &impl Objects, one: Sha, other: Sha) -> Result<Vec<Sha>, GitError> {
    let history = History { objects, failure: Cell::new(None) };
    let mut graph = gix_revision::Graph::new(&history, None);
    match gix_revision::merge_base(object_id(one)?, &[object_id(other)?], &mut graph) {
        Ok(bases) => Ok(bases.into_iter().flatten().map(|id| sha(&id)).collect()),
        Err(error) => Err(history.failure.take().unwrap_or_else(|| malformed(one, error))),
    }
}

/// Commits for the walk. A missing one is an error: the walk would skip it and give a wrong answer.
struct History<'a, O> {
    objects: &'a O,
    failure: Cell<Option<GitError>>,
}

impl<O: Objects> gix_object::Find for History<'_, O> {
    fn try_find<'a>(&self, id: &oid, buffer: &'a mut Vec<u8>) -> gix_error::Result<Option<Data<'a>>> {
        *buffer = self.objects.read(sha(id), Kind::Commit, MAX_COMMIT_BYTES).map_err(|error| {
            self.failure.set(Some(error));
            gix_error::Error::from_error(io::Error::other("a commit cannot be read"))
        })?;
        Ok(Some(Data::new(buffer, Kind::Commit, HASH)))
    }
}
