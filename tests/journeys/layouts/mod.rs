//! Each layout of a repository, promoted by its example in `config/layouts`.

mod folders;
mod hydrator;
mod monorepo;
mod parallel;
mod pull_requests;
mod source_branch;
mod tolerate;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testbed::{
    Project, State,
    layouts::{ENVIRONMENTS, Layout, Service},
    project::NAME,
};

const STRATEGY: &str = "PromotionStrategy";
const GATE: &str = "ArgoCDCommitStatus";
const V1: &str = "example.com/web:v1";
const V2: &str = "example.com/web:v2";

/// A service under its layout's example, with every environment green.
async fn green_service(name: &str, layout: Layout) -> Result<Service> {
    let service = Service::new(&crate::shared().await?, name, layout).await?;
    service.promote().await?;
    wait_until_green(&service).await?;
    Ok(service)
}

async fn wait_until_green(service: &Service) -> Result<()> {
    for environment in ENVIRONMENTS {
        service.wait_for_check(environment, State::Success).await?;
    }
    Ok(())
}

fn says(text: &str, phrases: &[&str]) -> Result<()> {
    ensure!(phrases.iter().all(|phrase| text.contains(phrase)), "{text:?} should say {phrases:?}");
    Ok(())
}

/// Waits until the check has this state, and its description these phrases.
async fn check_says(project: &Project, sha: &str, name: &str, state: State, phrases: &[&str]) -> Result<()> {
    let shown = async || {
        let statuses = project.repository.statuses(sha).await?;
        let status = statuses.get(name).filter(|status| status.state == state);
        says(&status.with_context(|| format!("{statuses:#?}"))?.description, phrases)
    };
    project.eventually(&format!("{name} to be {state:?} on {sha}"), shown).await
}

/// Every state that a check has been posted in, oldest first.
async fn postings(project: &Project, sha: &str, name: &str) -> Result<Vec<State>> {
    let history = project.repository.status_history(sha).await?;
    Ok(history.iter().filter(|status| status.context == name).map(|status| status.state).collect())
}

/// Waits until the object is not Ready, for a reason given in these phrases.
async fn refused(project: &Project, kind: &str, name: &str, phrases: &[&str]) -> Result<()> {
    let refusal = async || {
        let object = project.get(kind, name).await?;
        let ready = find(&object["status"]["conditions"], "type", "Ready")?;
        ensure!(ready["status"] == "False", "{ready:#}");
        says(ready["message"].as_str().unwrap_or_default(), phrases)
    };
    project.eventually(&format!("{kind} {name} to be refused"), refusal).await
}

/// An environment's entry in a strategy's status.
async fn status_of(project: &Project, strategy: &str, environment: &str) -> Result<Value> {
    find(&project.get(STRATEGY, strategy).await?["status"]["environments"], "branch", environment).cloned()
}

/// Waits until the status says that the environment waits for this reason, in these phrases.
async fn held(project: &Project, environment: &str, reason: &str, phrases: &[&str]) -> Result<()> {
    let blocker = async || {
        let status = status_of(project, NAME, environment).await?;
        says(&find(&status["blockers"], "reason", reason)?.to_string(), phrases)
    };
    project.eventually(&format!("{environment} to be held as {reason}"), blocker).await
}

fn find<'a>(list: &'a Value, field: &str, value: &str) -> Result<&'a Value> {
    let found = list.as_array().into_iter().flatten().find(|item| item[field] == value);
    found.with_context(|| format!("no {field} {value} in {list:#}"))
}

/// The files that differ between two commits.
async fn changed_files(project: &Project, old: &str, new: &str) -> Result<Vec<String>> {
    let names = project.repository.git.inspect(&["diff", "--name-only", old, new]).await?;
    Ok(names.lines().map(str::to_owned).collect())
}
