//! Commits and refs. It shares no logic with the planner.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    git::InMemory,
    model::{Content, Entry, Git, Mode, NewCommit, RefTarget, Refs, RepoPath, Sha},
};

/// As a file's text, removes the file.
pub const GONE: &str = "";

pub type Files = BTreeMap<RepoPath, Entry>;

#[derive(Default)]
pub struct Repository {
    pub git: InMemory,
    pub refs: Refs,
    /// Every commit, parents first.
    pub written: Vec<Sha>,
}

pub fn path(text: &str) -> RepoPath {
    RepoPath::parse(text).unwrap()
}

impl Repository {
    pub fn tip(&self, branch: &str) -> Option<Sha> {
        self.refs.targets.get(&full_name(branch)).map(|target| target.commit)
    }

    pub fn point(&mut self, branch: &str, commit: Sha) {
        self.refs.targets.insert(full_name(branch), RefTarget { id: commit, commit });
    }

    pub fn delete(&mut self, branch: &str) {
        self.refs.targets.remove(&full_name(branch));
    }

    pub fn write(&mut self, new: &NewCommit) -> Sha {
        let commit = self.git.write(new).unwrap();
        self.written.push(commit);
        commit
    }

    /// Commits texts on a branch, which need not exist yet.
    pub fn commit(&mut self, branch: &str, texts: &[(&str, &str)]) -> Sha {
        let edits = self.edits(&RepoPath::default(), texts);
        self.commit_edits(branch, edits, "Change\n")
    }

    pub fn commit_edits(&mut self, branch: &str, edits: Vec<(RepoPath, Content)>, message: &str) -> Sha {
        let parents = self.tip(branch).into_iter().collect();
        let commit = self.write(&NewCommit { parents, edits, message: message.into() });
        self.point(branch, commit);
        commit
    }

    pub fn edits(&self, folder: &RepoPath, texts: &[(&str, &str)]) -> Vec<(RepoPath, Content)> {
        let content = |text: &str| (text != GONE).then(|| self.entry(Mode::File, text)).into();
        texts.iter().map(|(name, text)| (folder.join(&path(name)), content(text))).collect()
    }

    pub fn entry(&self, mode: Mode, text: &str) -> Entry {
        Entry { mode, id: self.git.write_blob(text.as_bytes()) }
    }

    /// A commit that has exactly `files`.
    pub fn snapshot(&mut self, parents: &[Sha], files: &Files, message: &str) -> Sha {
        let before = parents.first().map(|&parent| self.files(parent)).unwrap_or_default();
        let paths: BTreeSet<_> = before.keys().chain(files.keys()).collect();
        let changed = paths.into_iter().filter(|path| before.get(*path) != files.get(*path));
        let edits = changed.map(|path| (path.clone(), files.get(path).copied().into())).collect();
        self.write(&NewCommit { parents: parents.into(), edits, message: message.into() })
    }

    pub fn files(&self, commit: Sha) -> Files {
        let mut files = Files::new();
        let mut folders = vec![(RepoPath::default(), self.git.commit(commit).unwrap().tree)];
        while let Some((folder, tree)) = folders.pop() {
            for (name, &entry) in self.git.tree(tree).unwrap().iter() {
                match entry.mode {
                    Mode::Folder => folders.push((folder.child(name), entry.id)),
                    _ => _ = files.insert(folder.child(name), entry),
                }
            }
        }
        files
    }

    pub fn text(&self, commit: Sha, file: &RepoPath) -> Option<String> {
        let bytes = self.git.blob(self.files(commit).get(file)?.id, usize::MAX).unwrap();
        Some(String::from_utf8(bytes).unwrap())
    }

    pub fn message(&self, commit: Sha) -> String {
        self.git.commit(commit).unwrap().message.clone()
    }

    /// A three-way merge of whole files, which must not conflict.
    pub fn merged(&self, ours: Sha, theirs: Sha) -> Files {
        let base = self.files(self.git.merge_bases(ours, theirs).unwrap()[0]);
        let (ours, theirs) = (self.files(ours), self.files(theirs));
        let merge = |path: &RepoPath| {
            let (base, ours, theirs) = (base.get(path), ours.get(path), theirs.get(path));
            assert!(ours == base || theirs == base || ours == theirs, "the merge conflicts in {path}");
            Some((path.clone(), *if ours == base { theirs } else { ours }?))
        };
        ours.keys().chain(theirs.keys()).filter_map(merge).collect()
    }
}

fn full_name(branch: &str) -> String {
    if branch.starts_with("refs/") { branch.into() } else { format!("refs/heads/{branch}") }
}
