use std::{
    io::{ErrorKind, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use clap::{Parser, Subcommand, ValueEnum};
use greenlight::{api, controller, migrate};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

/// How long a fetch that is writing to disk may hold up the exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

/// Turns the health of Argo CD Applications into commit checks, and promotes changes by pull request as they pass
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the controller, on the cluster of KUBECONFIG or of its own pod
    Controller {
        #[command(flatten)]
        options: controller::Options,
        /// error, warn, info or debug
        #[arg(long, default_value = "info", value_name = "LEVEL")]
        log_level: Level,
        /// How each line of the log is written
        #[arg(long, default_value = "text", value_name = "FORMAT", ignore_case = true)]
        log_format: LogFormat,
    },
    /// Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`
    Crds,
    /// Take over a cluster where GitOps Promoter was stopped. A dry run unless --apply is given
    Migrate(migrate::Options),
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read our output, such as `head`, has had enough.
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("greenlight: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Crds => Ok(std::io::stdout().write_all(api::crds_yaml()?.as_bytes())?),
        Command::Migrate(options) => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(migrate::run(options, &mut std::io::stdout()))
        }
        Command::Controller { options, log_level, log_format } => {
            keep_the_heap_small();
            end_on_any_panic();
            start_logging(log_level, log_format);
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let outcome = runtime.block_on(controller::run(options));
            runtime.shutdown_timeout(EXIT_PATIENCE);
            outcome
        }
    }
}

fn start_logging(level: Level, format: LogFormat) {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // Libraries stay quiet: at their debug level they print requests, credentials and all.
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("greenlight", level)).init();
}

/// Tokio would carry on without the task, and the engine would wait for its answer for ever.
fn end_on_any_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
}

/// By default glibc gives each thread an arena, and stops returning large blocks once it has freed one. Together
/// they triple the heap.
fn keep_the_heap_small() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "glibc has no safe interface for this")]
    // SAFETY: mallopt takes two integers, and no other thread has been started.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}
