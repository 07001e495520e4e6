//! What people copy works: the manifests in `config/` and in the docs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{
    Edit, Options, Project, State,
    hydrator::{self, Rendered},
    project::{branch, deployment},
};

use crate::reading::{V1, health, text};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The API groups that the testbed's cluster serves, of those that examples use.
const SERVED: [&str; 4] = ["promoter.argoproj.io/", "argoproj.io/", "apps/", "v1"];

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    Ok(fs::read_dir(path)?.map(|entry| files(&entry?.path())).collect::<Result<Vec<_>>>()?.concat())
}

/// The whole objects in a YAML file, or in a page's YAML blocks. A fragment only has to parse.
fn objects(file: &Path) -> Result<Vec<Value>> {
    let streams: Vec<String> = match file.extension().and_then(|extension| extension.to_str()) {
        Some("yaml") => vec![fs::read_to_string(file)?],
        Some("md") => {
            let page = fs::read_to_string(file)?;
            page.split("```yaml").skip(1).filter_map(|rest| rest.split("```").next()).map(str::to_owned).collect()
        }
        _ => Vec::new(),
    };
    let mut objects: Vec<Value> = Vec::new();
    for stream in streams {
        objects.extend(serde_saphyr::from_multiple::<Value>(&stream)?);
    }
    objects.retain(|object| SERVED.iter().any(|group| text(&object["apiVersion"]).starts_with(group)));
    Ok(objects)
}

/// A dry run, so that the controller never sees the hosts that examples name.
#[tokio::test]
async fn the_api_server_accepts_every_example() -> Result<()> {
    let (testbed, scratch) = (crate::shared().await?, testbed::scratch("examples")?);
    let list = scratch.path().join("list.json");
    for place in ["config", "docs"] {
        let mut accepted = 0;
        for file in files(&Path::new(ROOT).join(place))? {
            let mut objects = objects(&file).with_context(|| file.display().to_string())?;
            if objects.is_empty() {
                continue;
            }
            objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = json!("default"));
            fs::write(&list, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())?;
            let apply =
                ["apply", "--server-side", "--dry-run=server", "--validate=strict", "-f", &list.to_string_lossy()];
            testbed.cluster.kubectl(&apply).await.with_context(|| file.display().to_string())?;
            accepted += objects.len();
        }
        assert!(accepted > 0, "found no example in {place}");
    }
    Ok(())
}

/// A new service, whose environments start empty, as in `docs/getting-started.md`.
#[tokio::test]
async fn the_first_example_promotes_a_first_release() -> Result<()> {
    let project = Project::with(&crate::shared().await?, "example", Options::environments(&[])).await?;
    let (gitea, namespace) = (&project.testbed.gitea, &project.namespace);
    let keys = json!({"token": project.token.secret, "ca.crt": gitea.ca_pem()});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "git-host"}, "stringData": keys});
    project.apply_object(secret).await?;
    let source = first_release(&project).await?;
    let placeholders = [
        ("https://git.example.com/acme/shop.git", project.repository.url().to_owned()),
        ("git.example.com", gitea.domain()),
        ("owner: acme\n    name: shop", format!("owner: acme\n    name: {}", project.repository.name)),
        ("namespace: argocd", format!("namespace: {namespace}")),
        ("promotion: shop", format!("promotion: {namespace}")),
        ("0123456789abcdef0123456789abcdef01234567", source.clone()),
    ];
    for name in ["gitea", "applications", "strategy", "commit-status"] {
        let example = fs::read_to_string(format!("{ROOT}/config/{name}.yaml"))?;
        project.apply(&placeholders.iter().fold(example, |yaml, (from, to)| yaml.replace(from, to))).await?;
    }

    project.wait_for_check(&source, "smoke-tests", State::Success).await?;
    project.wait_for_image("prod", V1).await?;
    assert!(health(&project, "staging", State::Success).await?.target_url.starts_with("https://argocd.example.com/"));
    project.wait_for_ready("PromotionStrategy", "shop", true).await.map(drop)
}

/// Commits to `main`. Without the real Argo CD it does the hydrator's work too: an empty branch, and a proposal.
async fn first_release(project: &Project) -> Result<String> {
    let (git, environments) = (&project.repository.git, ["dev", "staging", "prod"]);
    let edits = environments.map(|name| Edit::write(&format!("{name}/manifest.yaml"), deployment(V1)));
    let source = git.commit_edits("main", "First release", &edits).await?;
    for name in environments.into_iter().filter(|_| project.testbed.argocd.real().is_none()) {
        git.commit(&branch(name), &format!("Start {name}"), &[]).await?;
        let files = git.files(&source, name).await?;
        let rendered = Rendered { branch: branch(name), active_path: None, folder: "app".into(), files };
        hydrator::hydrate(git, &source, &[rendered]).await?;
    }
    Ok(source)
}
