//! Functions on times, and a time's own methods. The local zone is UTC.

use chrono::{DateTime, Datelike, TimeDelta, Timelike};

use super::{Call, Function, exactly, ok};
use crate::template::{
    Outcome, layout,
    value::{Time, Value},
};

const DAY_LAYOUT: &str = "2006-01-02";
const DAY: u64 = 24 * 3600;
const UNITS: [(u64, &str); 6] = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (3600, "h"), (60, "m"), (1, "s")];

pub const TABLE: &[Function] = &[
    exactly(0, &["now"], |c| ok(c.context.now)),
    exactly(2, &["date"], |c| format(c.text(0)?, moment(c, 1)?, "UTC")),
    exactly(3, &["dateInZone", "date_in_zone"], |c| format(c.text(0)?, moment(c, 1)?, c.text(2)?)),
    exactly(1, &["htmlDate"], |c| format(DAY_LAYOUT, moment(c, 0)?, "UTC")),
    exactly(2, &["htmlDateInZone"], |c| format(DAY_LAYOUT, moment(c, 0)?, c.text(1)?)),
    exactly(1, &["unixEpoch"], |c| ok(c.time(0)?.timestamp().to_string())),
    exactly(2, &["dateModify", "date_modify", "mustDateModify", "must_date_modify"], |c| {
        let time = c.time(1)?;
        let moved = span(c.text(0)?).and_then(|span| time.checked_add_signed(span).ok_or("out of range".into()));
        c.lenient(moved.map(Value::from), time)
    }),
    exactly(2, &["toDate", "mustToDate"], |c| {
        let time = layout::parse(c.text(0)?, c.text(1)?).map_err(|error| error.to_string());
        c.lenient(time.map(Value::from), layout::zero_time())
    }),
    exactly(1, &["ago"], |c| ok(spell((c.context.now - moment(c, 0)?).as_seconds_f64().round() as i64))),
    exactly(1, &["duration"], |c| ok(spell(c.any(0).to_string().parse().unwrap_or(0)))),
    exactly(1, &["durationRound"], |c| {
        let span = match c.any(0) {
            Value::Text(text) => span(text).unwrap_or_default(),
            Value::Int(nanoseconds) => TimeDelta::nanoseconds(*nanoseconds),
            Value::Time(time) => c.context.now - time,
            _ => TimeDelta::zero(),
        };
        let seconds = span.as_seconds_f64().abs();
        let unit = UNITS.iter().find(|(length, _)| seconds > *length as f64);
        ok(unit.map_or("0s".to_owned(), |(length, unit)| format!("{}{unit}", seconds as u64 / length)))
    }),
];

pub const METHODS: &[Function] = &[
    exactly(2, &["Format"], |c| ok(layout::format(&c.time(0)?, c.text(1)?))),
    exactly(1, &["String"], |c| ok(c.any(0).to_string())),
    exactly(1, &["Unix"], |c| ok(c.time(0)?.timestamp())),
    exactly(1, &["UnixMilli"], |c| ok(c.time(0)?.timestamp_millis())),
    // A Kubernetes time wraps Go's in a field of this name.
    exactly(1, &["Time"], |c| ok(c.time(0)?)),
    exactly(1, &["UTC", "Local"], |c| ok(c.time(0)?.to_utc().fixed_offset())),
    exactly(1, &["IsZero"], |c| ok(c.time(0)? == layout::zero_time())),
    exactly(2, &["Before"], |c| ok(c.time(0)? < c.time(1)?)),
    exactly(2, &["After"], |c| ok(c.time(0)? > c.time(1)?)),
    exactly(2, &["Equal"], |c| ok(c.time(0)? == c.time(1)?)),
    exactly(1, &["Year"], |c| ok(i64::from(c.time(0)?.year()))),
    exactly(1, &["Month"], |c| ok(layout::format(&c.time(0)?, "January"))),
    exactly(1, &["Weekday"], |c| ok(layout::format(&c.time(0)?, "Monday"))),
    exactly(1, &["Day"], |c| ok(c.time(0)?.day())),
    exactly(1, &["Hour"], |c| ok(c.time(0)?.hour())),
    exactly(1, &["Minute"], |c| ok(c.time(0)?.minute())),
    exactly(1, &["Second"], |c| ok(c.time(0)?.second())),
];

/// A time, or seconds since 1970.
fn moment(call: &Call<'_, '_>, position: usize) -> Outcome<Time> {
    match call.any(position) {
        Value::Int(seconds) => Ok(DateTime::from_timestamp(*seconds, 0).ok_or("out of range")?.fixed_offset()),
        _ => call.time(position),
    }
}

fn format<'a>(layout: &str, time: Time, zone: &str) -> Outcome<Value<'a>> {
    if !matches!(zone.trim().to_lowercase().as_str(), "" | "utc" | "etc/utc" | "local") {
        return Err(format!("the time zone {zone:?} is not available; use UTC"));
    }
    ok(layout::format(&time.to_utc().fixed_offset(), layout))
}

fn span(text: &str) -> Outcome<TimeDelta> {
    let duration: kube::core::Duration = text.parse().map_err(|error| format!("{text:?}: {error}"))?;
    let span = TimeDelta::from_std(duration.into()).map_err(|error| error.to_string())?;
    Ok(if duration.is_negative() { -span } else { span })
}

/// As Go prints a duration: `1h0m5s`.
fn spell(seconds: i64) -> String {
    let (sign, total) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
