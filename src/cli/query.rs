//! `wren query`, which is also what `wren` does with no command.

use std::process::ExitCode;

use super::Outcome;
use super::output::note;
use super::rows::Layout;
use super::workspace::{Database, Models};

#[derive(clap::Args)]
pub struct Args {
    /// One query over the project's models and views
    #[arg(short, long, allow_hyphen_values = true)]
    pub sql: String,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// Print at most this many rows [default: all]
    #[arg(short, long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    layout: Layout,
    /// Print no hint about saving the query
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    database: Database,
}

pub fn run(Args { sql, options }: Args) -> Outcome {
    let Options { limit, layout, quiet, models, database } = options;
    let pipeline = database.open(models.load()?, false)?;
    let planned = pipeline.plan(&sql)?;
    layout.print(&planned, limit)?;
    if let Some(quoted) = shlex::try_quote(&sql).ok().filter(|_| !quiet && !planned.is_a_glance()) {
        note(format_args!(
            "\nTo save this query: wren memory store --nl 'QUESTION' --sql {quoted}"
        ));
    }
    Ok(ExitCode::SUCCESS)
}
