//! Reads what a hydrator or a CI job has proposed.

use super::{Place, Proposal, Proposed, landed::Landed, landing};
use crate::{
    model::{Blocker, GitError, NOTES_REF, Reason, Sha},
    promotion::metadata::{self, Metadata},
};

pub fn read(place: &Place, tip: Sha, landed: &Landed) -> Result<Proposed, GitError> {
    let (git, env) = (place.git, place.env);
    let next = place.commit_of(env.next());
    // With `-next` deleted, what landed is still the proposal.
    let Some(commit) = next.or(landed.proposal) else { return Ok(Proposed::Nothing) };
    let metadata = match Metadata::in_folder(git, place.folder(commit)?)? {
        Some(Ok(metadata)) => metadata,
        None if next.is_none() || git.merge_bases(tip, commit)? == [commit] => return Ok(Proposed::Nothing),
        None => return Ok(unusable(place, commit, "is missing", None)),
        Some(Err(fault)) => return Ok(unusable(place, commit, "is not valid", Some(&fault.0))),
    };
    // A hydrator that finds no `-next` starts from the environment, and with nothing to commit leaves its note there.
    let forked_from = [tip].into_iter().chain(landed.since.iter().copied()).filter(|_| next.is_none());
    let mut note = None;
    if let Some(notes) = place.refs.targets.get(NOTES_REF) {
        let mut found = forked_from.chain([commit]).map(|noted| Metadata::noted(git, notes.commit, noted));
        note = found.find_map(Result::transpose).transpose()?;
    }
    let last = match landed.proposal {
        Some(last) => Some(last),
        None => git.merge_bases(tip, commit)?.first().copied(),
    };
    let landing = landing::work_out(place, tip, last, commit, metadata.release)?;
    Ok(Proposed::Is(Box::new(Proposal { commit, release: note.unwrap_or(metadata.release), metadata, note, landing })))
}

fn unusable(place: &Place, commit: Sha, fault: &str, detail: Option<&str>) -> Proposed {
    let (file, branch) = (place.env.scope.root.join(&metadata::file_path()), place.env.next());
    let blocker = Blocker::new(
        Reason::InvalidMetadata,
        branch,
        format!("{file} {fault} at {} on {branch}", commit.short()),
        r#"Push a commit where it is JSON like {"drySha": "<the source commit's whole SHA>"}"#,
    );
    Proposed::Unusable(detail.into_iter().fold(blocker, Blocker::with_detail))
}
