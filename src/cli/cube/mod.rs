//! `wren cube`. A member that reads a hidden or denied column is left out everywhere.

mod describe;
mod list;
mod query;

use super::Outcome;
use super::workspace::Models;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the cubes and their members
    List(Models),
    /// Print a cube as JSON
    Describe(describe::Args),
    /// Ask a cube for measures by dimensions
    Query(Box<query::Args>),
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::List(models) => list::run(&models),
        Command::Describe(args) => describe::run(args),
        Command::Query(args) => query::run(*args),
    }
}
