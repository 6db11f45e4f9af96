//! `wren context`: the project's own files.

mod build;
mod init;
mod instructions;
mod set_profile;
mod show;
mod validate;

use std::path::PathBuf;

use super::{Failure, Outcome, workspace};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a project
    Init(init::Args),
    /// Check the project's files, and plan every view, calculated column and cube
    Validate(validate::Args),
    /// Write the manifest, target/mdl.json
    Build(build::Args),
    /// Print the models, views and relationships
    Show(show::Args),
    /// Print the business rules
    Instructions(Folder),
    /// Tie the project to a connection profile
    SetProfile(set_profile::Args),
}

#[derive(clap::Args)]
pub struct Folder {
    /// The project's folder [default: $WREN_PROJECT_HOME, else the nearest one upward from here]
    #[arg(short, long, value_name = "DIR")]
    path: Option<PathBuf>,
}

impl Folder {
    fn root(&self) -> Result<PathBuf, Failure> {
        workspace::root(self.path.as_deref())
    }
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::Init(args) => init::run(args),
        Command::Validate(args) => validate::run(args),
        Command::Build(args) => build::run(args),
        Command::Show(args) => show::run(args),
        Command::Instructions(folder) => instructions::run(&folder),
        Command::SetProfile(args) => set_profile::run(args),
    }
}
