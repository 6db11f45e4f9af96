//! What a statement reads: every model column that is left in its plan after pruning.

use std::collections::{BTreeMap, BTreeSet};

use crate::project::{ColumnRef, ModelId, ViewId};
use crate::sql::Plan;
use crate::sql::plan::Source;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    models: BTreeMap<ModelId, Vec<usize>>,
    views: BTreeSet<ViewId>,
}

impl Reads {
    pub fn of(plan: &Plan) -> Self {
        let mut reads = Self::default();
        for (_, relation) in plan.relations() {
            match &relation.source {
                Source::Model(read) => {
                    reads.models.entry(read.model).or_default().extend(read.listed_columns());
                }
                Source::View(view, _) => drop(reads.views.insert(*view)),
                _ => {}
            }
        }
        for columns in reads.models.values_mut() {
            columns.sort_unstable();
            columns.dedup();
        }
        reads
    }

    /// Each model that is read, with the columns read of it, which may be none.
    pub fn models(&self) -> impl Iterator<Item = (ModelId, &[usize])> {
        self.models.iter().map(|(model, columns)| (*model, columns.as_slice()))
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnRef> {
        self.models()
            .flat_map(|(model, all)| all.iter().map(move |&column| ColumnRef { model, column }))
    }

    pub fn views(&self) -> impl Iterator<Item = ViewId> {
        self.views.iter().copied()
    }
}
