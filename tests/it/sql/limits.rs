//! Each limit from both sides: the last statement within it runs, and the next is refused by name.

use serde_json::json;
use wren::sql::{self, ErrorKind, Limit};

use super::{TABLES, World};

/// `form` put inside itself `count` times, in the place of `?`.
fn nest(form: &str, innermost: &str, count: usize) -> String {
    let (before, after) = form.split_once('?').unwrap();
    [before.repeat(count).as_str(), innermost, &after.repeat(count)].concat()
}

/// `form` once for each number below `count`: `#` is the number, and `%` the next.
fn chain(form: &str, count: usize) -> String {
    let link = |n: usize| form.replace('#', &n.to_string()).replace('%', &(n + 1).to_string());
    (0..count).map(link).collect()
}

#[track_caller]
fn refused(world: &World, limit: Limit, text: &str) {
    sql::with_stack(|| assert_eq!(world.refusal(text).kind, ErrorKind::Limit(limit), "{text:.80}"));
}

#[track_caller]
fn edge(limit: Limit, last: usize, statement: impl Fn(usize) -> String) {
    let mut world = World::mirroring(TABLES, &[]);
    sql::with_stack(|| world.run(&statement(last)))
        .map_err(|error| format!("{error:.200}"))
        .unwrap();
    refused(&world, limit, &statement(last + 1));
}

#[test]
fn length() {
    edge(Limit::Length, Limit::BYTES, |bytes| format!("SELECT '{}'", "x".repeat(bytes - 9)));
}

#[test]
fn brackets() {
    for form in ["(?)", "abs(?)", "[?]", "(SELECT ?)"] {
        edge(Limit::Brackets, Limit::BRACKETS, |n| format!("SELECT {}", nest(form, "1", n)));
    }
    edge(Limit::Brackets, Limit::BRACKETS, |n| nest("SELECT a FROM (?)", "FROM t", n));
}

#[test]
fn operators() {
    edge(Limit::Operators, Limit::OPERATORS, |n| format!("SELECT TRUE{}", " OR FALSE".repeat(n)));
}

#[test]
fn depth() {
    edge(Limit::Depth, 447, |n| format!("SELECT a{} FROM t", "::INT".repeat(n)));
    edge(Limit::Depth, 447, |n| format!("SELECT {}TRUE", "NOT ".repeat(n)));
    edge(Limit::Depth, 446, |n| {
        format!("SELECT {}", nest("CASE WHEN 1 = 2 THEN 1 ELSE ? END", "0", n))
    });
    edge(Limit::Depth, 222, |n| {
        format!("WITH p0 AS (FROM v){} FROM p{n}", chain(", p% AS (FROM p#)", n))
    });
}

#[test]
fn width() {
    edge(Limit::Width, Limit::WIDTH, |n| {
        format!("SELECT count(*) FROM (SELECT {})", "1,".repeat(n))
    });
    edge(Limit::Width, Limit::WIDTH, |n| {
        format!("WITH {} SELECT 1", chain("p# AS (SELECT 1),", n))
    });
    let world = World::mirroring(TABLES, &[]);
    let cube = |n| format!("SELECT 1 FROM t GROUP BY CUBE ({})", chain("a + #,", n));
    assert!(world.plan(&cube(12)).is_ok());
    refused(&world, Limit::Width, &cube(13));
}

#[test]
fn a_long_list_is_not_a_deep_one() {
    let mut world = World::mirroring(TABLES, &[]);
    world.check(
        &format!("SELECT count(*) FROM t WHERE a IN ({})", chain("#,", 10_000)),
        json!([[5]]),
    );
    let arms = " UNION ALL SELECT 1".repeat(600);
    sql::with_stack(|| {
        world.check(&format!("SELECT count(*) FROM (SELECT 1{arms})"), json!([[601]]))
    });
}

/// Five levels of each are ordinary SQL, and forty would never end if they were expanded.
#[test]
fn nothing_doubles_without_bound() {
    let mut world = World::mirroring(TABLES, &[]);
    let value = |form: &str, innermost, n| format!("SELECT {} FROM t", nest(form, innermost, n));
    let shapes: [&dyn Fn(usize) -> String; 8] = [
        &|n| {
            format!("WITH p0 AS (FROM v){} FROM p{n}", chain(", p% AS (FROM p# UNION FROM p#)", n))
        },
        &|n| format!("SELECT 0 AS n0{}", chain(", n# + n# AS n%", n)),
        &|n| format!("SELECT TRUE AS n0{}", chain(", n# IN (TRUE, FALSE) AS n%", n)),
        &|n| value("CASE ? WHEN 1 THEN 1 WHEN 2 THEN 2 END", "a", n),
        &|n| value("(? BETWEEN FALSE AND TRUE)", "(a > 1)", n),
        &|n| value("(SELECT ?) IN (TRUE, FALSE)", "TRUE", n),
        &|n| value("list_transform([1], lambda n: ?)[1]", "a", n),
        &|n| format!("FROM {} WHERE a > 0", nest("(SELECT if(a > 1, a, -a) AS a FROM ?)", "t", n)),
    ];
    for statement in shapes {
        world.run(&statement(5)).unwrap();
        refused(&world, Limit::Size, &statement(40));
    }
}

#[test]
fn views_cannot_double_without_bound() {
    let view = |n: usize| match n.checked_sub(1) {
        Some(below) => (format!("v{n}"), format!("FROM v{below} UNION FROM v{below}")),
        None => ("v0".to_owned(), "SELECT 1 AS n".to_owned()),
    };
    let views: Vec<_> = (0..=40).map(view).collect();
    let views: Vec<_> = views.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    let mut world = World::mirroring("", &views);
    world.check("FROM v5", json!([[1]]));
    refused(&world, Limit::Size, "FROM v40");
}

#[test]
fn every_macro_that_repeats_an_argument_is_weighed() {
    let mut world = World::mirroring(TABLES, &[]);
    let macros = world.direct(
        r"SELECT DISTINCT function_name, len(parameters), list_position(parameters, name)
          FROM duckdb_functions(), unnest(parameters) p(name)
          WHERE function_type = 'macro' AND len(regexp_extract_all(
              regexp_replace(macro_definition, '\S+ :=|''[^'']*''', '', 'g'), '\b' || name || '\b[^(]|\b' || name || '$')) > 1",
    );
    let mut weighed = 0;
    for row in macros.unwrap().rows {
        let name = row[0].as_str().unwrap();
        if sql::Dialect::DuckDb
            .function(name)
            .is_some_and(|it| it.kind == sql::functions::Kind::Scalar)
        {
            let argument = |place| if Some(place) == row[2].as_u64() { "?" } else { "1" };
            let arguments = Vec::from_iter((1..=row[1].as_u64().unwrap()).map(argument));
            let call = format!("{name}({})", arguments.join(", "));
            refused(&world, Limit::Size, &format!("SELECT {}", nest(&call, "1", 40)));
            weighed += 1;
        }
    }
    assert!(weighed >= 6, "{weighed}");
}

/// Each block is within the limits, but a value passes through 21,000 operations.
#[test]
fn a_value_may_be_followed_through_many_deep_blocks() {
    let world = World::mirroring(TABLES, &[]);
    let link = format!(", p% AS (SELECT l{} AS l FROM p#)", "[:]".repeat(300));
    let ctes = format!("WITH p0 AS (FROM nested){}", chain(&link, 70));
    sql::with_stack(|| world.plan(&format!("{ctes} SELECT unnest(l) FROM p70")).map(drop)).unwrap();
    refused(&world, Limit::Size, &format!("{ctes} FROM p70 WHERE l = []"));
}
