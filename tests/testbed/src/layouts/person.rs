//! The pull requests of a service, and the person who opens and merges them where Greenlight does not.

use anyhow::{Context, Result};

use super::{Layout, SOURCE_BRANCH, Service};
use crate::{MergeStyle, PullRequest, State, project::proposed_branch};

/// The check that says whether the environments before this one have passed.
pub const ORDER_KEY: &str = "promoter-previous-environment";

impl Layout {
    /// The check that branch protection should require on a pull request into the environment.
    pub fn required_check(self, environment: &str) -> String {
        match self {
            Layout::PullRequests => format!("{ORDER_KEY}/{}", self.name(environment)),
            _ => ORDER_KEY.to_owned(),
        }
    }

    /// The branch that holds what is proposed for the environment.
    pub fn proposed_branch(self, environment: &str) -> String {
        match self {
            Layout::Hydrator | Layout::SourceBranch => proposed_branch(environment),
            Layout::PullRequests => SOURCE_BRANCH.to_owned(),
            Layout::Folders => format!("{SOURCE_BRANCH}-next/{}", self.app_folder(environment)),
        }
    }
}

impl Service {
    /// The pull requests, open or not, that carry releases into the environment. Oldest first.
    pub async fn pulls(&self, environment: &str) -> Result<Vec<PullRequest>> {
        let proposed = self.layout.proposed_branch(environment);
        let heads = [proposed.replace("-next", "-promote"), proposed];
        let mut pulls = self.project.repository.pulls_into(&self.layout.branch(environment)).await?;
        pulls.retain(|pull| heads.contains(&pull.head.branch));
        Ok(pulls)
    }

    /// In the folder layout there is never one for `dev`, where releases start.
    pub async fn wait_for_open_pull(&self, environment: &str) -> Result<PullRequest> {
        let open = async || self.pulls(environment).await?.into_iter().find(PullRequest::is_open).context("none");
        self.project.eventually(&format!("an open pull request into {environment}"), open).await
    }

    /// One that is open already follows `main` by itself.
    pub(super) async fn open_pull(&self, environment: &str) -> Result<()> {
        if !self.pulls(environment).await?.iter().any(PullRequest::is_open) {
            let (base, title) = (self.layout.branch(environment), format!("Deploy main to {environment}"));
            self.project.repository.open_pull(SOURCE_BRANCH, &base, &title).await?;
        }
        Ok(())
    }

    pub(super) async fn merge_when_green(&self, environment: &str) -> Result<()> {
        let repository = &self.project.repository;
        let (pull, head) = (self.wait_for_open_pull(environment).await?, repository.git.tip(SOURCE_BRANCH)?);
        self.project.wait_for_check(&head, &self.layout.required_check(environment), State::Success).await?;
        repository.merge_pull(pull.number, MergeStyle::Merge).await.map(drop)
    }
}
