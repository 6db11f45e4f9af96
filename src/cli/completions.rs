//! `wren completions`.

use std::process::ExitCode;

use clap_complete::{Generator, Shell};
use miette::miette;

use super::Outcome;
use super::output::print;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete for [default: that of $SHELL]
    shell: Option<Shell>,
}

pub fn run(Args { shell }: Args, mut command: clap::Command) -> Outcome {
    let shell = shell.or_else(Shell::from_env);
    let shell = shell.ok_or_else(|| miette!("name a shell, as in `wren completions bash`"))?;
    command.set_bin_name("wren");
    command.build();
    print(|out| shell.try_generate(&command, out))?;
    Ok(ExitCode::SUCCESS)
}
