//! `wren audit checkpoint`.

use std::process::ExitCode;

use super::options::{Keys, Source};
use super::print;
use crate::audit::{self, Reader};
use crate::cli::Outcome;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    keys: Keys,
}

pub fn run(Args { source, keys }: Args) -> Outcome {
    let head = audit::checkpoint(&Reader::open(&source.path()?)?, &keys.trusted()?)?;
    print(|out| writeln!(out, "{}", serde_json::to_string(&head)?))?;
    Ok(ExitCode::SUCCESS)
}
