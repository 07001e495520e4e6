//! What each layout keeps in git.
//!
//! | Layout | On `main` | An Application deploys |
//! |---|---|---|
//! | pull requests | `app/manifest.yaml` | `app` on `env/dev` |
//! | source branch | `base/`, `overlays/dev/` | `overlays/dev` on `env/dev` |
//! | folders | `base/`, `envs/dev/` with its `version.yaml` | `envs/dev` on `main` |

use anyhow::Result;

use super::{ENVIRONMENTS, Layout, Service};
use crate::{
    Edit,
    git::update,
    project::{FIRST_IMAGE, NAME, application, deployment},
};

pub const SOURCE_BRANCH: &str = "main";
const BASE: &str = "base";

impl Layout {
    /// The folder that the environment's Application deploys.
    pub fn app_folder(self, environment: &str) -> String {
        match self {
            Layout::Hydrator | Layout::PullRequests => "app".to_owned(),
            Layout::SourceBranch => format!("overlays/{environment}"),
            Layout::Folders => format!("envs/{environment}"),
        }
    }

    /// The file that names the environment's image.
    pub fn image_file(self, environment: &str) -> String {
        match self {
            Layout::Hydrator | Layout::PullRequests => format!("{}/manifest.yaml", self.app_folder(environment)),
            Layout::SourceBranch => format!("{BASE}/deployment.yaml"),
            Layout::Folders => format!("{}/version.yaml", self.app_folder(environment)),
        }
    }

    /// In the folder layout, the Deployment that this writes is a patch on the one in the base.
    pub fn write_image(self, environment: &str, image: &str) -> Edit {
        Edit::write(&self.image_file(environment), deployment(image))
    }

    /// Writes the environment's own settings, in a layout that uses Kustomize.
    pub fn write_replicas(self, environment: &str, count: usize) -> Edit {
        let patches = if self == Layout::Folders { "patches:\n  - path: version.yaml\n" } else { "" };
        let text = format!("resources: [../../{BASE}]\nreplicas:\n  - name: {NAME}\n    count: {count}\n{patches}");
        Edit::write(&format!("{}/kustomization.yaml", self.app_folder(environment)), text)
    }

    /// What the example says that the environment reads. Nothing means its whole branch.
    pub(super) fn paths(self, environment: &str) -> Vec<String> {
        match self {
            Layout::Hydrator | Layout::PullRequests => Vec::new(),
            Layout::SourceBranch | Layout::Folders => vec![BASE.to_owned(), self.app_folder(environment)],
        }
    }

    fn first_files(self) -> Vec<Edit> {
        let mut files = ENVIRONMENTS.map(|environment| self.write_image(environment, FIRST_IMAGE)).to_vec();
        if matches!(self, Layout::SourceBranch | Layout::Folders) {
            files.push(Edit::write(&format!("{BASE}/kustomization.yaml"), "resources: [deployment.yaml]\n"));
            files.push(Edit::write(&format!("{BASE}/deployment.yaml"), deployment(FIRST_IMAGE)));
            files.extend(ENVIRONMENTS.map(|environment| self.write_replicas(environment, 1)));
        }
        files
    }
}

impl Service {
    /// Commits to `main`, again if a merge got there first. Returns the commit.
    pub async fn edit(&self, message: &str, edits: &[Edit]) -> Result<String> {
        let push = async || self.project.repository.git.commit_edits(SOURCE_BRANCH, message, edits).await;
        self.project.eventually("main to take a commit", push).await
    }

    pub(super) async fn seed(&self) -> Result<()> {
        let Service { project, layout } = self;
        let git = &project.repository.git;
        // Gitea makes the first branch that it receives the default one.
        let first = self.edit(&format!("Release {FIRST_IMAGE}"), &layout.first_files()).await?;
        if *layout != Layout::Folders {
            git.push(&ENVIRONMENTS.map(|environment| update(&layout.branch(environment), &first))).await?;
        }
        for environment in ENVIRONMENTS {
            let (branch, folder) = (layout.branch(environment), layout.app_folder(environment));
            let app = project.application_manifest(&application(environment), environment, &branch, &folder);
            project.apply_object(app).await?;
        }
        Ok(())
    }
}
