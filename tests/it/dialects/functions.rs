//! Holds the servers' function tables to the servers.

use std::collections::BTreeSet;

use serde_json::Value;
use wren::engine::Numbers;
use wren::sql::Dialect::{self, Postgres, Trino};
use wren::sql::functions::Kind;

use super::{Direct, assert_none};
use crate::support::Server;

/// Leaves out what only the server can call, and what its catalogue marks as the inside of an
/// operator, a type, an index or an aggregate. Those are refused by not being listed.
const IS_FOR_QUERIES: &str =
    "NOT (proargtypes::oid[] || prorettype) && ARRAY['internal', 'cstring',
        'trigger', 'event_trigger', 'language_handler', 'table_am_handler', 'index_am_handler',
        'tsm_handler', 'fdw_handler']::regtype[]::oid[]
    AND proname !~ '^binary_upgrade_'
    AND coalesce(obj_description(oid, 'pg_proc'), '') !~ ('^(implementation of|I/O|hash|deprecated'
        '|less-equal-greater|aggregate (transition|final|combine|inverse)|window RANGE'
        '|\\(internal\\)|larger of|smaller of)')";

/// Each overload's name, and its other cells.
fn overloads(rows: &[Value]) -> impl Iterator<Item = (&str, &Value)> {
    rows.iter().map(|row| (row[0].as_str().unwrap(), row))
}

fn assert_only_syntax_is_extra(dialect: Dialect, rows: &[Value], syntax: &str) {
    let known: BTreeSet<_> = overloads(rows).map(|(name, _)| name).collect();
    let listed = dialect.functions().map(|(name, _)| name);
    let extra: BTreeSet<_> = listed.filter(|name| !known.contains(name)).collect();
    assert_eq!(extra, syntax.split(' ').collect());
}

#[test]
fn every_function_of_postgres_is_classed_as_its_catalogue_says() {
    let Some(server) = Server::postgres() else { return };
    let listing = format!(
        "SELECT proname, {IS_FOR_QUERIES}, prokind::text, proisstrict AND provariadic = 0,
            proretset, provolatile = 'v'
        FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace"
    );
    let rows = Direct::new(&server, "main").rows(&listing, 6, Numbers::Exact).unwrap();
    assert_only_syntax_is_extra(Postgres, &rows, "coalesce greatest grouping least nullif row");
    assert_none(overloads(&rows).filter_map(|(name, row)| {
        let Some(traits) = Postgres.function(name) else {
            let is_missing = row[1] == true && !Postgres.forbids(name);
            return is_missing.then(|| format!("{name} is not classed"));
        };
        let is_right_kind = match row[2].as_str().unwrap() {
            // `rank` and its kin are also aggregates, in a form that is refused.
            "a" => traits.kind != Kind::Scalar,
            "w" => traits.kind == Kind::Window,
            _ => traits.kind == Kind::Scalar,
        };
        let is_right = is_right_kind
            && (!traits.null_on_null || row[3] == true)
            && row[4] == traits.returns_set
            && row[5] == traits.volatile;
        (!is_right).then(|| format!("{row} is classed as {traits:?}"))
    }));
}

/// Any number can take such a type, and is then shown as the name of what has that id.
#[test]
fn no_function_of_postgres_gives_a_reference_to_its_catalogue() {
    let Some(server) = Server::postgres() else { return };
    let listing = "SELECT proname FROM pg_proc
        WHERE pronamespace = 'pg_catalog'::regnamespace AND prorettype::regtype::text LIKE 'reg%'";
    let rows = Direct::new(&server, "main").rows(listing, 1, Numbers::Exact).unwrap();
    assert!(rows.len() > 10);
    assert_none(
        overloads(&rows).filter_map(|(name, _)| Postgres.function(name).map(|_| name.to_owned())),
    );
}

#[test]
fn every_function_of_trino_is_classed_as_its_catalogue_says() {
    let Some(server) = Server::trino() else { return };
    let listing = server.sql("SHOW FUNCTIONS").unwrap();
    let rows: Vec<Value> = listing.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    let syntax =
        "coalesce format grouping if json_array json_exists json_query json_value nullif row try";
    assert_only_syntax_is_extra(Trino, &rows, syntax);
    assert_none(overloads(&rows).filter_map(|(name, row)| {
        let Some(traits) = Trino.function(name) else {
            return (!Trino.forbids(name)).then(|| format!("{name} is not classed"));
        };
        // It calls a function volatile for taking a lambda, which may be.
        let is_volatile = row[4] == false && !row[2].as_str().unwrap().contains("function(");
        let is_right =
            row[3] == format!("{:?}", traits.kind).to_lowercase() && traits.volatile == is_volatile;
        (!is_right).then(|| format!("{row} is classed as {traits:?}"))
    }));

    let claims =
        overloads(&rows).filter(|(name, _)| Trino.function(name).is_some_and(|it| it.null_on_null));
    let calls: BTreeSet<_> =
        claims.flat_map(|(name, row)| calls_with_a_null(name, &row[2])).collect();
    let tried: BTreeSet<_> = calls.iter().map(|call| call.split('(').next().unwrap()).collect();
    let untried = Trino.functions().filter(|(name, it)| it.null_on_null && !tried.contains(name));
    assert_none(untried.map(|(name, _)| format!("{name} is not tried")));
    let direct = Direct::new(&server, "main");
    for some in Vec::from_iter(&calls).chunks(100) {
        let tests: Vec<_> = some.iter().map(|call| format!("{call} IS NULL")).collect();
        let rows = direct.rows(&format!("SELECT {}", tests.join(", ")), some.len(), Numbers::Exact);
        let results = rows.unwrap().remove(0);
        let wrong = some.iter().zip(results.as_array().unwrap()).filter(|(_, null)| **null != true);
        assert_none(wrong.map(|(call, _)| format!("{call} is not NULL")));
    }
}

/// A call for each argument, in which that one is NULL. None, if a type has no sample here.
fn calls_with_a_null(name: &str, types: &Value) -> Vec<String> {
    let sample = |of: &str| {
        Some(match of.to_lowercase().split('(').next()? {
            "bigint" | "integer" => "2",
            "double" => "2e0",
            "varchar" | "e" | "joniregexp" | "codepoints" => "'day'",
            "varbinary" => "X'01'",
            "date" => "DATE '2025-01-01'",
            "timestamp" if of.ends_with("zone") => "TIMESTAMP '2025-01-01 00:00 UTC'",
            "timestamp" => "TIMESTAMP '2025-01-01 00:00'",
            "array" => "ARRAY[1]",
            _ => return None,
        })
    };
    let samples: Option<Vec<_>> = types.as_str().unwrap().split(", ").map(sample).collect();
    let mut samples = samples.unwrap_or_default();
    if ["greatest", "least"].contains(&name) {
        samples.extend(samples.last().copied());
    }
    let call = |null: usize| {
        let argument = |(at, value): (usize, &&str)| match at == null {
            true => format!("nullif({value}, {value})"),
            false => (*value).to_owned(),
        };
        format!(
            "{name}({})",
            samples.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ")
        )
    };
    (0..samples.len()).map(call).collect()
}

#[test]
fn aggregates_ignore_the_repeats_and_the_nulls_that_they_are_said_to() {
    for server in Server::both() {
        let direct = Direct::new(&server, "main");
        let claims =
            direct.dialect.functions().filter(|(_, it)| it.ignores_duplicates || it.ignores_nulls);
        assert_none(claims.filter_map(|(name, traits)| {
            let call = match name {
                "bool_and" | "bool_or" | "every" | "count_if" => format!("{name}(x > 1)"),
                "range_agg" | "range_intersect_agg" => format!("{name}(int4range(0, 9) * r)"),
                "string_agg" => "string_agg(CAST(x AS VARCHAR), ',')".into(),
                "listagg" => "listagg(CAST(x AS VARCHAR), ',') WITHIN GROUP (ORDER BY x)".into(),
                "approx_percentile" => format!("{name}(x, 0.5e0)"),
                _ if ["corr", "covar", "regr"].iter().any(|it| name.starts_with(it))
                    || name.ends_with("_by") =>
                {
                    format!("{name}(x, y)")
                }
                _ => format!("{name}(x)"),
            };
            let range = match direct.dialect {
                Postgres => ", CASE WHEN x > 0 THEN int4range(x, 9) END AS r",
                _ => "",
            };
            let rows = "(1, 5), (3, 6), (4, 9), (8, 2)";
            let over = |rows: &str| {
                format!("(SELECT {call} FROM (SELECT x, y{range} FROM (VALUES {rows}) t (x, y)) t)")
            };
            let repeats = if traits.ignores_duplicates { ", (8, 2), (1, 5)" } else { "" };
            let null = if traits.ignores_nulls { "(NULL, 7), " } else { "" };
            let sql = format!("SELECT {}, {}", over(rows), over(&format!("{null}{rows}{repeats}")));
            match direct.rows(&sql, 2, Numbers::Exact) {
                Ok(rows) if rows[0][0] == rows[0][1] && !rows[0][0].is_null() => None,
                outcome => Some(format!("{call}: {outcome:?}")),
            }
        }));
    }
}
