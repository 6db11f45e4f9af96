//! `wren audit key`.

use std::process::ExitCode;

use miette::miette;

use super::options::Source;
use super::{finish, print};
use crate::audit::{PublicKey, Reader, Upkeep};
use crate::cli::Outcome;
use crate::project;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the log's public key, which is all that an auditor needs to verify it
    Export {
        #[command(flatten)]
        source: Source,
        /// Print every key under $WREN_HOME, retired ones too
        #[arg(long)]
        all: bool,
    },
    /// Change to a new signing key, in a record that both keys sign
    Rotate {
        #[command(flatten)]
        source: Source,
    },
}

pub fn run(Args { command }: Args) -> Outcome {
    match command {
        Command::Export { source, all } => export(&source, all),
        Command::Rotate { source } => {
            let key = Upkeep::open(&source.path()?, &project::home()?)?.rotate_key()?;
            finish(format!("Key {} signs from now on. Back it up, and export it.", key.id()))
        }
    }
}

fn export(source: &Source, all: bool) -> Outcome {
    let home = project::home()?;
    let mut keys = PublicKey::in_home(&home)?;
    keys.reverse();
    if !all && !source.is_absent() {
        let last = Reader::open(&source.path()?)?.last()?;
        keys.retain(|key| last.as_ref().is_some_and(|last| last.key == key.id()));
    }
    if keys.is_empty() {
        let help = "point WREN_HOME at the service's home; it makes its key when it first starts";
        Err(miette!(help = help, "the log's signing key is not under `{}`", home.display()))?;
    }
    for key in keys.iter().take(if all { usize::MAX } else { 1 }) {
        let pem = key.to_pem()?;
        print(|out| write!(out, "Key {}\n{pem}", key.id()))?;
    }
    Ok(ExitCode::SUCCESS)
}
