//! `wren audit checkpoint`.

use miette::IntoDiagnostic;

use super::finish;
use super::options::{Keys, Source};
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
    finish(serde_json::to_string(&head).into_diagnostic()?)
}
