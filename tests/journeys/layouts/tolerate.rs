//! Spells that do not withdraw a green.

use anyhow::Result;
use serde_json::json;
use testbed::{
    Health, State,
    layouts::{Layout, Service},
    project::FIRST_IMAGE,
};

use super::{GATE, V1, held, postings, wait_until_green};

#[tokio::test]
async fn a_spell_keeps_a_green_that_was_earned_and_earns_none() -> Result<()> {
    let service = Service::new(&crate::shared().await?, "tolerate", Layout::Hydrator).await?;
    let (project, check) = (&service.project, service.layout.check_name("dev"));
    let mut example = service.example()?;
    example.spec(GATE)?["tolerate"] = json!({"progressing": "1h", "degraded": "2s"});
    example.apply().await?;
    wait_until_green(&service).await?;
    let proven = service.commit("dev").await?;
    let earned = postings(project, &proven, &check).await?;

    // An autoscaler adds pods to dev. Prod's spell begins later and runs out, so dev's has been seen by then.
    project.force_health("dev", Some(Health::Progressing))?;
    project.wait_for_health("dev", Health::Progressing).await?;
    project.force_health("prod", Some(Health::Degraded))?;
    service.wait_for_check("prod", State::Failure).await?;
    assert_eq!(postings(project, &proven, &check).await?, earned);

    service.release(V1).await?;
    let unproven = service.land("dev", V1).await?;
    held(project, "env/dev", "NotHealthy", &["Progressing: web-dev"]).await?;
    held(project, "env/staging", "UpstreamNotPassing", &["env/dev has not passed"]).await?;
    assert!(!postings(project, &unproven, &check).await?.contains(&State::Success));
    assert_eq!(service.image("staging").await?, FIRST_IMAGE);

    project.force_health("dev", None)?;
    service.land("staging", V1).await.map(drop)
}
