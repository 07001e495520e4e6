//! A project's commits: its first state, releases, and direct changes to an environment.

use anyhow::{Context, Result, ensure};

use super::{APP_FOLDER, FIRST_IMAGE, Project, SOURCE_BRANCH, branch, deployment, proposed_branch};
use crate::{
    git::{Edit, update},
    hydrator::{self, Hydration, Rendered},
};

/// The name that Argo CD's hydrator gives its output.
const MANIFEST: &str = "manifest.yaml";

impl Project {
    /// Commits `image` for every environment to `main`, has it hydrated, and returns the source commit.
    pub async fn release(&self, image: &str) -> Result<String> {
        let environments: Vec<_> = self.options.environments.iter().map(String::as_str).collect();
        self.release_to(&environments, image).await
    }

    /// A release that leaves the other environments unchanged.
    pub async fn release_to(&self, environments: &[&str], image: &str) -> Result<String> {
        let edits: Vec<_> = environments.iter().map(|environment| write_image(environment, image)).collect();
        self.release_edits(&format!("Release {image}"), &edits).await
    }

    /// A release of any change to `main`. Proposals and notes are on the host when this returns.
    pub async fn release_edits(&self, message: &str, edits: &[Edit]) -> Result<String> {
        let git = &self.repository.git;
        let source = git.draft(Some(SOURCE_BRANCH), message, edits).await?;
        let mut refspecs = vec![update(SOURCE_BRANCH, &source)];
        if self.options.hydrator && !self.is_hydrated_by_argocd() {
            let Hydration { branches, notes, .. } = self.hydration(&source).await?;
            refspecs.extend(branches.into_iter().chain([notes]));
        }
        git.push(&refspecs).await?;
        if self.is_hydrated_by_argocd() {
            self.wait_for_hydration(&source).await?;
        }
        Ok(source)
    }

    /// Commits `image` straight to an environment's branch, as a hotfix or a team with no hydrator does.
    pub async fn deploy(&self, environment: &str, image: &str) -> Result<String> {
        let edits = [write_image(APP_FOLDER, image)];
        self.repository.git.commit_edits(&branch(environment), &format!("Run {image} in {environment}"), &edits).await
    }

    /// The tip of the environment's branch.
    pub fn tip(&self, environment: &str) -> Result<String> {
        self.repository.git.tip(&branch(environment))
    }

    /// The tip of the environment's proposed branch.
    pub fn proposal(&self, environment: &str) -> Result<String> {
        self.repository.git.tip(&proposed_branch(environment))
    }

    /// The image on the environment's branch.
    pub async fn image(&self, environment: &str) -> Result<String> {
        self.image_at(&branch(environment)).await
    }

    pub async fn image_at(&self, revision: &str) -> Result<String> {
        let manifest = self.repository.git.file(revision, &format!("{APP_FOLDER}/{MANIFEST}")).await?;
        let image = manifest.lines().find_map(|line| line.split_once("image: "));
        Ok(image.context("the manifest names no image")?.1.to_owned())
    }

    /// Puts the first image on `main` and on every environment's branch, and creates the Applications.
    pub(super) async fn seed(&self) -> Result<()> {
        let (git, environments) = (&self.repository.git, &self.options.environments);
        if environments.is_empty() {
            return Ok(());
        }
        let edits: Vec<_> = environments.iter().map(|environment| write_image(environment, FIRST_IMAGE)).collect();
        let source = git.draft(None, &format!("Release {FIRST_IMAGE}"), &edits).await?;
        // Gitea makes the first branch that it receives the default one.
        git.push_branch(SOURCE_BRANCH, &source).await?;
        if !self.is_hydrated_by_argocd() {
            git.push(&self.first_branches(&source).await?).await?;
        }
        for environment in environments {
            self.apply_object(self.environment_application(environment)).await?;
        }
        if self.is_hydrated_by_argocd() {
            self.wait_for_hydration(&source).await?;
            let land = |environment: &String| Ok(update(&branch(environment), &self.proposal(environment)?));
            git.push(&environments.iter().map(land).collect::<Result<Vec<_>>>()?).await?;
        }
        Ok(())
    }

    async fn first_branches(&self, source: &str) -> Result<Vec<String>> {
        let environments = &self.options.environments;
        if self.options.hydrator {
            let Hydration { proposals, branches, notes } = self.hydration(source).await?;
            let landed = environments.iter().zip(&proposals).map(|(name, proposal)| update(&branch(name), proposal));
            return Ok(landed.chain(branches).chain([notes]).collect());
        }
        // They share an ancestor, so that people can open pull requests between them.
        let git = &self.repository.git;
        let base = git.draft(Some(source), "Add the app", &[write_image(APP_FOLDER, FIRST_IMAGE)]).await?;
        let mut refspecs = Vec::new();
        for environment in environments {
            let commit = git.draft(Some(&base), &format!("Start {environment}"), &[]).await?;
            refspecs.push(update(&branch(environment), &commit));
        }
        Ok(refspecs)
    }

    /// The CI job's work: each environment's folder is copied as it is.
    async fn hydration(&self, source: &str) -> Result<Hydration> {
        let mut rendered = Vec::new();
        for environment in &self.options.environments {
            let files = self.repository.git.files(source, environment).await?;
            let folder = APP_FOLDER.to_owned();
            rendered.push(Rendered { branch: branch(environment), active_path: None, folder, files });
        }
        hydrator::prepare(&self.repository.git, source, &rendered).await
    }

    async fn wait_for_hydration(&self, source: &str) -> Result<()> {
        self.eventually("Argo CD to hydrate the commit", async || {
            for environment in &self.options.environments {
                let note = self.repository.git.note(&proposed_branch(environment)).await?;
                ensure!(note.contains(source), "the note of {environment} is {note}");
            }
            Ok(())
        })
        .await
    }
}

fn write_image(folder: &str, image: &str) -> Edit {
    Edit::write(&format!("{folder}/{MANIFEST}"), deployment(image))
}
