//! Holds the function table to the linked DuckDB. Proofs rest on its claims, so each is tried.

use std::collections::BTreeSet;

use serde_json::Value;
use wren::engine::Numbers;
use wren::engine::duckdb::Unrestricted;
use wren::sql::Dialect::DuckDb;
use wren::sql::functions::{Kind, Traits};

/// Calls that the parser or binder handles, and `duckdb_functions()` leaves out.
const SPECIAL_FORMS: [(&str, &str); 9] = [
    ("coalesce", "coalesce(NULL, 1)"),
    ("grouping", "grouping(a) FROM range(1) t(a) GROUP BY a"),
    ("grouping_id", "grouping_id(a) FROM range(1) t(a) GROUP BY a"),
    ("ifnull", "ifnull(NULL, 1)"),
    ("percentile_cont", "percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FROM range(1) t(a)"),
    ("percentile_disc", "percentile_disc(0.5) WITHIN GROUP (ORDER BY a) FROM range(1) t(a)"),
    ("try", "try(1)"),
    ("unlist", "unlist([1])"),
    ("unnest", "unnest([1])"),
];

struct Overload {
    name: String,
    /// DuckDB's word: scalar, aggregate, window or macro.
    kind: String,
    volatile: bool,
    parameters: Vec<String>,
    definition: String,
}

struct Lab(Unrestricted);

impl Lab {
    fn new() -> Self {
        let mut database = Unrestricted::in_memory().unwrap();
        database.execute("SET threads = 1").unwrap();
        Self(database)
    }

    fn rows(&mut self, sql: &str) -> Option<Vec<Value>> {
        Some(serde_json::from_str(&self.0.query(sql, Numbers::Portable).ok()?.1.json).unwrap())
    }

    /// Operators are syntax, and the `collate_*` functions are how DuckDB implements `COLLATE`.
    fn overloads(&mut self) -> Vec<Overload> {
        let sql = r"SELECT DISTINCT lower(function_name) AS name, function_type, stability,
                parameter_types, macro_definition
            FROM duckdb_functions()
            WHERE function_type NOT IN ('table', 'table_macro', 'pragma')
              AND regexp_full_match(name, '\w+') AND NOT regexp_matches(name, '^(icu_)?collate_')
            ORDER BY ALL";
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let overload = |row: &Value| Overload {
            name: text(&row["name"]),
            kind: text(&row["function_type"]),
            volatile: row["stability"] == "VOLATILE",
            parameters: row["parameter_types"].as_array().unwrap().iter().map(text).collect(),
            definition: text(&row["macro_definition"]),
        };
        self.rows(sql).unwrap().iter().map(overload).collect()
    }

    /// Runs `holds` on each overload that has a claim. It gives `None` if it cannot make the call.
    fn verify(
        claim: fn(Traits) -> bool,
        mut holds: impl FnMut(&mut Self, &Overload) -> Option<bool>,
    ) {
        let mut lab = Self::new();
        let claimed = DuckDb.functions().filter(|(_, traits)| claim(*traits));
        let mut untried: BTreeSet<_> = claimed.map(|(name, _)| name).collect();
        let mut wrong = Vec::new();
        for overload in lab.overloads() {
            let traits = DuckDb.function(&overload.name);
            if !traits.is_some_and(|traits| claim(traits.for_call(overload.parameters.len()))) {
                continue;
            }
            match holds(&mut lab, &overload) {
                Some(true) => drop(untried.remove(overload.name.as_str())),
                Some(false) => wrong.push(format!("{}{:?}", overload.name, overload.parameters)),
                None => {}
            }
        }
        assert!(wrong.is_empty() && untried.is_empty(), "wrong: {wrong:#?}\nuntried: {untried:?}");
    }
}

#[test]
fn every_function_of_the_engine_is_classified_and_no_other() {
    let mut lab = Lab::new();
    let mut known: BTreeSet<_> =
        lab.overloads().into_iter().map(|overload| overload.name).collect();
    for (name, call) in SPECIAL_FORMS {
        assert!(lab.rows(&format!("SELECT {call}")).is_some(), "{call}");
        known.insert(name.into());
    }
    let classified = |name: &str| DuckDb.function(name).is_some() || DuckDb.forbids(name);
    let unclassified: Vec<_> = known.iter().filter(|name| !classified(name)).collect();
    assert!(unclassified.is_empty(), "{unclassified:?}");
    let invented: Vec<_> = DuckDb.functions().filter(|(name, _)| !known.contains(*name)).collect();
    assert!(invented.is_empty(), "{invented:?}");
}

#[test]
fn kinds_and_volatility_are_the_engines() {
    for overload in Lab::new().overloads() {
        let Some(traits) = DuckDb.function(&overload.name) else { continue };
        let kind = match overload.kind.as_str() {
            "macro" => continue,
            "scalar" => Kind::Scalar,
            "aggregate" => Kind::Aggregate,
            _ => Kind::Window,
        };
        assert_eq!((traits.kind, traits.volatile), (kind, overload.volatile), "{}", overload.name);
    }
}

#[test]
fn a_macro_is_classed_by_what_it_expands_to() {
    let call = regex::Regex::new(r#"(\w+)"?\("#).unwrap();
    for Overload { name, definition, .. } in Lab::new().overloads() {
        let Some(traits) = DuckDb.function(&name).filter(|_| !definition.is_empty()) else {
            continue;
        };
        let definition = definition.to_lowercase();
        let called: Vec<_> =
            call.captures_iter(&definition).map(|found| found.extract::<1>().1[0]).collect();
        let calls = |has: fn(Traits) -> bool| {
            called.iter().filter_map(|name| DuckDb.function(name)).any(has)
        };
        assert_eq!(
            traits.kind == Kind::Aggregate,
            calls(|inner| inner.kind == Kind::Aggregate),
            "{name}"
        );
        assert_eq!(traits.returns_set, calls(|inner| inner.returns_set), "{name}");
        assert_eq!(traits.volatile, calls(|inner| inner.volatile), "{name}");
        assert!(!definition.contains("select "), "{name}");
        // Its `error` is a fixed complaint about a NULL key, as any function might make.
        if name != "json_group_object" {
            assert!(!called.iter().any(|name| DuckDb.forbids(name)), "{name}");
        }
    }
}

#[test]
fn what_reaches_outside_the_query_is_forbidden() {
    let names = "current_setting getvariable stats error sleep_ms pg_sleep nextval setseed write_log \
        json_serialize_plan current_query pg_get_viewdef finalize bitstring_agg";
    for name in names.split(' ') {
        assert!(DuckDb.forbids(name) && DuckDb.function(name).is_none(), "{name}");
    }
    for name in ["read_csv", "read_text", "glob", "query", "query_table", "duckdb_settings"] {
        assert_eq!(DuckDb.table_function(name), None);
    }
}

#[test]
fn table_functions_have_the_listed_columns() {
    let mut lab = Lab::new();
    for call in
        ["range(1)", "generate_series(1)", "unnest([1])", "json_each('[1]')", "json_tree('1')"]
    {
        let (columns, _) = lab.0.query(&format!("FROM {call}"), Numbers::Exact).unwrap();
        assert_eq!(columns, DuckDb.table_function(call.split('(').next().unwrap()).unwrap());
    }
}

/// Values to try for a parameter. The first that the function accepts is used.
fn samples(parameter: &str) -> Vec<String> {
    let texts: &[&str] = match parameter {
        "" | "ANY" | "T" | "K" | "V" => {
            return ["1", "'1'", "DATE '2024-01-02'"].map(String::from).into();
        }
        "MAP(K, V)" => return vec!["MAP {1: 1}".into()],
        "TUPLE" => return vec!["(1, NULL::INTEGER)".into()],
        _ if parameter.starts_with("STRUCT") => &["{year: 2024, month: 1, day: 2}"],
        "ANY[]" => return vec!["[1]".into()],
        "T[]" => return vec!["[1, NULL]".into()],
        "VARCHAR" => &["1", "day", "hour", "UTC", "%d", "i", "YQ==", ""],
        "DATE" => &["2024-01-02"],
        "INTERVAL" => &["1 day"],
        "UUID" => &["00000000-0000-7000-8000-000000000000"],
        "VARCHAR[]" => &["[1]", "[day]", "[hour]", "[%d]"],
        _ if parameter.ends_with(']') => &["[1]"],
        _ if parameter.starts_with("TIMESTAMP") => &["2024-01-02 03:04:05"],
        _ if parameter.starts_with("TIME") => &["03:04:05"],
        _ => &["0.5", "2", "0"],
    };
    texts.iter().map(|text| format!("'{text}'::{parameter}")).collect()
}

/// The first arguments for which `works`: every parameter's first sample, then its second, and so on.
fn find_arguments(
    parameters: &[String],
    works: impl FnMut(&Vec<String>) -> bool,
) -> Option<Vec<String>> {
    let samples: Vec<_> = parameters.iter().map(|parameter| samples(parameter)).collect();
    let round = |n: usize| samples.iter().map(|of| of[n.min(of.len() - 1)].clone()).collect();
    (0..samples.iter().map(Vec::len).max()?).map(round).find(works)
}

#[test]
fn null_on_null_holds_for_each_argument() {
    Lab::verify(
        |traits| traits.null_on_null,
        |lab, Overload { name, parameters, .. }| {
            let call =
                |arguments: &[String]| format!("SELECT \"{name}\"({}) AS v", arguments.join(", "));
            let arguments = find_arguments(parameters, |arguments| {
                lab.rows(&call(arguments)).is_some_and(|rows| !rows[0]["v"].is_null())
            })?;
            // DuckDB treats a constant NULL apart from one that turns up in a column.
            Some((0..arguments.len()).all(|position| {
                ["false", "i = 0"].iter().all(|is_present| {
                    let mut arguments = arguments.clone();
                    arguments[position] =
                        format!("CASE WHEN {is_present} THEN {} END", arguments[position]);
                    let rows = lab.rows(&format!("{} FROM range(2) t(i)", call(&arguments)));
                    rows.is_none_or(|rows| rows[1]["v"].is_null())
                })
            }))
        },
    );
}

/// Whether an aggregate gives the same over the rows numbered `plain` as over each of `altered`.
/// Row 0 has a NULL first argument.
fn aggregates_agree(
    lab: &mut Lab,
    overload: &Overload,
    plain: &str,
    altered: &[&str],
) -> Option<bool> {
    let varying = |parameter: &String, number: &str| match parameter.as_str() {
        "" | "ANY" | "T" | "K" | "V" => number.to_owned(),
        "BOOLEAN" => format!("{number} % 2 = 1"),
        "VARCHAR" | "BLOB" => format!("{number}::VARCHAR::{parameter}"),
        "INTERVAL" => format!("to_days({number})"),
        _ if parameter == "DATE" || parameter.starts_with("TIME") => {
            format!("(TIMESTAMP '2024-01-01' + to_hours({number} * 25))::{parameter}")
        }
        _ => format!("{number}::{parameter}"),
    };
    let (first, rest) = overload.parameters.split_first()?;
    let first = varying(first, "nullif(i, 0)");
    let columns: Vec<_> = rest.iter().map(|parameter| varying(parameter, "(i * i % 7)")).collect();
    let constants = rest.iter().map(|parameter| samples(parameter).swap_remove(0)).collect();
    [columns, constants].into_iter().find_map(|rest| {
        let arguments = [vec![first.clone()], rest].concat().join(", ");
        let mut over = |rows: &str| {
            lab.rows(&format!(
                "SELECT \"{}\"({arguments}) AS v FROM unnest([{rows}]::INTEGER[]) t(i)",
                overload.name
            ))
        };
        let expected = over(plain)?;
        Some(altered.iter().all(|rows| over(rows).as_ref() == Some(&expected)))
    })
}

#[test]
fn ignores_duplicates_holds() {
    Lab::verify(
        |traits| traits.ignores_duplicates,
        |lab, overload| {
            aggregates_agree(
                lab,
                overload,
                "3, 1, 6, 2",
                &["3, 3, 1, 6, 2", "3, 1, 6, 6, 6, 6, 2, 2"],
            )
        },
    );
}

#[test]
fn ignores_nulls_holds() {
    Lab::verify(
        |traits| traits.ignores_nulls,
        |lab, overload| {
            let among_others =
                aggregates_agree(lab, overload, "3, 1, 6, 2, 5", &["0, 3, 1, 0, 6, 2, 5, 0"])?;
            Some(among_others && aggregates_agree(lab, overload, "", &["0"])?)
        },
    );
}

#[test]
fn the_experiments_catch_false_claims() {
    let mut lab = Lab::new();
    let overloads = lab.overloads();
    let mut agree = |name: &str, arguments: usize, altered: &str| {
        let overload =
            overloads.iter().find(|it| it.name == name && it.parameters.len() == arguments);
        aggregates_agree(&mut lab, overload.unwrap(), "3, 1, 6", &[altered])
    };
    assert_eq!(agree("count", 1, "3, 3, 1, 6"), Some(false));
    assert_eq!(agree("first", 1, "0, 3, 1, 6"), Some(false));
    assert_eq!(
        lab.rows("SELECT max(i, 2) AS v FROM unnest([1, 2, 2]) t(i)").unwrap()[0]["v"][1],
        2
    );
    assert!(!DuckDb.function("max").unwrap().for_call(2).ignores_duplicates);
}
