use anyhow::Result;
use axum::{Router, http::HeaderMap, routing::post};
use serde_json::Value;
use tokio::{net::TcpListener, sync::mpsc};

use super::project;
use crate::{
    Edit, MergeStyle, Options, State, http,
    hydrator::{Rendered, hydrate},
    wait::PATIENCE,
};

#[tokio::test]
async fn a_person_merges_once_the_required_check_passes() -> Result<()> {
    let project = project("pulls", Options::environments(&["dev"])).await?;
    let repository = &project.repository;
    assert_eq!(repository.git.tip("HEAD")?, repository.git.tip("main")?);
    repository.protect("env/dev", &["ci"], 0).await?;
    assert!(project.deploy("dev", "example.com/web:hotfix").await.is_err());

    project.release("example.com/web:v1").await?;
    let pull = repository.open_pull("env/dev-next", "env/dev", "Promote").await?;
    assert_eq!((pull.head.branch.as_str(), &pull.head.sha), ("env/dev-next", &project.proposal("dev")?));
    repository.close_pull(pull.number).await?;
    assert!(!repository.pull(pull.number).await?.is_open());
    repository.reopen_pull(pull.number).await?;
    assert_eq!(project.wait_for_open_pull("dev").await?.number, pull.number);

    repository.post_status(&pull.head.sha, "ci", State::Pending, "running").await?;
    assert!(repository.merge_pull(pull.number, MergeStyle::Squash).await.is_err());
    repository.post_status(&pull.head.sha, "ci", State::Success, "passed").await?;
    project.wait_for_check(&pull.head.sha, "ci", State::Success).await?;
    let history: Vec<_> = repository.status_history(&pull.head.sha).await?.iter().map(|status| status.state).collect();
    assert_eq!(history, [State::Pending, State::Success]);
    let merged = repository.merge_pull(pull.number, MergeStyle::Squash).await?;
    assert_eq!(merged.merge_commit_sha, Some(project.wait_for_image("dev", "example.com/web:v1").await?));

    repository.unprotect("env/dev").await?;
    repository.git.force_push("env/dev", &pull.base.sha).await?;
    repository.git.delete_branch("env/dev-next").await?;
    assert!(project.tip("dev")? == pull.base.sha && project.proposal("dev").is_err());
    Ok(())
}

#[tokio::test]
async fn the_hydrator_moves_only_the_note_of_an_unchanged_environment() -> Result<()> {
    let project = project("notes", Options::environments(&["dev", "prod"])).await?;
    let git = &project.repository.git;
    let source = project.release_to(&["dev"], "example.com/web:v1").await?;
    let metadata: Value = serde_json::from_str(&git.file("env/dev-next", "hydrator.metadata").await?)?;
    assert_eq!(metadata["drySha"], source);
    assert_eq!(project.image_at("env/dev-next").await?, "example.com/web:v1");
    assert_eq!(project.proposal("prod")?, project.tip("prod")?);
    assert!(git.note("env/prod-next").await?.contains(&source));
    Ok(())
}

#[tokio::test]
async fn the_hydrator_stays_within_an_active_path() -> Result<()> {
    let project = project("monorepo", Options::environments(&[])).await?;
    let git = &project.repository.git;
    let source = git.commit_edits("main", "Start", &[Edit::write("naïve \"file\"", "kept")]).await?;
    let rendered = Rendered {
        branch: "main".into(),
        active_path: Some("apps/web".into()),
        folder: "out".into(),
        files: [("a.yaml".into(), "a: 1".into())].into(),
    };
    hydrate(git, &source, &[rendered]).await?;
    let paths: Vec<_> = git.tree("main-next/apps/web").await?.into_keys().collect();
    assert_eq!(paths, ["apps/web/hydrator.metadata", "apps/web/out/a.yaml", "naïve \"file\""]);
    assert_eq!(git.message("main").await?, "Start");
    Ok(())
}

#[tokio::test]
async fn a_token_is_seen_in_the_access_log_until_it_is_revoked() -> Result<()> {
    let project = project("tokens", Options::environments(&["dev"])).await?;
    let (gitea, token) = (&project.testbed.gitea, &project.token.secret);
    let client = http::client(Some(gitea.ca_pem()))?;
    let get =
        async |path| http::text(client.get(format!("{}{path}", gitea.url())).basic_auth("git", Some(token))).await;
    let paths = ["/api/v1/repos/acme/tokens/pulls", "/acme/tokens.git/info/refs?service=git-upload-pack"];
    for path in paths {
        get(path).await?;
    }
    let logged = async || project.repository.controller_requests();
    let requests = project.until("two requests", logged, |requests| requests.len() == 2).await?;
    assert!(requests.iter().all(|request| paths.contains(&request.uri.as_str()) && !request.is_write()));

    gitea.revoke_token(&project.token).await?;
    assert!(get(paths[0]).await.unwrap_err().to_string().contains("401"));
    Ok(())
}

#[tokio::test]
async fn a_push_is_delivered_to_a_webhook_with_a_signature() -> Result<()> {
    let project = project("webhooks", Options::environments(&[])).await?;
    let (sender, mut deliveries) = mpsc::unbounded_channel();
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    project.repository.add_webhook(&format!("http://{}/", listener.local_addr()?), Some("secret")).await?;
    let receive = post(async move |headers: HeaderMap| drop(sender.send(headers)));
    tokio::spawn(axum::serve(listener, Router::new().route("/", receive)).into_future());

    project.repository.git.commit("main", "Start", &[("README.md", "Hello")]).await?;
    let headers = tokio::time::timeout(PATIENCE, deliveries.recv()).await?.unwrap();
    assert_eq!(headers["x-gitea-event"], "push");
    assert_eq!(headers["x-gitea-signature"].len(), 64);
    Ok(())
}
