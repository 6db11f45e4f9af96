//! Each type's JSON, and each error's words.

use wren::engine::{Numbers, Query};

use super::{cell, cell_of, query, run};
use crate::support::Server;

/// The forms are DuckDB's.
const SHARED: &[(&str, &str)] = &[
    ("CAST(NULL AS integer)", "null"),
    ("true", "true"),
    ("1 = 2", "false"),
    ("CAST(-32768 AS smallint)", "-32768"),
    ("9223372036854775807", "9223372036854775807"),
    ("CAST(79.90 AS decimal(12, 2))", "79.9"),
    ("CAST(-2 AS decimal(12, 2))", "-2.0"),
    ("CAST(0 AS decimal(20, 10))", "0.0"),
    ("CAST(-0.05 AS decimal(3, 2))", "-0.05"),
    ("CAST(100 AS decimal(5, 0))", "100"),
    ("1234567890123456789012345678.0123456789", "1234567890123456789012345678.0123456789"),
    ("CAST(0.1 AS real)", "0.10000000149011612"),
    ("CAST(0.1 AS double precision) + CAST(0.2 AS double precision)", "0.30000000000000004"),
    ("CAST('1e300' AS double precision)", "1e+300"),
    ("CAST('NaN' AS double precision)", "null"),
    ("CAST('-Infinity' AS real)", "null"),
    (r#"'Zoë "森" \ 🦆' || chr(10)"#, r#""Zoë \"森\" \\ 🦆\n""#),
    ("'null'", r#""null""#),
    ("CAST('a' AS char(3))", r#""a  ""#),
    ("DATE '2024-02-29'", r#""2024-02-29""#),
    ("DATE '12345-06-07'", r#""+012345-06-07""#),
    ("TIME '03:04:05'", r#""03:04:05""#),
    ("TIME '03:04:05.12'", r#""03:04:05.120000""#),
    ("TIMESTAMP '2024-01-02 03:04:00.000'", r#""2024-01-02T03:04:00""#),
    ("TIMESTAMP '1969-12-31 23:59:59.000001'", r#""1969-12-31T23:59:59.000001""#),
    ("CAST('2024-01-02 03:04:05' AS timestamp with time zone)", r#""2024-01-02T03:04:05+00:00""#),
    ("CAST('03:04:05-05:30' AS time with time zone)", r#""03:04:05-05:30""#),
    ("INTERVAL '-14' MONTH", "[-14,0,0]"),
    ("INTERVAL '3 04:05:06.789' DAY TO SECOND", "[0,3,14706789000000]"),
    ("INTERVAL '-90' MINUTE", "[0,0,-5400000000000]"),
    (
        "CAST('12151fd2-7586-11e9-8f9e-2a86e4085a59' AS uuid)",
        r#""12151fd2-7586-11e9-8f9e-2a86e4085a59""#,
    ),
    ("ARRAY[1.50, NULL]", "[1.5,null]"),
    ("ARRAY[ARRAY[1, 2], ARRAY[3, NULL]]", "[[1,2],[3,null]]"),
    (r#"ARRAY['NULL', NULL, '', 'a,b', '{"\}', ' é']"#, r#"["NULL",null,"","a,b","{\"\\}"," é"]"#),
    ("ARRAY[TIMESTAMP '2024-01-02 03:04:05']", r#"["2024-01-02T03:04:05"]"#),
];

const POSTGRES: &[(&str, &str)] = &[
    ("1e40", "10000000000000000000000000000000000000000"),
    ("'NaN'::numeric", "null"),
    ("'-Infinity'::numeric", "null"),
    ("'-infinity'::date", r#""-infinity""#),
    ("'infinity'::timestamptz", r#""infinity""#),
    ("'0045-03-15 BC'::date", r#""-000044-03-15""#),
    ("'0001-03-15 01:02:03 BC'::timestamptz", r#""0000-03-15T01:02:03+00:00""#),
    ("'2024-01-02 03:04:05+02'::timestamptz", r#""2024-01-02T01:04:05+00:00""#),
    ("'24:00'::time", r#""24:00:00""#),
    ("'1 year 2 mons -3 days 100:00:00.000001'::interval", "[14,-3,360000000001000]"),
    ("'0'::interval", "[0,0,0]"),
    (r"'\x61ff5c22'::bytea", r#""a\\xFF\\x5C\\x22""#),
    (r"ARRAY['\x00'::bytea]", r#"["\\x00"]"#),
    (r#"'{"a": 1.10}'::jsonb"#, r#""{\"a\": 1.10}""#),
    ("'{}'::int[]", "[]"),
    ("'[0:1]={t,f}'::bool[]", "[true,false]"),
    ("'10.0.0.0/8'::cidr", r#""10.0.0.0/8""#),
    ("int4range(1, 5)", r#""[1,5)""#),
    ("B'101'", r#""101""#),
    ("'1 2'::int2vector", r#""1 2""#),
    ("ARRAY[box '(1,1),(0,0)']", r#""{(1,1),(0,0)}""#),
    ("ROW(1, 'a b')", r#""(1,\"a b\")""#),
];

const TRINO: &[(&str, &str)] = &[
    ("DATE '-0044-03-15'", r#""-000044-03-15""#),
    ("TIME '03:04:05.1234567'", r#""03:04:05.123456700""#),
    ("TIMESTAMP '2024-01-02 03:04:05.000000000001'", r#""2024-01-02T03:04:05.000000000001""#),
    ("TIMESTAMP '2024-01-02 03:04:05 +05:30'", r#""2024-01-02T03:04:05+05:30""#),
    (
        "TIMESTAMP '2024-01-02 03:04:05 America/Port-au-Prince'",
        r#""2024-01-02T03:04:05[America/Port-au-Prince]""#,
    ),
    ("X'61ff5c22'", r#""a\\xFF\\x5C\\x22""#),
    (r#"JSON '{"a": 1}'"#, r#""{\"a\":1}""#),
    ("IPADDRESS '10.0.0.1'", r#""10.0.0.1""#),
    ("CAST(ROW(1, ARRAY[2.50]) AS ROW(b int, a array(decimal(3, 2))))", r#"{"b":1,"a":[2.5]}"#),
    ("ROW(1, 'a')", r#"[1,"a"]"#),
    ("MAP(ARRAY[1.50], ARRAY[DATE '2024-01-02'])", r#"[[1.5,"2024-01-02"]]"#),
    ("MAP(ARRAY[X'ff'], ARRAY[NULL])", r#"[["\\xFF",null]]"#),
];

#[test]
fn values_are_exact() {
    for server in Server::both() {
        let engine = server.engine();
        let own = if server.name == "postgres" { POSTGRES } else { TRINO };
        let wrong = SHARED.iter().chain(own).filter_map(|(expression, expected)| {
            let got = cell(&engine, &format!("SELECT {expression}"));
            (got != *expected).then(|| format!("{expression} on {} is {got}", server.name))
        });
        assert_eq!(Vec::from_iter(wrong), [""; 0]);
    }
}

#[test]
fn a_managed_reply_quotes_a_number_that_a_double_would_change() {
    for server in Server::both() {
        let sql = "SELECT ARRAY[9007199254740993, 79.90, 2.00, 0.00000010, -0.1234567890123456789]";
        let query = Query { numbers: Numbers::Portable, ..query(sql) };
        let expected = r#"["9007199254740993",79.9,2,1e-7,"-0.1234567890123456789"]"#;
        assert_eq!(cell_of(&server.engine(), query), expected);
    }
}

#[test]
fn errors_are_restated_without_data_or_physical_names() {
    let statements = [
        "SELECT CAST(account AS integer) FROM shop.main.payroll",
        "SELECT CAST(account AS date) FROM shop.main.payroll",
        "SELECT salary / (id - 1) FROM shop.main.payroll",
        "SELECT 2147483647 + id FROM shop.main.payroll",
        "SELECT upper(id) FROM shop.main.payroll",
        "SELECT payroll_function(id) FROM shop.main.payroll",
        "SELECT id + account FROM shop.main.payroll",
        "SELECT CAST(id AS date) FROM shop.main.payroll",
        "SELECT CAST(id AS payroll_type) FROM shop.main.payroll",
        "SELECT coalesce(id, account) FROM shop.main.payroll",
        "SELECT account FROM shop.main.payroll GROUP BY id + 1",
        "SELECT sum(sum(salary)) FROM shop.main.payroll",
        "SELECT id FROM shop.main.payroll WHERE rank() OVER (ORDER BY id) = 1",
        "SELECT (SELECT account FROM shop.main.payroll)",
        "SELECT regexp_replace('a', account || '(', '') FROM shop.main.payroll",
        "SELECT salari FROM shop.main.payroll",
        "SELECT 1 FROM shop.main.payrolls",
        "SELECT 1 FROM payroll.main.payroll",
        "SELECT 1; SELECT account FROM shop.main.payroll",
        "DELETE FROM shop.main.payroll WHERE false",
    ];
    for server in Server::both() {
        let engine = server.engine();
        let told = statements.map(|sql| {
            let error = run(&engine, sql).unwrap_err();
            let message = error.message();
            assert!(!["payroll", "salar", "account"].iter().any(|it| message.contains(it)));
            format!("{sql}\n  {:?}: {message}\n", error.class)
        });
        insta::assert_snapshot!(format!("errors_of_{}", server.name), told.concat());
    }
}
