//! People's own pull requests: which environments each one changes, and what of it those before them lack.

use super::{Ground, Surveyed, trial};
use crate::{
    api::ExternalPulls,
    model::{Blocker, GitError, RepoPath, Sha},
    promotion::{
        metadata::FILE_NAME,
        pipeline::Environment,
        tree::{Change, Folder},
    },
};

#[derive(Clone, Debug, Default)]
pub struct Findings(pub Vec<Finding>);

/// One pull request, seen from one environment of the branch that it goes into.
#[derive(Clone, Debug)]
pub struct Finding {
    pub head: Sha,
    pub environment: usize,
    pub effect: Result<Effect, GitError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It changes none of the environment's files.
    Elsewhere,
    /// It is let through without a look at its files.
    Unordered,
    /// It changes them. For each environment directly before, the files that lack the change there.
    Changes(Vec<(usize, Vec<RepoPath>)>),
}

impl Findings {
    pub(super) fn gather(ground: Ground, surveyed: &[Result<Surveyed, Blocker>]) -> Self {
        let mut findings = Vec::new();
        for (environment, own) in surveyed.iter().enumerate() {
            let Some((own, base)) = own.as_ref().ok().and_then(|own| Some((own, own.tip.branch()?))) else { continue };
            for head in ground.pulls.open_into(base).filter(|pull| !pull.is_promotion()).filter_map(|pull| pull.head) {
                let effect = effect(ground, surveyed, environment, own.tip.target.commit, head);
                findings.push(Finding { head, environment, effect });
            }
        }
        Self(findings)
    }

    /// The heads whose files are looked at.
    pub(super) fn heads(&self) -> impl Iterator<Item = Sha> {
        self.0.iter().filter(|finding| finding.effect != Ok(Effect::Unordered)).map(|finding| finding.head)
    }
}

fn effect(
    ground: Ground,
    surveyed: &[Result<Surveyed, Blocker>],
    index: usize,
    tip: Sha,
    head: Sha,
) -> Result<Effect, GitError> {
    let Ground { pipeline, git, .. } = ground;
    let env = &pipeline.environments[index];
    if pipeline.external == ExternalPulls::Ignore || env.depends_on.is_empty() {
        return Ok(Effect::Unordered);
    }
    // With several merge bases, what changed since any of them is part of the pull request.
    let mut bases = git
        .merge_bases(tip, head)?
        .into_iter()
        .map(|base| env.scope.folder(git, base))
        .collect::<Result<Vec<_>, _>>()?;
    if bases.is_empty() {
        bases.push(Folder::default());
    }
    let mut changes = Vec::new();
    for base in bases {
        changes.extend(env.scope.changes(git, base, env.scope.folder(git, head)?)?);
    }
    if changes.is_empty() {
        return Ok(Effect::Elsewhere);
    }
    let mut lacking = Vec::new();
    if pipeline.external == ExternalPulls::Ordered {
        for &earlier in &env.depends_on {
            // One that cannot be read is not passing either, and is named for that.
            let Ok(there) = &surveyed[earlier] else { continue };
            let files = not_live(ground, &pipeline.environments[earlier], there.tip.target.commit, &changes)?;
            lacking.extend((!files.is_empty()).then_some((earlier, files)));
        }
    }
    Ok(Effect::Changes(lacking))
}

fn not_live(ground: Ground, env: &Environment, tip: Sha, changes: &[Change]) -> Result<Vec<RepoPath>, GitError> {
    let folder = env.scope.folder(ground.git, tip)?;
    let mut files = Vec::new();
    for change in changes.iter().filter(|change| change.path.names().next_back() != Some(FILE_NAME.as_bytes())) {
        if !trial::has_change(ground.git, folder.file(ground.git, &change.path)?, change)? {
            files.push(env.scope.root.join(&change.path));
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}
