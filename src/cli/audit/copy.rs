//! `wren audit copy`.

use std::path::PathBuf;

use super::finish;
use super::options::Source;
use crate::audit::{NewFile, Reader};
use crate::cli::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The file to make
    file: PathBuf,
    #[command(flatten)]
    source: Source,
}

pub fn run(Args { file, source }: Args) -> Outcome {
    Reader::open(&source.path()?)?.copy(NewFile::create(&file)?)?;
    finish(format!("Copied the log to {}.", file.display()))
}
