//! Statements that must give, through a plan, what DuckDB gives for their own text.

use serde_json::json;
use wren::sql::Dialect;
use wren::sql::functions::Kind;
use wren::sql::{self, ErrorKind, quote_if_needed};

use super::{Answer, TABLES, World};

macro_rules! case_files {
    ($($name:ident),*) => {
        const FILES: &[&str] = &[$(include_str!(concat!("cases/", stringify!($name), ".sql"))),*];

        $(#[test]
        fn $name() {
            agree(statements(include_str!(concat!("cases/", stringify!($name), ".sql"))));
        })*
    };
}

case_files!(expressions, grouping, joins, names, pivots, queries, stars);

/// A case file has one statement on each line.
fn statements(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with("--"))
}

pub fn all_statements() -> Vec<&'static str> {
    FILES.iter().flat_map(|file| statements(file)).collect()
}

fn agree<'a>(statements: impl IntoIterator<Item = &'a str>) {
    let mut world = World::mirroring(TABLES, &[]);
    let compare = |text| {
        world
            .direct(text)
            .and_then(|theirs| compare(&mut world, text, theirs))
            .err()
            .map(|fault| format!("{text}\n    {fault}"))
    };
    let faults: Vec<_> = statements.into_iter().filter_map(compare).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Holds our rows and column names to `theirs`, the engine's for the same text.
pub fn compare(world: &mut World, text: &str, mut theirs: Answer) -> Result<(), String> {
    let mut ours = world.run(text)?;
    let is_outermost = |at| text[at..].matches('(').count() == text[at..].matches(')').count();
    if !text.match_indices("ORDER BY").any(|(at, _)| is_outermost(at)) {
        (theirs, ours) = (theirs.sorted(), ours.sorted());
    }
    if theirs.rows != ours.rows {
        return Err(format!("{} instead of {}", json!(ours.rows), json!(theirs.rows)));
    }
    // Anything but a column, an alias or a call over plain columns is named by the caller's text.
    let is_word = |name: &str| name.chars().all(|c| c.is_alphabetic() || c == '_');
    for (their, our) in theirs.columns.iter().zip(&ours.columns) {
        let is_own_text = text.contains(our.as_str()) && !(is_word(our) && is_word(their));
        if our != their && !is_own_text {
            return Err(format!("a column is named {our} instead of {their}"));
        }
    }
    Ok(())
}

#[test]
fn text_may_span_lines() {
    agree([
        "SELECT 'a'\n'b' AS n",
        "SELECT 'a' -- one\n  'b'\r\n'c' AS n",
        "SELECT 'a\r\nb' AS \"n\nm\", -- note\r\n\t1 AS é FROM t\r\nORDER BY 1 ; \n -- end",
        "SELECT\u{a0}a FROM t",
    ]);
}

#[test]
fn columns_are_named_as_the_engine_names_them_or_else_as_written() {
    let world = World::mirroring(TABLES, &[]);
    let names = |text| world.plan(text).unwrap().columns().join(" | ");
    assert_eq!(
        names(
            "SELECT A, T.B, SUM( x ), COUNT(*), Count(DISTINCT t.s), date(d) FROM t GROUP BY ALL"
        ),
        "a | b | sum(x) | count_star() | count(DISTINCT t.s) | CAST(d AS DATE)"
    );
    assert_eq!(
        names("FROM t SELECT DISTINCT a+1, round(x,  1), (SELECT 1), 'é', CASE WHEN a THEN 1 END,"),
        "a+1 | round(x,  1) | (SELECT 1) | 'é' | CASE WHEN a THEN 1 END"
    );
    assert_eq!(names("SELECT a, a, b AS A, s AS a_1 FROM t"), "a | a_1 | A_2 | a_1_1");
}

#[test]
fn spellings_that_duckdb_lacks_mean_what_they_do_elsewhere() {
    let mut world = World::mirroring(TABLES, &[]);
    for (text, same) in [
        (
            "SELECT nvl(a, 0), safe_divide(b, a - 1) FROM t",
            "SELECT ifnull(a, 0), b / nullif(a - 1, 0) FROM t",
        ),
        (
            "SELECT list_transform([1], n -> n + 1), [1].list_filter((n, i) -> i > 1)",
            "SELECT [2], []",
        ),
        ("SELECT iif(a > 1, 1, 0) FROM t", "SELECT if(a > 1, 1, 0) FROM t"),
        ("SELECT COLUMNS(c -> c LIKE 'q%') FROM sales", "SELECT q1, q2 FROM sales"),
        ("SELECT d + INTERVAL -1 DAY FROM t", "SELECT d - INTERVAL 1 DAY FROM t"),
        ("SELECT listagg(e, '') WITHIN GROUP (ORDER BY a DESC) FROM v", "SELECT 'rqp'"),
        (
            "SELECT lag(b) IGNORE NULLS OVER (ORDER BY a) FROM t",
            "SELECT lag(b IGNORE NULLS) OVER (ORDER BY a) FROM t",
        ),
        (
            "SELECT wren.public.t.a, public.t.b FROM wren.public.t, public.v",
            "SELECT t.a, b FROM t, v",
        ),
        // DuckDB would also group by `b`, and so give the same `k` twice.
        (
            "SELECT b // 20 AS k, count(*) FROM t GROUP BY ALL HAVING k > 0",
            "SELECT b // 20 AS k, count(*) FROM t GROUP BY k HAVING k > 0",
        ),
    ] {
        assert_eq!(world.run(text).unwrap().rows, world.direct(same).unwrap().rows, "{text}");
    }
}

#[test]
fn a_sort_keeps_one_row_more_than_is_wanted() {
    let mut world = World::mirroring(TABLES, &[]);
    for (cut, rows) in [
        ("", json!([[1], [2], [3]])),
        ("OFFSET 1", json!([[2], [3], [4]])),
        ("LIMIT 5", json!([[1], [2], [3]])),
        ("LIMIT 1", json!([[1]])),
        ("LIMIT 2 - 1", json!([[1]])),
        ("LIMIT 20%", json!([[1]])),
    ] {
        let plan = world.plan(&format!("SELECT a FROM t ORDER BY a {cut}")).unwrap();
        let printed = sql::print(&world.catalog, &plan, Some(2));
        assert_eq!(json!(world.direct(&printed).unwrap().rows), rows, "{cut}");
    }
}

#[test]
fn keywords_are_the_engines_and_are_names_wherever_it_lets_them_be() {
    let mut world = World::mirroring(TABLES, &[]);
    let rows = world
        .direct("SELECT DISTINCT keyword_name FROM duckdb_keywords() ORDER BY 1")
        .unwrap()
        .rows;
    let keywords: Vec<_> = rows.iter().map(|row| row[0].as_str().unwrap()).collect();
    let listed = include_str!("../../../src/sql/bind/duckdb_keywords.txt");
    assert_eq!(Vec::from_iter(listed.split_whitespace()), keywords);
    assert_eq!((&*quote_if_needed("Year"), &*quote_if_needed("amount")), ("\"Year\"", "amount"));

    let foreign = sqlparser::keywords::ALL_KEYWORDS.iter().copied();
    let mut refused = Vec::new();
    for word in keywords.into_iter().chain(foreign).filter(|w| !w.eq_ignore_ascii_case("between")) {
        for form in [
            "SELECT 1 AS ?",
            "SELECT a ?, b FROM t ?",
            "WITH ? AS (SELECT 1) SELECT ?.* FROM t, ?",
            "SELECT ?, 2 * ? - 1, p.?, sum(?) OVER (PARTITION BY ?) FROM range(1) p(?) WHERE ? IN (?) ORDER BY ?",
        ] {
            let text = form.replace('?', word);
            if world.plan(&text).is_err() && world.direct(&text).is_ok() {
                refused.push(text);
            }
        }
    }
    assert_eq!(refused, [""; 0]);
}

#[test]
fn every_allowed_function_is_found_under_its_printed_name() {
    let mut world = World::mirroring(TABLES, &[]);
    let mut faults = Vec::new();
    for (name, traits) in Dialect::DuckDb.functions() {
        let text = match name {
            "percentile_cont" | "percentile_disc" => {
                format!("SELECT {name}(0.5) WITHIN GROUP (ORDER BY 1)")
            }
            "overlay" => "SELECT overlay('a' PLACING 'b' FROM 1)".to_owned(),
            "position" => "SELECT position('a' IN 'b')".to_owned(),
            "ifnull" | "nullif" => format!("SELECT {name}(NULL, NULL)"),
            "if" => "SELECT if(NULL, NULL, NULL)".to_owned(),
            _ if traits.names_function => format!("SELECT {name}([1], 'sum')"),
            _ if traits.kind == Kind::Window => format!("SELECT {name}(NULL) OVER ()"),
            _ => format!("SELECT {name}(NULL)"),
        };
        // The arguments need not fit, as long as the engine objects to nothing else.
        let is_lost = |error: &str| {
            ["refused", "Parser Error", "Catalog Error"].iter().any(|kind| error.starts_with(kind))
        };
        faults.extend(
            world
                .run(&text)
                .err()
                .filter(|error| is_lost(error))
                .map(|error| format!("{text}: {error}")),
        );
    }
    assert_eq!(faults, [""; 0]);
    assert_eq!(
        world.refusal("SELECT \"STATS\"(1)").kind,
        ErrorKind::UnavailableFunction("stats".into())
    );
}
