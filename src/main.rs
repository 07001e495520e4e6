use std::{
    io::{IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use clap::{Parser, Subcommand};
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
    },
    /// Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`
    Crds,
    /// Take over a cluster where GitOps Promoter was stopped. A dry run unless --apply is given
    Migrate(migrate::Options),
}

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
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
        Command::Controller { options, log_level } => {
            // Libraries stay quiet: at their debug level they print requests, credentials and all.
            let only_ours = Targets::new().with_target("greenlight", log_level);
            let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
            tracing_subscriber::registry()
                .with(lines.with_ansi(std::io::stderr().is_terminal()))
                .with(only_ours)
                .init();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let outcome = runtime.block_on(controller::run(options));
            runtime.shutdown_timeout(EXIT_PATIENCE);
            outcome
        }
    }
}
