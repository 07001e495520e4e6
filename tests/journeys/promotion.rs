//! A release on its way through the environments.

use anyhow::Result;
use testbed::{Project, State};

#[tokio::test]
async fn a_release_travels_to_prod() -> Result<()> {
    let project = Project::new(&crate::shared().await?, "travels").await?;
    project.promote().await?;
    project.release("example.com/web:v1").await?;
    let tip = project.wait_for_image("prod", "example.com/web:v1").await?;
    project.wait_for_check(&tip, "argocd-health/env/prod", State::Success).await?;
    Ok(())
}
