//! `wren dry-plan`.

use super::Outcome;
use super::output::{finish, note};
use super::workspace::{Database, Models};
use crate::project::Connection;

#[derive(clap::Args)]
pub struct Args {
    /// One query over the project's models and views
    #[arg(short, long, allow_hyphen_values = true)]
    sql: String,
    /// The data source to plan for [default: the connection's]
    #[arg(short, long, value_name = "NAME")]
    datasource: Option<String>,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    database: Database,
}

pub fn run(Args { sql, datasource, models, database }: Args) -> Outcome {
    let pipeline = database.open(models.load()?, true)?;
    let datasource = datasource.as_deref().unwrap_or(pipeline.data_source());
    if !Connection::is_duckdb(datasource) {
        note(format_args!(
            "Warning: there is no driver for the data source `{datasource}`, so the statement is \
             read and written in DuckDB's dialect."
        ));
    }
    finish(pipeline.plan(&sql)?.expanded_sql())
}
