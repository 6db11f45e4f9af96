//! `wren memory store`.

use crate::cli::Outcome;
use crate::cli::output::{finish, note};
use crate::cli::workspace::{self, Models};
use crate::project::NewQuery;

#[derive(clap::Args)]
pub struct Args {
    /// The question
    #[arg(long, allow_hyphen_values = true, value_name = "TEXT")]
    nl: String,
    /// The query that answers it
    #[arg(long, allow_hyphen_values = true)]
    sql: String,
    /// The data source that the SQL is written for
    #[arg(short, long, value_name = "NAME")]
    datasource: Option<String>,
    /// Labels, with commas between
    #[arg(long)]
    tags: Option<String>,
}

pub fn run(Args { nl, sql, datasource, tags }: &Args) -> Outcome {
    let pipeline = workspace::offline(Models::default().load()?)?;
    let query = NewQuery { nl, sql, datasource: datasource.as_deref(), tags: tags.as_deref() };
    let path = pipeline.store(query)?;
    if let Some(error) = pipeline.plan(sql).err().filter(|_| pipeline.knows_dialect()) {
        note(format_args!("Warning: the query would not run today: {error}"));
    }
    finish(format_args!("Stored: {}", path.display()))
}
