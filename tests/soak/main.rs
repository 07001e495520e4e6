//! `cargo soak`: releases flow while every fault strikes in seeded order, and the controller must stay level.

mod usage;

use std::{
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::Parser;
use testbed::{
    Setup,
    ordeal::{Fault, Ordeal, Quality},
};
use usage::Usage;

/// Each of these strikes once, in a shuffled order, before any strikes again. The controller lives through them.
const DECK: [Fault; 7] = [
    Fault::HostOutage,
    Fault::HostHang,
    Fault::LostMergeReply,
    Fault::ApiRestart,
    Fault::ApiOutage,
    Fault::ExpiredWatch,
    Fault::RevokedToken,
];
/// Kills come only in the first and the last release, since growth shows only in a process that lives.
const KILLS: [Fault; 4] = [Fault::Kill; 4];
/// One release in this many is broken.
const BROKEN_ODDS: u32 = 5;

/// Promotes releases through faults on real servers, checks the git host's records, and watches the controller's use
/// of memory, threads, file handles and disk. Linux only
#[derive(Parser)]
#[command(bin_name = "cargo soak")]
struct Arguments {
    /// How long one controller process is kept at work
    #[arg(long, default_value_t = 20)]
    minutes: u32,
    /// The controller to run, such as a release build
    #[arg(long, default_value = env!("CARGO_BIN_EXE_greenlight"), hide_default_value = true)]
    binary: PathBuf,
    /// Chooses the order of the faults and their moments
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // The alias ends in `--` already, and people add their own.
    match run(Arguments::parse_from(std::env::args_os().filter(|argument| argument != "--"))).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("\nThe soak failed: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(Arguments { minutes, binary, seed }: Arguments) -> Result<()> {
    println!("Soaking {} for {minutes} minutes, with seed {seed}.", binary.display());
    let mut ordeal = Ordeal::start(Setup::new(binary, concat!(env!("CARGO_MANIFEST_DIR"), "/crds")), seed).await?;
    ordeal.proxy_the_api_server().await?;
    ordeal.release(Quality::Good, &KILLS).await?;

    let testbed = ordeal.project.testbed.clone();
    let controller = testbed.controller()?;
    let (mut random, mut deck, mut samples) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
    let (pid, started) = (controller.pid()?, Instant::now());
    println!("\n{:>6}  {:<7} {:<15}{}", "time", "release", "fault", Usage::heading());
    while started.elapsed() < Duration::from_secs(60) * minutes {
        if deck.is_empty() {
            deck.extend(DECK.into_iter().flat_map(|fault| [Some(fault), None]));
            random.shuffle(&mut deck);
        }
        let fault = deck.pop().flatten();
        let quality = if random.u32(..BROKEN_ODDS) == 0 { Quality::Broken } else { Quality::Good };
        ordeal.release(quality, fault.as_slice()).await?;
        let (usage, seconds) = (Usage::of(controller)?, started.elapsed().as_secs());
        let (quality, fault) = (format!("{quality:?}"), fault.map(|fault| format!("{fault:?}")).unwrap_or_default());
        println!("{:>3}:{:02}  {quality:<7} {fault:<15}{usage}", seconds / 60, seconds % 60);
        samples.push(usage);
    }
    ensure!(controller.pid()? == pid, "the controller did not live throughout");
    println!("\nPeak resident: {} KiB. CPU: {:.1?}.", controller.peak_rss()? >> 10, controller.cpu()?);

    ordeal.release(Quality::Good, &KILLS).await?;
    println!("After more kills:{:14}{}", "", Usage::of(controller)?);
    ordeal.verify().await?;
    println!("{} releases: no false green, no duplicate pull request, nothing lost.\n", samples.len() + 2);
    usage::verify_level(&samples)
}
