//! `wren audit verify`.

use miette::miette;

use super::options::{Evidence, Source};
use super::{exit_code, print};
use crate::cli::Outcome;

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if intact, 1 if not, and 2 if it could not check.")]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    evidence: Evidence,
    /// Check only the receipts and checkpoints
    #[arg(long, conflicts_with_all = ["project", "service_config", "log"])]
    no_log: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { source, evidence, no_log, json }: Args) -> Outcome {
    if no_log && !evidence.has_witness() {
        Err(miette!(help = "add `--receipt` or `--checkpoint`", "there is nothing to check"))?;
    }
    // A receipt proves something alone. A checkpoint is there to test a log, so one must be found.
    let without_log = no_log || (evidence.has_receipt() && source.is_absent());
    let log = if without_log { None } else { Some(source.path()?) };
    let verification = evidence.verify(log.as_deref())?;
    print(|out| match json {
        true => writeln!(out, "{}", serde_json::to_string_pretty(&verification)?),
        false => write!(out, "{verification}"),
    })?;
    Ok(exit_code(&verification))
}
