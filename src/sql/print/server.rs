//! What PostgreSQL and Trino spell otherwise than DuckDB.

use super::{Printer, quote_text};
use crate::sql::Dialect;
use crate::sql::plan::{Col, Expr, From, JoinKind, Op, QueryId, Read, RelId};

/// These are PostgreSQL's grammar, and not entries of its catalogue.
const SYNTAX: [&str; 4] = ["greatest", "grouping", "least", "nullif"];

impl Printer<'_> {
    pub(super) fn text(&mut self, text: &str) {
        // So it is read alike under any `standard_conforming_strings`.
        if self.dialect == Dialect::Postgres && text.contains('\\') {
            self.push("E");
            return self.push(&quote_text(&text.replace('\\', "\\\\")));
        }
        self.push(&quote_text(text));
    }

    /// In PostgreSQL a user's function wins over a built-in whose types fit less well, unless the
    /// schema is named. In Trino a bare name can be grammar, as `try` and `listagg` are.
    pub(super) fn server_function(&mut self, name: &str) {
        // The binder has quoted the name of any that is not built in.
        if self.dialect == Dialect::Postgres && !name.starts_with('"') && !SYNTAX.contains(&name) {
            self.push("pg_catalog.");
        }
        self.push(name);
    }

    /// Writes an operation if the server has its own way to, and says whether it did.
    pub(super) fn server_operation(&mut self, op: &Op, operands: &[Expr]) -> bool {
        match (self.dialect, op, operands) {
            (Dialect::DuckDb, ..) => return false,
            (_, Op::List, _) => self.enclosed("ARRAY[", operands, "]"),
            (_, Op::Row, _) | (Dialect::Trino, Op::Struct(_), _) => {
                self.enclosed("ROW(", operands, ")");
            }
            (_, Op::Interval(fields), _) => {
                let amount = operands.first().and_then(Expr::as_text).cloned().unwrap_or_default();
                self.push("(INTERVAL ");
                self.text(&amount);
                self.out.extend([" ", fields, ")"]);
            }
            // Only a table's row has names for its fields.
            (Dialect::Postgres, Op::Struct(names), _) => {
                self.push("(SELECT \"_r\" FROM (SELECT ");
                self.list(", ", names.iter().zip(operands), |printer, (name, value)| {
                    printer.expr(value);
                    printer.push(" AS ");
                    printer.name(name);
                });
                self.push(") AS \"_r\")");
            }
            (Dialect::Postgres, Op::Infix(symbol), _)
                if symbol.ends_with(" ANY") || symbol.ends_with(" ALL") =>
            {
                self.pattern(&["(", &format!(" {symbol}("), "))"], operands);
            }
            // The subscripts of one array go together: `(a[1])[2]` is not `a[1][2]`.
            (
                Dialect::Postgres,
                Op::Index | Op::Slice(_),
                [array @ Expr::Op(Op::Index | Op::Slice(_), _), bounds @ ..],
            ) => {
                self.expr(array);
                self.subscript(op, bounds);
            }
            (Dialect::Trino, Op::Is(truth), _) => {
                let test = format!(" IS NOT DISTINCT FROM {truth})");
                self.pattern(&["(", &test], operands);
            }
            (Dialect::Trino, Op::Lambda(parameters), _) => {
                self.push("(");
                self.list(", ", parameters.clone(), |printer, id| {
                    printer.expr(&Expr::Parameter(id))
                });
                self.enclosed(") -> ", operands, "");
            }
            _ => return false,
        }
        true
    }

    /// Writes the items of a `FROM` list with commas between them. PostgreSQL may reorder any
    /// number of those, but only eight tables that are explicitly joined.
    pub(super) fn items(&mut self, from: &From, all: &[RelId]) {
        match from {
            From::Join(join)
                if self.dialect == Dialect::Postgres
                    && join.kind == JoinKind::Inner
                    && join.on.is_none() =>
            {
                self.items(&join.left, all);
                self.push(", ");
                self.from(&join.right, all);
            }
            _ => self.from(from, all),
        }
    }

    pub(super) fn is_lateral(&self, subquery: QueryId, siblings: &[RelId]) -> bool {
        let first = self.plan[subquery].first_rel;
        self.dialect != Dialect::DuckDb
            && siblings.iter().any(|sibling| *sibling < first)
            && self.plan.correlations(subquery).iter().any(|col| siblings.contains(&col.rel))
    }

    /// A read with row access rules, from whose hidden rows no expression of the caller's is ever
    /// worked out, so that none can fail on one and give it away.
    pub(super) fn guarded_read(&mut self, rel: RelId, read: &Read) {
        let columns =
            || read.printed.iter().map(|index| (*index, Expr::Column(Col { rel, index: *index })));
        match self.dialect {
            // The planner moves no condition past an offset. It would still try one on the
            // commonest values of a plain column, hidden or not, to estimate its selectivity.
            Dialect::Postgres => {
                self.push("(SELECT ");
                self.list(", ", columns(), |printer, (index, column)| {
                    printer.enclosed("COALESCE(", &[column], ", NULL)");
                    printer.write(format_args!(" AS \"c{index}\""));
                });
                self.guarded_rows(rel, read);
                self.push(" OFFSET 0)");
            }
            // Trino drops `OFFSET 0`, and a limit would bring every row to one node. But no
            // condition on what `UNNEST` gives can move below it.
            _ => {
                self.push("(SELECT \"_u\".* FROM (SELECT ARRAY[ROW(");
                self.list(", ", columns(), |printer, (_, column)| printer.expr(&column));
                self.push(")] AS \"r\"");
                self.guarded_rows(rel, read);
                self.push(") AS \"_g\" CROSS JOIN UNNEST(\"_g\".\"r\") AS \"_u\"");
                self.column_names(read.printed.iter().copied());
                self.push(")");
            }
        }
    }
}
