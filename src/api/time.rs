//! The one place where our dates meet those of Kubernetes objects.

use chrono::{DateTime, Utc};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

/// Whole seconds, as the API server stores them, so that a status reads back equal to what was written.
///
/// A commit can carry any date. One that the API server would refuse becomes the nearest that it takes.
pub fn to_time(date: DateTime<Utc>) -> Time {
    let second = date.timestamp().clamp(0, Timestamp::MAX.as_second());
    Time(Timestamp::from_second(second).unwrap_or_default())
}

pub fn to_date(time: &Time) -> DateTime<Utc> {
    DateTime::from_timestamp(time.0.as_second(), 0).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_of_a_second_are_dropped() {
        let time = to_time("2026-03-01T10:00:00.9Z".parse().unwrap());
        assert_eq!(to_date(&time).to_rfc3339(), "2026-03-01T10:00:00+00:00");
    }

    #[test]
    fn a_date_out_of_range_reads_back_as_written() {
        for date in [DateTime::<Utc>::MIN_UTC, DateTime::<Utc>::MAX_UTC] {
            let time = to_time(date);
            assert_eq!(serde_json::from_value::<Time>(serde_json::to_value(&time).unwrap()).unwrap(), time);
        }
    }
}
