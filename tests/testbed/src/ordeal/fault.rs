//! What can go wrong around the controller. A fault that it should name lasts until it has.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};

use super::{FIRST, LAST, front::Front, health_check};
use crate::{
    Project, State,
    gitea::{OWNER, Token},
    project::{NAME, branch},
};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Fault {
    /// `kill -9` of the controller, and a new start.
    Kill,
    /// The git host is killed.
    HostOutage,
    /// The git host accepts connections and answers nothing. Afterwards it carries out the calls that timed out.
    HostHang,
    /// The git host is killed once it has merged into `dev`, before it answers.
    LostMergeReply,
    /// The API server is killed, and started again at once.
    ApiRestart,
    /// The API server stays away until every green has been withdrawn.
    ApiOutage,
    /// Every watch misses some seconds of events, and is then refused with 410.
    ExpiredWatch,
    /// The token is revoked, and later replaced in the Secret.
    RevokedToken,
}

impl Fault {
    pub(super) async fn strike(self, project: &Project, token: &mut Token, front: Option<&Front>) -> Result<()> {
        let testbed = &project.testbed;
        let (gitea, api_server) = (&testbed.gitea, &testbed.cluster.api_server);
        match self {
            Fault::Kill => testbed.controller()?.restart().await,
            Fault::HostOutage => {
                gitea.server.kill()?;
                named(project, "the git host does not answer").await?;
                gitea.server.start().await
            }
            Fault::HostHang => {
                gitea.server.freeze()?;
                named(project, "the git host does not answer").await?;
                gitea.server.thaw()
            }
            // The merge chooses its moment: see `MergeTrap`.
            Fault::LostMergeReply => Ok(()),
            Fault::ApiRestart => api_server.restart().await,
            Fault::ApiOutage => {
                api_server.kill()?;
                project.eventually("every green to be withdrawn", async || shows_no_green(project).await).await?;
                api_server.start().await
            }
            Fault::ExpiredWatch => front.context("the API server has no proxy")?.expire_watches().await,
            Fault::RevokedToken => {
                gitea.revoke_token(token).await?;
                named(project, "turns the credentials down").await?;
                *token = gitea.create_token().await?;
                project.set_token(&token.secret).await
            }
        }
    }
}

/// Waits until a condition of the strategy has these words.
async fn named(project: &Project, words: &str) -> Result<()> {
    let read = async || Ok(project.get("PromotionStrategy", NAME).await?["status"]["conditions"].to_string());
    project.until(&format!("the strategy to say {words:?}"), read, |said| said.contains(words)).await.map(drop)
}

async fn shows_no_green(project: &Project) -> Result<()> {
    for environment in [FIRST, LAST] {
        let check = project.repository.statuses(&project.tip(environment)?).await?.remove(&health_check(environment));
        ensure!(check.as_ref().is_none_or(|check| check.state != State::Success), "{check:?}");
    }
    Ok(())
}

/// A hook that stalls the host once `dev` has moved. It runs after Gitea's own, which records the merge.
pub(super) struct MergeTrap {
    hook: PathBuf,
    /// The hook makes this file, and waits until it is gone.
    stalled: PathBuf,
}

impl MergeTrap {
    pub(super) fn set(project: &Project) -> Result<MergeTrap> {
        let bare = project.testbed.gitea.repositories().join(OWNER).join(format!("{}.git", project.repository.name));
        let trap = MergeTrap { hook: bare.join("hooks/post-receive.d/stall"), stalled: bare.join("stalled") };
        let script = format!(
            "#!/bin/sh\ngrep -q ' refs/heads/{}$' || exit 0\n: >stalled\nwhile [ -e stalled ]; do sleep 1; done\n",
            branch(FIRST)
        );
        fs::write(&trap.hook, script)?;
        fs::set_permissions(&trap.hook, Permissions::from_mode(0o755))?;
        Ok(trap)
    }

    pub(super) async fn spring(self, project: &Project) -> Result<()> {
        project.until("the host to merge", async || Ok(self.stalled.exists()), |&has_merged| has_merged).await?;
        let host = &project.testbed.gitea.server;
        host.kill()?;
        fs::remove_file(self.hook)?;
        fs::remove_file(self.stalled)?;
        host.start().await
    }
}
