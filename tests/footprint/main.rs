//! `cargo footprint`: what a build of the controller costs, measured from outside on the testbed.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Parser;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use testbed::{CONTROLLER_USER, Project, Setup, State, Testbed, project::HEALTH_KEY};

const RELEASES: u32 = 5;
const RESOURCES: usize = 20;
/// Longer than the controller puts off new words on a pull request.
const LAST_WORDS: Duration = Duration::from_secs(8);

/// Measures a release, alone and beside Applications that no gate selects
#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value = "target/release/greenlight")]
    binary: PathBuf,
    #[arg(long, default_value_t = 5000)]
    applications: usize,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { binary, applications } = Arguments::parse();
    let setup = Setup::new(binary.canonicalize()?, concat!(env!("CARGO_MANIFEST_DIR"), "/crds"));
    let testbed = Testbed::private(Setup { audit_log: true, ..setup }).await?;
    let project = Project::new(&testbed, "footprint").await?;
    let mut gate = project.health_gate();
    gate["spec"]["settleTime"] = json!("5s");
    project.apply_object(gate).await?;
    project.apply_object(project.strategy()).await?;
    measure(&project, "alone").await?;

    let created = stream::iter(0..applications).map(|number| project.apply_object(bystander(number)));
    created.buffer_unordered(8).try_collect::<()>().await?;
    testbed.controller()?.restart().await?;
    measure(&project, &format!("beside-{applications}")).await
}

/// The first release is left out, since it pays for the start.
async fn measure(project: &Project, name: &str) -> Result<()> {
    release(project, &format!("{name}-first")).await?;
    let before = spent(project).await?;
    for number in 0..RELEASES {
        release(project, &format!("{name}-{number}")).await?;
    }
    let after = spent(project).await?;
    let [cpu, requests, writes] = [0, 1, 2].map(|index| (after[index] - before[index]) / f64::from(RELEASES));
    let peak = project.testbed.controller()?.peak_rss()? as f64 / f64::from(1 << 20);
    println!(
        "{name}: a release takes {cpu:.0} ms of CPU, {requests:.1} host requests and {writes:.1} Kubernetes writes; peak {peak:.1} MiB"
    );
    Ok(())
}

async fn release(project: &Project, tag: &str) -> Result<()> {
    let image = format!("example.com/web:{tag}");
    project.release(&image).await?;
    let commit = project.wait_for_image("prod", &image).await?;
    project.wait_for_check(&commit, &format!("{HEALTH_KEY}/env/prod"), State::Success).await.map(drop)
}

/// Milliseconds of CPU, host requests and Kubernetes writes so far.
async fn spent(project: &Project) -> Result<[f64; 3]> {
    tokio::time::sleep(LAST_WORDS).await;
    let audited = project.testbed.cluster.audit_log()?;
    let writes = audited.iter().filter(|event| event.user() == CONTROLLER_USER && event.is_write()).count();
    let cpu = project.testbed.controller()?.cpu()?.as_secs_f64() * 1000.0;
    Ok([cpu, project.repository.controller_requests()?.len() as f64, writes as f64])
}

/// A healthy Application of some other team, on a host that nothing here calls.
fn bystander(number: usize) -> Value {
    let (name, revision) = (format!("bystander-{number}"), format!("{number:040x}"));
    let source =
        json!({"repoURL": format!("https://git.example.com/acme/{name}.git"), "targetRevision": "main", "path": "app"});
    let destination = json!({"server": "https://kubernetes.default.svc", "namespace": name});
    let resource = |index| json!({"group": "apps", "version": "v1", "kind": "Deployment", "namespace": name, "name": format!("part-{index}"), "status": "Synced"});
    let resources: Vec<_> = (0..RESOURCES).map(resource).collect();
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "labels": {"team": format!("team-{}", number % 50), "service": name}},
        "spec": {"project": "default", "source": source, "destination": destination, "syncPolicy": {"automated": {}}},
        "status": {
            "sync": {"status": "Synced", "revision": revision, "comparedTo": {"source": source, "destination": destination}},
            "health": {"status": "Healthy"},
            "reconciledAt": "2027-01-01T00:00:00Z",
            "resources": resources,
            "operationState": {"phase": "Succeeded", "syncResult": {"revision": revision, "resources": resources}},
        },
    })
}
