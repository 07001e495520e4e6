//! Faults on the real servers. After each: no false green, no duplicate pull request, nothing lost.

use anyhow::Result;
use testbed::{
    State,
    ordeal::{Fault, Ordeal, Quality, health_check},
};

const SEED: u64 = 7;

async fn survives(ordeal: &mut Ordeal, quality: Quality, faults: &[Fault]) -> Result<()> {
    ordeal.release(quality, faults).await?;
    ordeal.verify().await
}

#[tokio::test]
async fn kills_at_any_point_of_a_promotion() -> Result<()> {
    let mut ordeal = Ordeal::start(crate::setup(), SEED).await?;
    for quality in [Quality::Good, Quality::Broken, Quality::Good, Quality::Broken] {
        survives(&mut ordeal, quality, &[Fault::Kill; 4]).await?;
    }

    // The check itself would notice a false green.
    let project = &ordeal.project;
    project.repository.post_status(&project.tip("dev")?, &health_check("dev"), State::Success, "Unearned").await?;
    let found = ordeal.verify().await.unwrap_err().to_string();
    assert!(found.contains("a false green"), "{found}");
    Ok(())
}

#[tokio::test]
async fn a_host_that_dies_loses_a_reply_hangs_and_revokes_the_token() -> Result<()> {
    let mut ordeal = Ordeal::start(crate::setup(), SEED).await?;
    survives(&mut ordeal, Quality::Good, &[Fault::HostOutage]).await?;
    survives(&mut ordeal, Quality::Good, &[Fault::LostMergeReply]).await?;
    survives(&mut ordeal, Quality::Broken, &[Fault::RevokedToken]).await?;
    survives(&mut ordeal, Quality::Good, &[Fault::HostHang]).await
}

#[tokio::test]
async fn an_api_server_that_restarts_stays_away_and_expires_watches() -> Result<()> {
    let mut ordeal = Ordeal::start(crate::setup(), SEED).await?;
    survives(&mut ordeal, Quality::Good, &[Fault::ApiRestart]).await?;
    survives(&mut ordeal, Quality::Good, &[Fault::ApiOutage]).await?;
    ordeal.proxy_the_api_server().await?;
    survives(&mut ordeal, Quality::Broken, &[Fault::ExpiredWatch]).await?;
    survives(&mut ordeal, Quality::Good, &[Fault::ExpiredWatch]).await
}
