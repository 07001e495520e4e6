//! Credentials for servers that live as long as one run.

use anyhow::{Result, anyhow};

pub(crate) fn random() -> Result<String> {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| anyhow!("the system gave no random bytes"))?;
    Ok(hex::encode(bytes))
}
