//! What two versions of a project make of the same statements.

use indexmap::IndexMap;
use serde::Serialize;

use super::{Asker, Panel, Suite, Verdict};
use crate::gateway::Ruling;
use crate::project::Place;

/// A statement that one version treats differently from the other.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// A case's name, or a saved query's question.
    pub name: String,
    pub place: Place,
    pub sql: String,
    pub before: Verdict,
    pub after: Verdict,
}

struct Statement {
    name: String,
    place: Place,
    asker: Asker,
    sql: String,
}

/// Judges the cases, and the saved queries of either version, under both. A case whose preset is
/// new has no verdict to differ from, and is left out.
pub fn changes(before: &mut Panel, after: &mut Panel, suites: &[Suite]) -> Vec<Change> {
    let saved = [&*before, &*after].map(|panel| &panel.checker().catalog().project().saved_queries);
    let saved: IndexMap<_, _> = saved.into_iter().flatten().map(|it| (&it.sql, it)).collect();
    let saved = saved.into_values().map(|query| Statement {
        name: query.nl.clone(),
        place: query.place.clone(),
        asker: Asker::default(),
        sql: query.sql.clone(),
    });
    let cases = suites.iter().flat_map(|suite| &suite.cases).map(|case| Statement {
        name: case.name.to_string(),
        place: case.place.clone(),
        asker: case.asker.clone(),
        sql: case.sql.clone(),
    });
    let mut statements: Vec<_> = cases.chain(saved).collect();
    statements.retain(|it| before.seat(&it.asker).and(after.seat(&it.asker)).is_ok());

    let [before, after] =
        [before, after].map(|panel| panel.judge_all(&statements, |it| (&it.asker, &it.sql)));
    let judged = statements.into_iter().zip(before.into_iter().zip(after));
    let changed = judged.filter(|(_, (before, after))| {
        before.ruling != after.ruling
            || after.ruling == Ruling::Allowed && before.rules != after.rules
    });
    let change = |(Statement { name, place, asker: _, sql }, (before, after))| Change {
        name,
        place,
        sql,
        before,
        after,
    };
    changed.map(change).collect()
}
