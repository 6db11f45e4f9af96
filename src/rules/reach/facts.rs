//! What is known about a row.

use crate::sql::eval::Possible;
use crate::sql::plan::{Col, Expr, RelId};

/// Anything that it does not mention may have any value.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Facts<'p> {
    columns: Vec<(Col, Possible)>,
    /// The values of grouping or partition keys that are not columns.
    keys: Vec<(&'p Expr, Possible)>,
    /// Relations that an outer join has filled with NULLs.
    absent: Vec<RelId>,
    /// The row is made from one that the scenario removes, so it is gone once that is.
    pub doomed: bool,
}

impl<'p> Facts<'p> {
    pub fn get(&self, col: Col) -> Possible {
        match self.columns.iter().find(|(own, _)| *own == col) {
            Some((_, value)) => value.clone(),
            None if self.absent.contains(&col.rel) => Possible::NULL,
            None => Possible::ANY,
        }
    }

    pub fn key(&self, expr: &Expr) -> Option<Possible> {
        self.keys.iter().find(|(key, _)| *key == expr).map(|(_, value)| value.clone())
    }

    pub fn of(&self, rel: RelId) -> impl Iterator<Item = (usize, Possible)> {
        let own = self.columns.iter().filter(move |(col, _)| col.rel == rel);
        own.map(|(col, value)| (col.index, value.clone()))
    }

    pub fn is_absent(&self, rel: RelId) -> bool {
        self.absent.contains(&rel)
    }

    /// Adds to what is known of a column. Returns false if no value is left for it.
    #[must_use]
    pub fn learn(&mut self, col: Col, value: Possible) -> bool {
        let value = self.get(col).and(value);
        let is_possible = value != Possible::NOTHING;
        match self.columns.iter_mut().find(|(own, _)| *own == col) {
            Some((_, known)) => *known = value,
            None if value != Possible::ANY && !self.absent.contains(&col.rel) => {
                self.columns.push((col, value))
            }
            None => {}
        }
        is_possible
    }

    #[must_use]
    pub fn learn_all(&mut self, rel: RelId, values: &[(usize, Possible)]) -> bool {
        values.iter().all(|(index, value)| self.learn(Col { rel, index: *index }, value.clone()))
    }

    pub fn set_key(&mut self, key: &'p Expr, value: Possible) {
        match key.as_column() {
            Some(col) => drop(self.learn(col, value)),
            None => self.keys.extend((value != Possible::ANY).then_some((key, value))),
        }
    }

    /// The same row with some relations filled with NULLs, if it can be.
    pub fn with_absent(&self, rels: &[RelId]) -> Option<Self> {
        let has_value =
            |(col, value): &(Col, Possible)| rels.contains(&col.rel) && !value.can_be_null();
        if self.columns.iter().any(has_value) {
            return None;
        }
        let mut facts = self.keeping(|rel| !rels.contains(&rel));
        facts.absent.extend(rels);
        facts.doomed = self.doomed;
        Some(facts)
    }

    /// What still holds of any row that shares only some relations with this one.
    pub fn keeping(&self, keep: impl Fn(RelId) -> bool) -> Self {
        Self {
            columns: self.columns.iter().filter(|(col, _)| keep(col.rel)).cloned().collect(),
            keys: Vec::new(),
            absent: self.absent.iter().copied().filter(|rel| keep(*rel)).collect(),
            doomed: false,
        }
    }

    /// What holds whichever of two descriptions is right.
    pub fn or(&self, other: &Self) -> Self {
        let mut either = Self { doomed: self.doomed && other.doomed, ..Self::default() };
        either.absent = self.absent.iter().copied().filter(|rel| other.is_absent(*rel)).collect();
        for (col, _) in self.columns.iter().chain(&other.columns) {
            let _ = either.learn(*col, self.get(*col).or(other.get(*col)));
        }
        either
    }

    /// Whether more is known than before, whatever the order of learning.
    pub fn differs_from(&self, before: &Self) -> bool {
        self.doomed != before.doomed
            || self.columns.iter().any(|(col, value)| before.get(*col) != *value)
    }
}
