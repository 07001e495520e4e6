//! The landing rule against real git, on random histories: whichever head the planner picks, `git merge-tree` merges
//! it cleanly and to exactly the wanted tree. That tree is worked out here, from lists of files.

use std::{collections::HashMap, fmt::Write, fs, path::Path, process::Command};

use fastrand::Rng;

use super::world::{Files, Repository, World, path};
use crate::{
    api::OnHotfix,
    model::{Blocker, Entry, Git, MergeMethod, Mode, Reason, RepoPath, Sha},
};

const SEEDS: u64 = 48;
const STEPS: usize = 14;
/// Few names, so that both sides often meet at one, as a file or as a folder.
const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const METADATA: &str = "hydrator.metadata";

/// A pull request as it stood at one step.
struct Case {
    step: usize,
    tip: Sha,
    head: Sha,
    is_built: bool,
    wanted_tree: Sha,
}

struct History {
    rng: Rng,
    world: World,
    root: RepoPath,
    next: String,
    landed: Files,
}

#[test]
fn git_merges_every_head_to_the_wanted_tree() {
    let folder = tempfile::tempdir().unwrap();
    let histories: Vec<_> = (0..SEEDS).map(History::play).collect();
    let ids = import(folder.path(), histories.iter().map(|(repo, _)| repo));
    let mut heads = [0, 0];
    for (seed, (_, cases)) in histories.iter().enumerate() {
        for case in cases {
            let (is_clean, said) =
                git(folder.path(), &["merge-tree", "--write-tree", &ids[&case.tip], &ids[&case.head]]);
            assert!(is_clean, "seed {seed}, step {}: {said}", case.step);
            assert_eq!(said.trim(), case.wanted_tree.to_string(), "seed {seed}, step {}", case.step);
            heads[usize::from(case.is_built)] += 1;
        }
    }
    assert!(heads.iter().all(|&count| count >= SEEDS), "too few proposed or built heads were tried: {heads:?}");
}

impl History {
    fn play(seed: u64) -> (Repository, Vec<Case>) {
        println!("seed {seed}");
        let root = if seed.is_multiple_of(4) { "a" } else { "." };
        let mut world = World::hydrated_with(&format!("environments: [{{branch: prod, activePath: '{root}'}}]"));
        world.pipeline.on_hotfix = OnHotfix::Overwrite;
        let (next, landed) = (world.env("prod").next().to_string(), world.repo.files(world.proposal("prod")));
        let mut history = Self { rng: Rng::with_seed(seed), world, root: path(root), next, landed };
        history.propose(8);
        history.land();
        let cases = (0..STEPS).filter_map(|step| history.step(step)).collect();
        (history.world.repo, cases)
    }

    fn step(&mut self, step: usize) -> Option<Case> {
        match self.rng.u8(..12) {
            0..4 => self.propose(2),
            4..8 => self.edit_by_hand(),
            8 => self.criss_cross(),
            _ => self.land(),
        }
        self.world.stop = Some(Blocker::new(Reason::NoData, "test", "Merges wait", "Wait"));
        let (wanted, pull) = (self.wanted(), self.world.run().open_pull("prod"));
        let (tip, proposal) = (self.world.tip("prod"), self.world.proposal("prod"));
        let is_new = self.world.repo.files(proposal) != self.landed;
        assert_eq!(pull.is_some(), is_new, "step {step}: a pull request is open exactly while a proposal is new");
        let (head, wanted) = (self.world.head(pull?), self.world.repo.snapshot(&[], &wanted, "Wanted\n"));
        let wanted_tree = self.world.repo.git.commit(wanted).unwrap().tree;
        Some(Case { step, tip, head, is_built: head != proposal, wanted_tree })
    }

    /// The environment's files, less those that landed last, plus the proposal's, within the root.
    fn wanted(&self) -> Files {
        let mut files = self.world.repo.files(self.world.tip("prod"));
        files.retain(|file, _| !(self.root.contains(file) && self.landed.contains_key(file)));
        let proposed = self.world.repo.files(self.world.proposal("prod"));
        for (file, entry) in proposed.into_iter().filter(|(file, _)| self.root.contains(file)) {
            put(&mut files, file, entry);
        }
        files
    }

    fn land(&mut self) {
        self.world.stop = None;
        self.world.pipeline.merge_method = if self.rng.u8(..3) == 0 { MergeMethod::Squash } else { MergeMethod::Merge };
        let proposal = self.world.proposal("prod");
        self.landed = self.world.run().repo.files(proposal);
    }

    fn propose(&mut self, changes: usize) {
        let parent = self.world.proposal("prod");
        let mut files = self.world.repo.files(parent);
        (0..changes).for_each(|_| self.change(&mut files));
        let metadata = format!(r#"{{"drySha": "{}"}}"#, self.world.release());
        files.insert(self.root.join(&path(METADATA)), self.world.repo.entry(Mode::File, &metadata));
        let commit = self.world.repo.snapshot(&[parent], &files, "Hydrate\n");
        self.world.repo.point(&self.next, commit);
    }

    fn edit_by_hand(&mut self) {
        let parent = self.world.tip("prod");
        let mut files = self.world.repo.files(parent);
        self.change(&mut files);
        let commit = self.world.repo.snapshot(&[parent], &files, "Edit\n");
        self.world.repo.point("prod", commit);
    }

    /// Each branch merges the other and keeps its own files. A new proposal follows.
    fn criss_cross(&mut self) {
        let (tip, proposal) = (self.world.tip("prod"), self.world.proposal("prod"));
        for (branch, parents) in [("prod", [tip, proposal]), (&self.next, [proposal, tip])] {
            let commit = self.world.repo.snapshot(&parents, &self.world.repo.files(parents[0]), "Merge\n");
            self.world.repo.point(branch, commit);
        }
        self.propose(1);
    }

    fn change(&mut self, files: &mut Files) {
        let target = self.new_path();
        let others = files.iter().filter(|(file, _)| !file.to_string().ends_with(METADATA));
        let others: Files = others.map(|(file, entry)| (file.clone(), *entry)).collect();
        let picked = self.rng.choice(others.clone());
        match (self.rng.u8(..8), picked) {
            (0 | 1, Some((file, entry))) => {
                let text = self.world.repo.git.blob(entry.id, usize::MAX).unwrap();
                let mut lines: Vec<_> = str::from_utf8(&text).unwrap().lines().map(String::from).collect();
                let at = self.rng.usize(..lines.len());
                lines[at] = format!("edited {}", self.rng.u8(..2));
                files.insert(file, self.world.repo.entry(entry.mode, &lines.join("\n")));
            }
            (2, Some((file, _))) => _ = files.remove(&file),
            (3, Some((file, entry))) => {
                let mode = self.rng.choice([Mode::File, Mode::Executable, Mode::Symlink]).unwrap();
                files.insert(file, Entry { mode, ..entry });
            }
            (kind @ (4 | 5), Some((file, _))) => {
                let moved = file.parent().filter(|folder| kind == 5 && !folder.is_root()).unwrap_or(file);
                files.retain(|file, _| !(moved.contains(file) && others.contains_key(file)));
                for (file, entry) in others {
                    file.relative_to(&moved).into_iter().for_each(|rest| put(files, target.join(&rest), entry));
                }
            }
            _ => {
                let family = self.rng.u8(..6);
                let text: Vec<_> = (0..12).map(|line| format!("setting {line} of family {family}")).collect();
                put(files, target, self.world.repo.entry(Mode::File, &text.join("\n")));
            }
        }
    }

    /// Anywhere but at the root's own name, which must stay a folder.
    fn new_path(&mut self) -> RepoPath {
        let start = if self.rng.bool() { self.root.clone() } else { RepoPath::default() };
        let depth = self.rng.usize(1..=3);
        let file = (0..depth).fold(start, |folder, _| folder.child(self.rng.choice(NAMES).unwrap().as_bytes()));
        if file == self.root { file.child(b"a") } else { file }
    }
}

/// Adds a file, and removes what is in its way.
fn put(files: &mut Files, file: RepoPath, entry: Entry) {
    files.retain(|other, _| !other.contains(&file) && !file.contains(other));
    files.insert(file, entry);
}

/// Copies every commit into a new repository at `folder`. Returns their ids there; trees keep theirs.
fn import<'a>(folder: &Path, repositories: impl Iterator<Item = &'a Repository>) -> HashMap<Sha, String> {
    let (mut stream, mut marks) = (String::new(), HashMap::new());
    let mut mark = |id: Sha| {
        let next = marks.len() + 1;
        let mark = *marks.entry(id).or_insert(next);
        (mark, mark == next)
    };
    for (repo, &id) in repositories.flat_map(|repo| repo.written.iter().map(move |id| (repo, id))) {
        let mut files = String::new();
        for (file, entry) in repo.files(id) {
            let (blob, is_new) = mark(entry.id);
            if is_new {
                let text = String::from_utf8(repo.git.blob(entry.id, usize::MAX).unwrap()).unwrap();
                writeln!(stream, "blob\nmark :{blob}\ndata {}\n{text}", text.len()).unwrap();
            }
            let mode = match entry.mode {
                Mode::Executable => 100755,
                Mode::Symlink => 120000,
                _ => 100644,
            };
            writeln!(files, "M {mode} :{blob} {file}").unwrap();
        }
        let (commit, (own, _)) = (repo.git.commit(id).unwrap(), mark(id));
        let committer = format!("committer Dev <dev@example.com> {} +0000", commit.time.timestamp());
        writeln!(stream, "reset refs/heads/all\ncommit refs/heads/all\nmark :{own}\n{committer}\ndata 40\n{id}")
            .unwrap();
        for (word, &parent) in ["from", "merge"].iter().zip(&commit.parents) {
            writeln!(stream, "{word} :{}", mark(parent).0).unwrap();
        }
        writeln!(stream, "deleteall\n{files}").unwrap();
    }
    fs::write(folder.join("input"), stream).unwrap();
    for arguments in [&["init", "--bare", "--object-format=sha1"][..], &["fast-import", "--export-marks=marks"]] {
        let (is_done, said) = git(folder, arguments);
        assert!(is_done, "{said}");
    }
    let exported = fs::read_to_string(folder.join("marks")).unwrap();
    let ids: HashMap<_, _> = exported.lines().filter_map(|line| line.split_once(' ')).collect();
    marks.into_iter().map(|(id, mark)| (id, ids[format!(":{mark}").as_str()].to_owned())).collect()
}

/// Runs git on the file `input`, with nobody's settings. Returns whether it succeeded, and what it said.
fn git(folder: &Path, arguments: &[&str]) -> (bool, String) {
    let output = Command::new("git")
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .stdin(fs::File::open(folder.join("input")).unwrap())
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}
