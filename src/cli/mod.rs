//! The command line: one file per command.

mod failure;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
enum Command {}

impl Command {
    fn run(self) -> Outcome {
        match self {}
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    run().unwrap_or_else(Failure::report)
}

fn run() -> Outcome {
    Cli::try_parse().map_or_else(|usage| usage.exit(), |cli| cli.command.run())
}
