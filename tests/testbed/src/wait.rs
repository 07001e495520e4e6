//! Waiting on a condition.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

/// Far above any healthy wait, since tests share a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Calls `probe` until it succeeds. When `patience` runs out, the error quotes the last refusal.
pub async fn within<T>(patience: Duration, what: &str, mut probe: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let mut pace = Pace::new(patience);
    loop {
        match probe().await {
            Ok(value) => return Ok(value),
            Err(refusal) => pace.pause(what, &refusal).await?,
        }
    }
}

/// The pauses between attempts, and their end.
pub(crate) struct Pace {
    started: Instant,
    patience: Duration,
    pause: Duration,
}

impl Pace {
    pub(crate) fn new(patience: Duration) -> Pace {
        Pace { started: Instant::now(), patience, pause: FIRST_PAUSE }
    }

    pub(crate) async fn pause(&mut self, what: &str, refusal: &anyhow::Error) -> Result<()> {
        if self.started.elapsed() >= self.patience {
            return Err(anyhow!("waited {:?} for {what}; last seen: {refusal:#}", self.patience));
        }
        tokio::time::sleep(self.pause).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        Ok(())
    }
}
