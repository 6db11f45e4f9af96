//! Questions about the data of models, for an administrator. They pass no policy and no rule, so
//! no caller's request may lead here.
//!
//! Each model is read by SQL from the printer, inside SQL that every database understands.

use indexmap::IndexMap;
use smol_str::format_smolstr;

use super::{Engine, EngineError};
use crate::project::ModelId;
use crate::sql::{self, Catalog, PhysicalTable, Properties};

pub struct Probe<'a> {
    pub engine: &'a Engine,
    pub catalog: &'a Catalog,
}

/// Some columns of a model.
pub type Side<'a> = (ModelId, &'a [usize]);

type Result<T> = std::result::Result<T, EngineError>;

impl Probe<'_> {
    /// A table for a `FROM`, with all the model's rows. Its columns are `c0`, `c1` and so on.
    pub fn table(&self, alias: &str, (model, columns): Side<'_>) -> Result<String> {
        let plan = sql::bind_columns(self.catalog, model, columns, &Properties::unrestricted());
        let query = sql::print(self.catalog, &plan.map_err(EngineError::other)?, None);
        Ok(format!("({query}) AS {alias}({})", each(columns, ", ", |at| format!("c{at}"))))
    }

    /// The one row of a statement that selects `N` counts.
    pub fn counts<const N: usize>(&self, sql: &str) -> Result<[u64; N]> {
        self.all_counts(sql, N)?.try_into().map_err(|_| EngineError::other("a count is missing"))
    }

    /// Whether the model's own types are the only ones that its data has.
    pub fn is_csv(&self, model: ModelId) -> bool {
        matches!(self.catalog.table(model), Some(PhysicalTable::File(path)) if sql::is_csv(path))
    }

    /// Those of the columns that the database cannot work out, each with the cause.
    pub fn unreadable(&self, (model, columns): Side<'_>) -> Vec<(usize, EngineError)> {
        if columns.is_empty() || self.try_reading((model, columns)).is_ok() {
            return Vec::new();
        }
        let failure = |&column| Some((column, self.try_reading((model, &[column])).err()?));
        columns.iter().filter_map(failure).collect()
    }

    fn try_reading(&self, side: Side<'_>) -> Result<()> {
        // Any one cell of a CSV file may not fit its type.
        if self.is_csv(side.0) {
            return self.nulls(side).map(drop);
        }
        let sql = format!("SELECT count(*) FROM {} WHERE 1 = 0", self.table("t", side)?);
        self.counts::<1>(&sql).map(drop)
    }

    /// How many rows there are, and in how many of them each column is NULL.
    pub fn nulls(&self, side: Side<'_>) -> Result<(u64, Vec<u64>)> {
        let list = each(side.1, ", ", |at| format!("count(*) - count(c{at})"));
        let sql = format!("SELECT {list}, count(*) FROM {}", self.table("t", side)?);
        let mut nulls = self.all_counts(&sql, side.1.len() + 1)?;
        Ok((nulls.pop().unwrap_or_default(), nulls))
    }

    /// How many values without a NULL stand in more than one row.
    pub fn repeats(&self, side: Side<'_>) -> Result<u64> {
        let [repeats] = self.counts(&format!(
            "SELECT count(*) FROM (SELECT 1 AS one FROM {} WHERE {} GROUP BY {} \
             HAVING count(*) > 1) AS repeated",
            self.table("t", side)?,
            each(side.1, " AND ", |at| format!("c{at} IS NOT NULL")),
            each(side.1, ", ", |at| format!("c{at}")),
        ))?;
        Ok(repeats)
    }

    /// How many rows of `child` have a key without a NULL that no row of `parent` has.
    pub fn orphans(&self, child: Side<'_>, parent: Side<'_>) -> Result<u64> {
        let [orphans] = self.counts(&format!(
            "SELECT count(*) FROM {} WHERE {} AND NOT EXISTS (SELECT 1 FROM {} WHERE {})",
            self.table("child", child)?,
            each(child.1, " AND ", |at| format!("child.c{at} IS NOT NULL")),
            self.table("parent", parent)?,
            each(child.1, " AND ", |at| format!("parent.c{at} = child.c{at}")),
        ))?;
        Ok(orphans)
    }

    /// The start of each column's text, in the first `rows` rows that are not all NULL.
    pub fn sample(&self, side: Side<'_>, rows: usize) -> Result<Vec<Vec<Option<String>>>> {
        let list = each(side.1, ", ", |at| format!("substr(CAST(c{at} AS VARCHAR), 1, 500)"));
        let filled = each(side.1, " OR ", |at| format!("c{at} IS NOT NULL"));
        let table = self.table("t", side)?;
        self.values(
            &format!("SELECT {list} FROM {table} WHERE {filled} LIMIT {rows}"),
            side.1.len(),
        )
    }

    fn all_counts(&self, sql: &str, width: usize) -> Result<Vec<u64>> {
        Ok(self.values(sql, width)?.pop().unwrap_or_default())
    }

    fn values<T: serde::de::DeserializeOwned>(
        &self,
        sql: &str,
        width: usize,
    ) -> Result<Vec<Vec<T>>> {
        let names: Vec<_> = (0..width).map(|at| format_smolstr!("c{at}")).collect();
        let rows = self.engine.fetch::<IndexMap<String, T>>(sql, &names)?;
        // A row's keys are in the order of their text, where `c10` comes before `c2`.
        let in_order = |mut row: IndexMap<String, T>| {
            names.iter().filter_map(|name| row.swap_remove(name.as_str())).collect()
        };
        Ok(rows.into_iter().map(in_order).collect())
    }
}

fn each(columns: &[usize], separator: &str, text: impl Fn(usize) -> String) -> String {
    (0..columns.len()).map(text).collect::<Vec<_>>().join(separator)
}
