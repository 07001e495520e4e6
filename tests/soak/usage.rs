//! What the controller holds at one moment, and whether that grows.

use std::{fmt, fs, io, path::Path};

use anyhow::{Context, Result, ensure};
use testbed::Controller;

/// Fewer say nothing about a trend.
const MIN_SAMPLES: usize = 9;

struct Measure {
    name: &'static str,
    read: fn(&Controller) -> Result<u64>,
    /// How far its median may rise from the first third of the run to the last: this much,
    slack: u64,
    /// and this much more for each release in between.
    slack_per_release: u64,
}

const MEASURES: [Measure; 5] = [
    // Code is paged in as each fault is first met.
    Measure { name: "resident KiB", read: |it| status(it, "VmRSS:"), slack: 3072, slack_per_release: 0 },
    // Caches fill over the first 80 releases or so, by about 1.2 MiB. A leak of async tasks would show here too.
    Measure { name: "heap KiB", read: |it| status(it, "RssAnon:"), slack: 1536, slack_per_release: 0 },
    Measure { name: "threads", read: |it| status(it, "Threads:"), slack: 2, slack_per_release: 0 },
    Measure { name: "file handles", read: handles, slack: 4, slack_per_release: 0 },
    // The mirror holds the repository's history, which each release adds to.
    Measure { name: "TMPDIR KiB", read: |it| Ok(size(it.tmp_dir())? >> 10), slack: 64, slack_per_release: 4 },
];

/// A value for each of [`MEASURES`].
pub struct Usage(Vec<u64>);

impl Usage {
    pub fn of(controller: &Controller) -> Result<Usage> {
        MEASURES.iter().map(|measure| (measure.read)(controller)).collect::<Result<_>>().map(Usage)
    }

    pub fn heading() -> String {
        MEASURES.map(|measure| format!("{:>14}", measure.name)).concat()
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|value| write!(formatter, "{value:>14}"))
    }
}

/// Prints each trend, and fails if one rises. There is a sample for each release.
pub fn verify_level(samples: &[Usage]) -> Result<()> {
    ensure!(samples.len() >= MIN_SAMPLES, "{} releases show no trend; give it more --minutes", samples.len());
    let third = samples.len() / 3;
    let between = samples.len() - third;
    let mut grown = Vec::new();
    for (index, measure) in MEASURES.iter().enumerate() {
        let [early, late] = [&samples[..third], &samples[between..]].map(|part| {
            let mut values: Vec<_> = part.iter().map(|usage| usage.0[index]).collect();
            *values.select_nth_unstable(third / 2).1
        });
        let limit = early + measure.slack + measure.slack_per_release * between as u64;
        println!("{:<14}{early:>7} in the first third, {late:>7} in the last; the limit is {limit}", measure.name);
        grown.extend((late > limit).then_some(measure.name));
    }
    ensure!(grown.is_empty(), "these did not stay level: {}", grown.join(", "));
    Ok(())
}

fn status(controller: &Controller, field: &str) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", controller.pid()?))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(value.with_context(|| format!("no {field} in /proc"))?.parse()?)
}

fn handles(controller: &Controller) -> Result<u64> {
    Ok(fs::read_dir(format!("/proc/{}/fd", controller.pid()?))?.count() as u64)
}

/// The bytes under a path. What the controller removes meanwhile counts as nothing.
fn size(path: &Path) -> io::Result<u64> {
    let measure = || match path.metadata()? {
        folder if folder.is_dir() => fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum(),
        file => Ok(file.len()),
    };
    match measure() {
        Err::<u64, io::Error>(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        outcome => outcome,
    }
}
