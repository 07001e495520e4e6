//! Time as an argument. Waits are measured on a clock that never jumps; dates are only compared with other dates.

use std::{ops::Add, time::Duration};

use chrono::{DateTime, Utc};

/// A point on the process's own monotonic clock: the time since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(pub Duration);

impl Moment {
    pub fn since(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(wait))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    pub moment: Moment,
    pub date: DateTime<Utc>,
}
