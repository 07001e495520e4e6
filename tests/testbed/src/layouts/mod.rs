//! One service in each of the four layouts, behind one interface, so that one story can be told over any of them.
//!
//! Each is promoted by its own example from `config/layouts`, through [`ENVIRONMENTS`].

mod example;
mod person;
mod repository;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

pub use example::Example;
pub use person::ORDER_KEY;
pub use repository::SOURCE_BRANCH;

use crate::{
    Options, Project, State, Status, Testbed,
    project::{self, HEALTH_KEY},
};

pub const ENVIRONMENTS: [&str; 3] = ["dev", "staging", "prod"];

#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
pub enum Layout {
    /// A hydrator proposes each release on a branch beside each environment's
    Hydrator,
    /// A branch for each environment, and people open and merge the pull requests
    PullRequests,
    /// A branch for each environment, fed from main by Greenlight
    SourceBranch,
    /// One branch, with a folder for each environment
    Folders,
}

impl Layout {
    /// The text of its file in `config/layouts`.
    pub fn example(self) -> &'static str {
        match self {
            Layout::Hydrator => include_str!("../../../../config/layouts/hydrator.yaml"),
            Layout::PullRequests => include_str!("../../../../config/layouts/pull-requests.yaml"),
            Layout::SourceBranch => include_str!("../../../../config/layouts/source-branch.yaml"),
            Layout::Folders => include_str!("../../../../config/layouts/folders.yaml"),
        }
    }

    /// The branch that the environment's Application tracks.
    pub fn branch(self, environment: &str) -> String {
        if self == Layout::Folders { SOURCE_BRANCH.to_owned() } else { project::branch(environment) }
    }

    /// What the strategy's status and the checks call the environment.
    pub fn name(self, environment: &str) -> String {
        if self == Layout::Folders { environment.to_owned() } else { project::branch(environment) }
    }

    /// The name of the environment's Argo CD check.
    pub fn check_name(self, environment: &str) -> String {
        format!("{HEALTH_KEY}/{}", self.name(environment))
    }
}

/// A [`Project`] in one layout. Read images and commits here: the project's own methods assume a hydrator's layout.
pub struct Service {
    pub project: Project,
    pub layout: Layout,
}

impl Service {
    /// Every environment runs [`project::FIRST_IMAGE`]. No strategy exists yet.
    pub async fn new(testbed: &Arc<Testbed>, name: &str, layout: Layout) -> Result<Service> {
        Service::with(testbed, name, layout, true).await
    }

    /// `webhook` says whether the host notifies the controller.
    pub async fn with(testbed: &Arc<Testbed>, name: &str, layout: Layout, webhook: bool) -> Result<Service> {
        let seeded: &[&str] = if layout == Layout::Hydrator { &ENVIRONMENTS } else { &[] };
        let project = Project::with(testbed, name, Options { webhook, ..Options::environments(seeded) }).await?;
        let service = Service { project, layout };
        if layout != Layout::Hydrator {
            service.seed().await?;
        }
        Ok(service)
    }

    /// The layout's example, to change and then apply.
    pub fn example(&self) -> Result<Example<'_>> {
        Example::read(&self.project, self.layout.example())
    }

    /// Applies the layout's example.
    pub async fn promote(&self) -> Result<()> {
        self.example()?.apply().await
    }

    /// Starts a release as this layout's team would, and returns its commit on `main`.
    ///
    /// Where people open the pull requests, one is then open into each environment, for [`Service::land`] to merge.
    pub async fn release(&self, image: &str) -> Result<String> {
        if self.layout == Layout::Hydrator {
            return self.project.release(image).await;
        }
        let release = self.edit(&format!("Release {image}"), &[self.layout.write_image("dev", image)]).await?;
        if self.layout == Layout::PullRequests {
            for environment in ENVIRONMENTS {
                self.open_pull(environment).await?;
            }
        }
        Ok(release)
    }

    /// Waits until the newest release, of `image`, is in the environment, and returns the environment's commit.
    ///
    /// Where people merge the pull requests, this is the person who does, once its check is green.
    pub async fn land(&self, environment: &str, image: &str) -> Result<String> {
        if self.layout == Layout::PullRequests && self.image(environment).await? != image {
            self.merge_when_green(environment).await?;
        }
        let arrival = format!("{image} to reach {environment}");
        self.project.until(&arrival, async || self.image(environment).await, |seen| seen == image).await?;
        self.commit(environment).await
    }

    /// The image that git holds for the environment.
    pub async fn image(&self, environment: &str) -> Result<String> {
        let (branch, file) = (self.layout.branch(environment), self.layout.image_file(environment));
        let text = self.project.repository.git.file(&branch, &file).await?;
        let image = text.lines().find_map(|line| line.split_once("image: "));
        Ok(image.with_context(|| format!("{file} names no image"))?.1.to_owned())
    }

    /// Where the environment's checks go: the last commit on its branch to change what its Application reads.
    pub async fn commit(&self, environment: &str) -> Result<String> {
        let (git, paths) = (&self.project.repository.git, self.layout.paths(environment));
        let tip = git.tip(&self.layout.branch(environment))?;
        if paths.is_empty() {
            return Ok(tip);
        }
        let mut log = vec!["log", "-1", "--first-parent", "--format=%H", &tip, "--"];
        log.extend(paths.iter().map(String::as_str));
        let commit = git.inspect(&log).await?;
        ensure!(!commit.trim().is_empty(), "{environment} has no files yet");
        Ok(commit.trim().to_owned())
    }

    /// Waits until the host shows this state for the Argo CD check on the environment's present commit.
    pub async fn wait_for_check(&self, environment: &str, state: State) -> Result<Status> {
        let commit = self.commit(environment).await?;
        self.project.wait_for_check(&commit, &self.layout.check_name(environment), state).await
    }
}
