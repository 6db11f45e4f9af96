//! What a statement does, for its evidence: its joins, its filters and its date windows.

use crate::project::{ColumnRef, ModelId, Name, Project};
use crate::sql::plan::{Col, Comparison, Expr, From, JoinKind, Literal, Op, RelId, SubqueryKind};
use crate::sql::{Catalog, Plan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observed {
    pub joins: Vec<[ModelId; 2]>,
    pub filters: Vec<(ColumnRef, &'static str)>,
    /// The declared enum values that each column is compared with.
    pub status_literals: Vec<(ColumnRef, Vec<Name>)>,
    pub date_windows: Vec<(ColumnRef, Period)>,
    /// The period that every window agrees on, if none is in doubt.
    pub applied_period: Option<Period>,
    pub date_window_unverified: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Period {
    pub lower: Option<Name>,
    pub upper: Option<Name>,
    pub lower_inclusive: bool,
    pub upper_inclusive: bool,
}

struct Observer<'a> {
    project: &'a Project,
    plan: &'a Plan,
    seen: Observed,
    /// By the column of the read.
    windows: Vec<(Col, ColumnRef, Period)>,
}

pub fn observe(catalog: &Catalog, plan: &Plan) -> Observed {
    let mut observer = Observer {
        project: catalog.project(),
        plan,
        seen: Observed::default(),
        windows: Vec::new(),
    };
    for (_, query) in plan.queries() {
        let Some(select) = query.select() else { continue };
        for join in select.from.iter().flat_map(From::joins) {
            let restricts_all = matches!(join.kind, JoinKind::Inner | JoinKind::Semi);
            join.on.iter().for_each(|on| observer.condition(on, restricts_all));
        }
        select.filter.iter().for_each(|filter| observer.condition(filter, true));
        select
            .having
            .iter()
            .chain(&select.qualify)
            .for_each(|late| observer.condition(late, false));
    }

    let Observer { mut seen, windows, .. } = observer;
    let is_windowed = |rel: RelId| windows.iter().any(|(col, _, _)| col.rel == rel);
    for (_, column, period) in &windows {
        let mut reads = plan.reads().filter(|(_, read)| read.model == column.model);
        seen.date_window_unverified |= reads.any(|(rel, _)| !is_windowed(rel));
        add(&mut seen.date_windows, (*column, period.clone()));
    }
    let first = windows.first().map(|(_, _, period)| period);
    let is_agreed =
        windows.iter().all(|(_, _, period)| Some(period) == first) && !seen.date_window_unverified;
    seen.applied_period = first.filter(|_| is_agreed).cloned();
    seen
}

impl Observer<'_> {
    /// `restricts_all` says that every row of the block has to pass it.
    fn condition(&mut self, condition: &Expr, restricts_all: bool) {
        for conjunct in condition.conjuncts() {
            self.tests(conjunct, false);
            let dates: Vec<_> =
                conjunct.columns().into_iter().filter(|col| self.is_date(*col)).collect();
            // Comparing two dates, as a rate look-up does, sets no period.
            let is_between_columns = conjunct.as_op().is_some_and(|(op, sides)| {
                matches!(op, Op::Compare(_)) && sides.iter().all(|side| !side.columns().is_empty())
            });
            let is_null_test = conjunct.contains(|part| matches!(part, Expr::Op(Op::IsNull, _)));
            if !dates.is_empty() && !is_between_columns && !is_null_test {
                self.seen.date_window_unverified |=
                    !(restricts_all && self.window(conjunct).is_some());
            }
        }
    }

    fn tests(&mut self, test: &Expr, negated: bool) {
        let pick = |plain, opposite| if negated { opposite } else { plain };
        let (operator, operands) = match test {
            Expr::Op(Op::And | Op::Or, parts) => {
                return parts.iter().for_each(|part| self.tests(part, negated));
            }
            Expr::Op(Op::Not, parts) => {
                return parts.iter().for_each(|part| self.tests(part, !negated));
            }
            Expr::Column(_) => (pick("is true", "is false"), std::slice::from_ref(test)),
            Expr::Subquery(inner) => match &inner.kind {
                SubqueryKind::Any(_, needle) => {
                    (pick("in", "not in"), std::slice::from_ref(needle))
                }
                _ => return,
            },
            Expr::Op(op, operands) => {
                let operator = match op {
                    Op::Compare(comparison) => {
                        let is_mirrored =
                            operands.first().is_some_and(|left| left.columns().is_empty());
                        let comparison =
                            if is_mirrored { comparison.mirrored() } else { *comparison };
                        if negated { comparison.negated().symbol() } else { comparison.symbol() }
                    }
                    Op::In => pick("in", "not in"),
                    Op::Between => pick("between", "not between"),
                    Op::IsNull => pick("is null", "is not null"),
                    Op::Is(true) => pick("is true", "is not true"),
                    Op::Is(false) => pick("is false", "is not false"),
                    Op::IsDistinctFrom => pick("is distinct from", "is not distinct from"),
                    Op::Like("ILIKE") => pick("ilike", "not ilike"),
                    Op::Like(_) => pick("like", "not like"),
                    _ => return,
                };
                (operator, operands.as_slice())
            }
            _ => return,
        };

        let columns: Vec<_> =
            operands.iter().flat_map(Expr::columns).filter_map(|col| self.origin(col)).collect();
        if let [(one, a), (other, b)] = columns.as_slice()
            && one.rel != other.rel
        {
            let mut models = [a.model, b.model];
            models.sort_unstable();
            return add(&mut self.seen.joins, models);
        }
        for (_, column) in columns {
            add(&mut self.seen.filters, (column, operator));
            for value in operands
                .iter()
                .filter_map(|operand| self.enum_value(column, operand))
                .collect::<Vec<_>>()
            {
                match self.seen.status_literals.iter_mut().find(|(own, _)| *own == column) {
                    Some((_, values)) => add(values, value),
                    None => self.seen.status_literals.push((column, vec![value])),
                }
            }
        }
    }

    fn enum_value(&self, column: ColumnRef, operand: &Expr) -> Option<Name> {
        let Expr::Literal(Literal::Text(text) | Literal::Number(text)) = operand else {
            return None;
        };
        self.project[column]
            .enum_values
            .iter()
            .any(|declared| declared.value == *text)
            .then(|| text.clone())
    }

    /// Narrows a read's window by a comparison of its date with dates that are written out.
    fn window(&mut self, test: &Expr) -> Option<()> {
        let (column, bounds) = match test.as_op()? {
            (Op::Between, [column, low, high]) => {
                (column, vec![(Comparison::GtEq, date(low)?), (Comparison::LtEq, date(high)?)])
            }
            (Op::Compare(Comparison::NotEq), _) => return None,
            (Op::Compare(comparison), [left, right]) => match date(right) {
                Some(bound) => (left, vec![(*comparison, bound)]),
                None => (right, vec![(comparison.mirrored(), date(left)?)]),
            },
            _ => return None,
        };
        let (col, column) = self.origin(column.as_column()?)?;
        if !self.windows.iter().any(|(own, _, _)| *own == col) {
            self.windows.push((col, column, Period::default()));
        }
        let (_, _, period) = self.windows.iter_mut().find(|(own, _, _)| *own == col)?;
        for (comparison, bound) in bounds {
            let inclusive = !matches!(comparison, Comparison::Lt | Comparison::Gt);
            let is_later = period
                .lower
                .as_ref()
                .is_none_or(|own| (bound, !inclusive) > (own, !period.lower_inclusive));
            if is_later && !matches!(comparison, Comparison::Lt | Comparison::LtEq) {
                (period.lower, period.lower_inclusive) = (Some(bound.clone()), inclusive);
            }
            let is_earlier = period
                .upper
                .as_ref()
                .is_none_or(|own| (bound, inclusive) < (own, period.upper_inclusive));
            if is_earlier && !matches!(comparison, Comparison::Gt | Comparison::GtEq) {
                (period.upper, period.upper_inclusive) = (Some(bound.clone()), inclusive);
            }
        }
        Some(())
    }

    fn origin(&self, col: Col) -> Option<(Col, ColumnRef)> {
        self.plan
            .origin(col)
            .filter(|(_, column)| column.column < self.project[column.model].columns.len())
    }

    fn is_date(&self, col: Col) -> bool {
        self.origin(col).is_some_and(|(_, column)| {
            let type_name = self.project[column].data_type.as_bytes();
            ["date", "timestamp"].iter().any(|kind| {
                type_name
                    .get(..kind.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(kind.as_bytes()))
            })
        })
    }
}

/// A date or a time in ISO form, which sorts as text.
fn date(expr: &Expr) -> Option<&Name> {
    match expr {
        Expr::Literal(Literal::Text(text)) => {
            // The text goes into evidence, and its reader may not be its writer.
            let is_plain = text.chars().all(|it| it.is_ascii_digit() || " -+:.TZ".contains(it));
            text.get(..10)?.parse::<jiff::civil::Date>().ok().filter(|_| is_plain).map(|_| text)
        }
        Expr::Op(Op::Cast { .. } | Op::Typed(_), operands) => date(operands.first()?),
        _ => None,
    }
}

fn add<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
