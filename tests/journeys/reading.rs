//! Waits on what a user reads: checks, pull requests and statuses.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testbed::{
    Project, PullRequest, State, Status,
    project::{HEALTH_KEY, NAME, branch},
};

pub const STRATEGY: &str = "PromotionStrategy";
pub const GATE: &str = "ArgoCDCommitStatus";
pub const ORDER_CHECK: &str = "promoter-previous-environment";
pub const V1: &str = "example.com/web:v1";
pub const V2: &str = "example.com/web:v2";

pub fn health_check(environment: &str) -> String {
    format!("{HEALTH_KEY}/{}", branch(environment))
}

/// The health check on the environment's present tip.
pub async fn health(project: &Project, environment: &str, state: State) -> Result<Status> {
    project.wait_for_check(&project.tip(environment)?, &health_check(environment), state).await
}

/// Waits until the environment runs `image` and is green, and returns its tip.
pub async fn live(project: &Project, environment: &str, image: &str) -> Result<String> {
    let tip = project.wait_for_image(environment, image).await?;
    health(project, environment, State::Success).await?;
    Ok(tip)
}

/// Waits until the environment's entry in the strategy's status is accepted.
pub async fn entry(project: &Project, environment: &str, accept: impl Fn(&Value) -> bool) -> Result<Value> {
    let read = async || {
        let strategy = project.get(STRATEGY, NAME).await?;
        let mut entries = items(&strategy["status"]["environments"]);
        entries.find(|entry| entry["branch"] == branch(environment)).cloned().context("it has no entry")
    };
    project.until(&format!("the status of {environment}"), read, accept).await
}

pub async fn blocker(project: &Project, environment: &str, reason: &str) -> Result<Value> {
    let find = |entry: &Value| items(&entry["blockers"]).find(|blocker| blocker["reason"] == reason).cloned();
    find(&entry(project, environment, |entry| find(entry).is_some()).await?).context("the blocker is gone")
}

/// Waits until the open pull request into the environment has these words in its text.
pub async fn pull_saying(project: &Project, environment: &str, words: &str) -> Result<PullRequest> {
    let read = async || {
        let pulls = project.repository.pulls_into(&branch(environment)).await?;
        pulls.into_iter().find(PullRequest::is_open).context("none is open")
    };
    // Punctuation is escaped in Markdown.
    let says = |pull: &PullRequest| pull.body.replace('\\', "").contains(words);
    project.until(&format!("a pull request into {environment} that says {words:?}"), read, says).await
}

/// Waits until the object is not Ready, with all of `words` in the message.
pub async fn fault(project: &Project, kind: &str, words: &[&str]) -> Result<()> {
    let probe = async || {
        let object = project.get(kind, NAME).await?;
        let mut conditions = items(&object["status"]["conditions"]);
        let ready = conditions.find(|condition| condition["type"] == "Ready").context("it has no condition")?;
        let is_named = words.iter().all(|words| text(&ready["message"]).contains(words));
        ensure!(ready["status"] == "False" && is_named, "{ready}");
        Ok(())
    };
    project.eventually(&format!("{kind} to say {words:?}"), probe).await
}

pub async fn all_ready(project: &Project) -> Result<()> {
    for kind in ["ScmProvider", "GitRepository", STRATEGY, GATE] {
        project.wait_for_ready(kind, NAME, true).await?;
    }
    Ok(())
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
