//! Rows on their way into an [`Answer`].

use serde_json::{Map, Value, json};

use super::evidence::Evidence;
use super::{Answer, Shape};
use crate::engine::Rows;
use crate::project::Name;

/// The result of a compliant statement, which can still be withheld.
pub struct Table<'a> {
    pub(super) labels: &'a [Name],
    /// What the rows call each column.
    pub(super) keys: Vec<Name>,
    pub(super) rows: Rows,
    pub(super) evidence: Evidence<'a>,
    pub(super) shape: Shape,
}

impl Table<'_> {
    pub(super) fn keys(labels: &[Name], shape: Shape) -> Vec<Name> {
        match shape {
            Shape::Plain => labels.to_vec(),
            Shape::Wrapped => (1..=labels.len()).map(|place| format!("c{place}").into()).collect(),
        }
    }

    /// Whether `check`, given a column's position and a cell, passes every cell.
    pub fn check_cells<E>(
        &self,
        check: impl Fn(usize, &Value) -> Result<(), E>,
        too_deep: impl FnOnce() -> E,
    ) -> Result<(), E> {
        let rows: Vec<Map<String, Value>> =
            serde_json::from_str(&self.rows.json).map_err(|_| too_deep())?;
        let keys = || self.keys.iter().enumerate();
        let mut cells = rows.iter().flat_map(|row| {
            keys().filter_map(|(column, key)| Some((column, row.get(key.as_str())?)))
        });
        cells.try_for_each(|(column, cell)| check(column, cell))
    }

    pub fn into_answer(self) -> Answer {
        let Self { labels, keys, rows, evidence, shape } = self;
        let answer = Answer::default().with("evidence", &evidence);
        let table = match shape {
            Shape::Plain => return answer.with("columns", &labels).with_rows(rows),
            Shape::Wrapped => Answer::default().with("kind", &"table").with_rows(rows),
        };
        let columns =
            keys.iter().zip(labels).map(|(key, label)| json!({"key": key, "label": label}));
        let table = table
            .with("columns", &columns.collect::<Vec<_>>())
            .with("mandatory_scope", &evidence.mandatory_scope)
            .with("timezone", &"UTC");
        answer.with_part("result", table)
    }
}
