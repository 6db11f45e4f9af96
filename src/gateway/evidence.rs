//! What an answer says about itself, as far as its caller may know.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Checker, Compliant};
use crate::policy::Exposure;
use crate::project::{ColumnRef, Name, Project, Scalar};
use crate::rules::{self, Outcome, Period};

const DATE_WINDOW_UNVERIFIED: &str = "date_window_unverified";

#[derive(Serialize)]
pub(super) struct Evidence<'a> {
    pub mandatory_scope: MandatoryScope,
    applied_period: Option<Period>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    rewritten: bool,
    #[serde(flatten)]
    summary: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checks: Option<BTreeMap<&'a str, Check>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed: Option<Observed<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unverified: Option<Vec<&'a str>>,
}

#[derive(Serialize)]
pub(super) struct MandatoryScope {
    kind: &'static str,
    declared_defaults_enforced: bool,
}

#[derive(Serialize)]
struct Summary {
    checks_summary: &'static str,
    has_unverified_semantics: bool,
}

#[derive(Serialize)]
struct Check {
    applicable: bool,
    result: &'static str,
    /// The statuses that the caller chose.
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Observed<'a> {
    models: Vec<&'a str>,
    columns: BTreeMap<&'a str, Vec<&'a str>>,
    joins: Vec<[&'a str; 2]>,
    aggregated: bool,
    filters: Vec<Filter>,
    status_literals: BTreeMap<String, Vec<Name>>,
    date_windows: Vec<DateWindow>,
}

#[derive(Serialize)]
struct Filter {
    column: String,
    operator: &'static str,
}

#[derive(Serialize)]
struct DateWindow {
    column: String,
    #[serde(flatten)]
    period: Period,
}

impl<'a> Evidence<'a> {
    pub fn of(checker: &'a Checker, exposure: &Exposure, statement: &'a Compliant) -> Self {
        let (catalog, project) = (checker.catalog(), checker.catalog().project());
        let shown = exposure.shown();
        let mut seen = rules::observe(catalog, statement.plan());
        let checks = statement.findings().checks.iter();
        let checks =
            checks.map(|it| (it.id.as_str(), Check::of(&it.result, checker.scopes.get(&it.id))));
        let unverified = unverified(project, statement, seen.date_window_unverified);
        let summary = Summary {
            checks_summary: match checks.clone().any(|(_, check)| check.applicable) {
                true => "all_satisfied",
                false => "none_applicable",
            },
            has_unverified_semantics: !unverified.is_empty(),
        };
        // A view or a calculated column can put a window on a column that the caller may not see.
        let is_open = seen.date_windows.iter().all(|(column, _)| exposure.may_read(*column));
        Self {
            mandatory_scope: MandatoryScope {
                kind: "project_defaults",
                declared_defaults_enforced: !project.rules.is_empty(),
            },
            applied_period: seen.applied_period.take().filter(|_| is_open),
            rewritten: statement.is_rewritten(),
            summary: shown.checks_summary.then_some(summary),
            checks: shown.checks.then(|| checks.collect()),
            observed: shown.observed.then(|| Observed::of(project, exposure, statement, seen)),
            unverified: shown.unverified.then_some(unverified),
        }
    }
}

/// What the proofs left open, then the caveats of the models and views that were read.
fn unverified<'a>(project: &'a Project, statement: &'a Compliant, window: bool) -> Vec<&'a str> {
    let reads = statement.reads();
    let touched = project.semantics.iter().filter(|caveat| {
        reads.models().any(|(model, _)| caveat.models.contains(&model))
            || reads.views().any(|view| caveat.views.contains(&view))
    });
    let found = statement.findings().unverified.iter().map(Name::as_str);
    let ids = found.chain(window.then_some(DATE_WINDOW_UNVERIFIED));
    let ids = ids.chain(touched.map(|caveat| caveat.id.as_str()));
    indexmap::IndexSet::<_>::from_iter(ids).into_iter().collect()
}

impl Check {
    fn of(outcome: &Outcome, scope: Option<&Vec<Scalar>>) -> Self {
        let scope = scope.map(|values| values.iter().map(Scalar::to_string).collect());
        Self {
            applicable: !matches!(outcome, Outcome::NotApplicable),
            result: outcome.name(),
            scope,
        }
    }
}

impl<'a> Observed<'a> {
    fn of(
        project: &'a Project,
        exposure: &Exposure,
        statement: &Compliant,
        seen: rules::Observed,
    ) -> Self {
        let read = statement.reads().models().map(|(model, columns)| {
            let columns = columns.iter().map(|&column| ColumnRef { model, column });
            let columns = columns.filter(|&column| exposure.may_read(column));
            let mut names: Vec<_> = columns.map(|column| project[column].name.as_str()).collect();
            names.sort_unstable();
            (project[model].name.as_str(), names)
        });
        let columns: BTreeMap<_, _> = read.collect();
        let joins = seen.joins.iter().map(|pair| pair.map(|model| project[model].name.as_str()));
        Self {
            models: columns.keys().copied().collect(),
            joins: joins.filter(|pair| pair.iter().all(|it| columns.contains_key(it))).collect(),
            columns,
            aggregated: statement.plan().is_aggregated(),
            filters: named(project, exposure, seen.filters)
                .map(|(column, operator)| Filter { column, operator })
                .collect(),
            status_literals: named(project, exposure, seen.status_literals).collect(),
            date_windows: named(project, exposure, seen.date_windows)
                .map(|(column, period)| DateWindow { column, period })
                .collect(),
        }
    }
}

/// The facts about columns that the caller may read, each under its `model.column`.
fn named<T>(
    project: &Project,
    exposure: &Exposure,
    facts: Vec<(ColumnRef, T)>,
) -> impl Iterator<Item = (String, T)> {
    let facts = facts.into_iter().filter(|(column, _)| exposure.may_read(*column));
    facts.map(|(column, fact)| (project.column_name(column), fact))
}
