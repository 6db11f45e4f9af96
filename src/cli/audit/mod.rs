//! `wren audit`: verify, search and hand over the audit log.

mod checkpoint;
mod options;
mod verify;

use std::io::{self, BufWriter, ErrorKind, Write};

use miette::IntoDiagnostic;

use super::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check that the log, a receipt or a checkpoint is genuine and unchanged
    Verify(verify::Args),
    /// Print the log's signed head, to keep where the operator cannot change it
    Checkpoint(checkpoint::Args),
}

pub fn run(args: Args) -> Outcome {
    let outcome = match args.command {
        Command::Verify(args) => verify::run(args),
        Command::Checkpoint(args) => checkpoint::run(args),
    };
    // 1 is kept for "not intact".
    outcome.map_err(|failure| failure.with_exit_code(2))
}

/// Writes to standard output. A reader that has seen enough, like `head`, is no failure.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result.into_diagnostic()?),
    }
}
