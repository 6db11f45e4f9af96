//! `wren profile`: the connections in `<home>/profiles.yml`.

mod add;
mod debug;
mod list;
mod remove;
mod switch;

use super::Outcome;
use crate::project;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a profile, or replace one
    Add(add::Args),
    /// List the profiles; `*` marks the active one
    List,
    /// Remove a profile
    Rm(remove::Args),
    /// Choose the profile for projects that name none
    Switch {
        /// The profile
        name: String,
    },
    /// Print a profile without its secrets
    Debug {
        /// The profile [default: the active one]
        name: Option<String>,
    },
}

pub fn run(command: Command) -> Outcome {
    let home = &project::home()?;
    match command {
        Command::Add(args) => add::run(home, args),
        Command::List => list::run(home),
        Command::Rm(args) => remove::run(home, args),
        Command::Switch { name } => switch::run(home, &name),
        Command::Debug { name } => debug::run(home, name.as_deref()),
    }
}
