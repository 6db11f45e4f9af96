//! `wren dry-run`.

use super::Outcome;
use super::output::finish;
use super::workspace::{Database, Models};
use crate::engine::Cancel;

#[derive(clap::Args)]
pub struct Args {
    /// One query over the project's models and views
    #[arg(short, long, allow_hyphen_values = true)]
    sql: String,
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    database: Database,
}

pub fn run(Args { sql, models, database }: Args) -> Outcome {
    database.open(models.load()?, false)?.plan(&sql)?.dry_run(&Cancel::new())?;
    finish("OK")
}
