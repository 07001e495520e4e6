//! Reads a bare repository where it lies on disk, which costs the git host nothing.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use tokio::process::Command;

use crate::command;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bare(pub(crate) PathBuf);

impl Bare {
    /// Git, unaffected by the user's configuration and by a hook's environment.
    pub(crate) fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        // Naming the folder also lets root read a repository that another user owns.
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_TERMINAL_PROMPT", "0").env("GIT_DIR", &self.0);
        git
    }

    pub(crate) async fn run(&self, args: &[&str]) -> Result<String> {
        command::output(self.git().args(args), b"").await
    }

    /// The id that a branch, tag, full ref, `HEAD` or SHA stands for, unpeeled. Starts no process.
    pub(crate) fn resolve(&self, name: &str) -> Option<String> {
        if name.len() == 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Some(name.to_owned())
        } else if name.is_empty() || name == "HEAD" {
            self.read_ref(fs::read_to_string(self.0.join("HEAD")).ok()?.strip_prefix("ref: ")?.trim())
        } else if name.starts_with("refs/") {
            self.read_ref(name)
        } else {
            self.read_ref(&format!("refs/heads/{name}")).or_else(|| self.read_ref(&format!("refs/tags/{name}")))
        }
    }

    fn read_ref(&self, name: &str) -> Option<String> {
        if let Ok(loose) = fs::read_to_string(self.0.join(name)) {
            return Some(loose.trim().to_owned());
        }
        let packed = fs::read_to_string(self.0.join("packed-refs")).ok()?;
        packed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix(' ')).map(str::to_owned)
    }

    /// The id of each file under `folder`, by its path within that folder.
    pub(crate) async fn files(&self, commit: &str, folder: &str) -> Result<BTreeMap<String, String>> {
        let listing = self.run(&["ls-tree", "-r", "-z", &format!("{commit}:{folder}")]).await?;
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            Some((path.to_owned(), facts.rsplit(' ').next()?.to_owned()))
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    pub(crate) async fn text(&self, object: &str) -> Result<String> {
        self.run(&["cat-file", "blob", object]).await
    }

    /// Writes the commit's files into the new folder `target`.
    pub(crate) async fn export(&self, commit: &str, target: &Path) -> Result<()> {
        fs::create_dir(target)?;
        let mut git = self.git();
        git.env("GIT_WORK_TREE", target).env("GIT_INDEX_FILE", target.with_extension("index"));
        command::output(git.args(["read-tree", "--reset", "-u", commit]), b"").await.map(drop)
    }
}
