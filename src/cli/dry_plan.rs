//! `wren dry-plan`.

use super::Outcome;
use super::output::{finish, note};
use super::workspace::{Database, Models};
use crate::sql::Dialect;
use crate::unmanaged::{ConnectionSource, Options, Pipeline};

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
    let mut project = models.load()?;
    project.data_source = datasource.as_deref().map_or(project.data_source, Into::into);
    let mut pipeline = database.open(project, true)?;
    if datasource
        .as_deref()
        .is_some_and(|it| Dialect::of(it) != Dialect::of(pipeline.data_source()))
    {
        let options =
            Options { connection: ConnectionSource::Unused, offline: true, ..Options::default() };
        pipeline = Pipeline::open(pipeline.project().clone(), &options)?;
    }
    let datasource = datasource.as_deref().unwrap_or(pipeline.data_source());
    let dialect = pipeline.catalog().dialect();
    if Dialect::of(datasource) != Some(dialect) {
        note(format_args!(
            "Warning: the statement is read and written in {dialect}'s dialect, and not in that \
             of `{datasource}`."
        ));
    }
    finish(pipeline.plan(&sql)?.expanded_sql())
}
