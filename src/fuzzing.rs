//! Ways in to the private parsers, for the targets in `tests/fuzz`. No other build has this module.

use std::collections::BTreeSet;

use gix_object::{Header, Kind};
use reqwest::Response;

pub use crate::promotion::{metadata::Metadata, scope::Scope, trailers::Trailers};
use crate::{
    forge::{github::check_run::Runs, wire},
    git::{objects, push, refs},
    model::{Commit, GitError, HostError, Pull, Refs, Sha, ShownCheck, Tree},
};

const ANY_ID: Sha = Sha::Sha1([1; 20]);

pub async fn ref_list(response: Response, names: &BTreeSet<String>) -> Result<Refs, HostError> {
    refs::read(response, names).await
}

/// Each ref that the report names, with the refusal if there is one.
pub async fn push_report(response: Response, sent: usize) -> Result<Vec<(String, Option<HostError>)>, HostError> {
    let refusal = |verdict| match verdict {
        push::Verdict::Accepted => None,
        push::Verdict::Declined(error) | push::Verdict::Failed(error) => Some(error),
    };
    Ok(push::read_report(response, sent).await?.into_iter().map(|(name, verdict)| (name, refusal(verdict))).collect())
}

pub fn commit(bytes: &[u8]) -> Result<Commit, GitError> {
    objects::commit(&OneObject(bytes), ANY_ID)
}

pub fn tree(bytes: &[u8]) -> Result<Tree, GitError> {
    objects::tree(&OneObject(bytes), ANY_ID)
}

struct OneObject<'a>(&'a [u8]);

impl objects::Objects for OneObject<'_> {
    fn read(&self, id: Sha, kind: Kind, limit: usize) -> Result<Vec<u8>, GitError> {
        objects::admit(id, Header { kind, size: self.0.len() as u64 }, kind, limit).map(|()| self.0.to_vec())
    }
}

pub async fn pulls(response: Response) -> Result<Vec<Pull>, HostError> {
    Ok(wire::Page::of_pulls(response).await?.items)
}

pub async fn statuses(response: Response) -> Result<Vec<ShownCheck>, HostError> {
    Ok(wire::read::<wire::CombinedStatus>(response).await?.page(false).items)
}

pub async fn check_runs(response: Response) -> Result<Vec<ShownCheck>, HostError> {
    Ok(wire::Page::new(wire::read::<Runs>(response).await?.check_runs, false).items)
}
