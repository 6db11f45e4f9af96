//! The command line: one file per command.

mod audit;
mod demo;
mod failure;
mod offline;
mod policy;
mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use failure::Failure;

/// What a command returns: its exit code, or the error to print.
pub type Outcome = Result<ExitCode, Failure>;

/// A compliance gateway between AI agents and a database.
#[derive(Parser)]
#[command(name = "wren", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Verify, search and hand over the audit log
    Audit(Box<audit::Args>),
    /// Create a sample shop here and send real requests through the gateway
    Demo,
    /// Test the policy and the rules
    #[command(subcommand)]
    Policy(policy::Policy),
    /// Run a server
    #[command(subcommand)]
    Serve(serve::Serve),
}

impl Command {
    fn run(self) -> Outcome {
        match self {
            Self::Audit(args) => audit::run(*args),
            Self::Demo => demo::run(),
            Self::Policy(command) => command.run(),
            Self::Serve(command) => command.run(),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    log_to_stderr();
    run().unwrap_or_else(Failure::report)
}

fn run() -> Outcome {
    Cli::try_parse().map_or_else(|usage| usage.exit(), |cli| cli.command.run())
}

/// Standard output is for results and protocol. Libraries log only errors, since at other levels
/// they quote requests.
fn log_to_stderr() {
    let levels = Targets::new().with_target("wren", Level::INFO).with_default(Level::ERROR);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines.log_internal_errors(false)).with(levels).init();
}
