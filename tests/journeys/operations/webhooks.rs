//! What a flood of deliveries costs the git host.

use std::time::Instant;

use super::*;

const DELIVERIES: u32 = 500;
/// A burst of ten polls, and then one every two seconds.
const BURST: u64 = 10;
const GAP_SECONDS: u64 = 2;

#[tokio::test]
async fn a_flood_of_valid_webhooks_costs_a_bounded_number_of_polls() -> Result<()> {
    let testbed = crate::shared().await?;
    let (controller, project) = (testbed.controller()?, project(&testbed, "flood", &["dev"]).await?);
    project.promote().await?;
    health(&project, "dev", State::Success).await?;
    let polls = || {
        let requests = project.repository.controller_requests()?;
        anyhow::Ok(requests.iter().filter(|request| request.uri.ends_with("/git-upload-pack")).count() as u64)
    };
    let (before, began) = (polls()?, Instant::now());
    assert_eq!(deliver(&project, controller, "wrong", ("env/dev", 1)).await?, 401);
    for commit in 1..=DELIVERIES {
        assert_eq!(deliver(&project, controller, WEBHOOK_SECRET, ("env/dev", commit)).await?, 204);
    }
    let cost = project.until("a poll", async || Ok(polls()? - before), |&cost| cost > 0).await?;
    let allowance = BURST + 2 + began.elapsed().as_secs() / GAP_SECONDS;
    assert!(cost <= allowance, "{cost} polls, where {allowance} are allowed");

    project.release("example.com/web:v1").await?;
    project.wait_for_image("dev", "example.com/web:v1").await.map(drop)
}
