//! A CI job that hydrates: it proposes each environment's rendered files, as Argo CD's Source Hydrator would.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::json;

use crate::git::{AUTHOR, Edit, Git, update};

/// What a source commit renders to in one environment.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// The environment's own branch.
    pub branch: String,
    pub active_path: Option<String>,
    /// The folder whose content is replaced, relative to `active_path`.
    pub folder: String,
    /// Text by path within `folder`.
    pub files: BTreeMap<String, String>,
}

impl Rendered {
    pub fn proposed_branch(&self) -> String {
        let suffix = self.active_path.as_ref().map(|path| format!("/{path}")).unwrap_or_default();
        format!("{}-next{suffix}", self.branch)
    }

    fn path(&self, name: &str) -> String {
        self.active_path.as_ref().map_or_else(|| name.to_owned(), |path| format!("{path}/{name}"))
    }
}

/// Proposals that are made and not yet pushed.
pub struct Hydration {
    /// The tip of each proposed branch, in the order of the environments.
    pub proposals: Vec<String>,
    /// Refspecs, kept apart so that a journey can let the notes arrive late.
    pub branches: Vec<String>,
    pub notes: String,
}

/// Proposes `source` to each environment, and returns the tips of the proposed branches.
pub async fn hydrate(git: &Git, source: &str, environments: &[Rendered]) -> Result<Vec<String>> {
    let Hydration { proposals, mut branches, notes } = prepare(git, source, environments).await?;
    branches.push(notes);
    git.push(&branches).await?;
    Ok(proposals)
}

/// An environment whose files are unchanged gets no commit: only the note on its tip moves.
pub async fn prepare(git: &Git, source: &str, environments: &[Rendered]) -> Result<Hydration> {
    let source = git.tip(source)?;
    let facts = git.inspect_drafts(&["log", "-1", "--format=%aI%n%s", &source]).await?;
    let (date, subject) = facts.trim_end().split_once('\n').context("the source commit has no subject")?;
    let metadata = json!({"repoURL": git.url(), "drySha": source, "author": AUTHOR, "date": date, "subject": subject});
    let message = format!("{source:.7}: {subject}");

    let (mut proposals, mut branches, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for rendered in environments {
        let proposal = propose(git, rendered, &message, &format!("{metadata:#}\n")).await?;
        branches.push(update(&rendered.proposed_branch(), &proposal));
        notes.push(Edit::Note { commit: proposal.clone(), text: format!("{}\n", json!({"drySha": source})) });
        proposals.push(proposal);
    }
    Ok(Hydration { proposals, branches, notes: git.draft_notes(&notes).await? })
}

async fn propose(git: &Git, rendered: &Rendered, message: &str, metadata: &str) -> Result<String> {
    let folder = rendered.path(&rendered.folder);
    let mut edits = vec![Edit::remove(&folder), Edit::write(&rendered.path("hydrator.metadata"), metadata)];
    edits.extend(rendered.files.iter().map(|(name, text)| Edit::write(&format!("{folder}/{name}"), text)));
    let parent = git.tip(&rendered.proposed_branch()).or_else(|_| git.tip(&rendered.branch)).ok();
    // Environments that render alike would otherwise share a commit, and with it their checks.
    let message = format!("{message}\n\nRendered for {}.", rendered.branch);
    let commit = git.draft(parent.as_deref(), &message, &edits).await?;
    let Some(parent) = parent else { return Ok(commit) };
    let changes = git.inspect_drafts(&["diff-tree", "-r", &parent, &commit, "--", &folder]).await?;
    Ok(if changes.is_empty() { parent } else { commit })
}
