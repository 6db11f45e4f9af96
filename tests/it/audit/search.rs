//! `wren audit log` and `show`.

use std::collections::BTreeSet;

use serde_json::Value;
use wren::audit::{Decision, Request, Verdict};

use super::{Site, ask, facts, record};

impl Site {
    /// The numbers of the records that match.
    pub(super) fn found(&self, filters: &str) -> Vec<u64> {
        let lines = self.output(&format!("log --log log --format jsonl {filters}"));
        let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.map(|record| record["seq"].as_u64().unwrap()).collect()
    }
}

#[test]
fn a_name_that_no_record_holds_is_pointed_out() {
    let site = Site::with_requests(1);
    for (filters, words) in [
        ("--column orders.amout", "the column `orders.amout`; did you mean `orders.amount`?"),
        ("--model completed_sales --by caller", "a view or cube is recorded as the models"),
        ("--caller Ana --format csv", "did you mean `ana`?"),
    ] {
        site.expect(&format!("log --log log {filters}"), 0, words);
    }
    let elsewhen = site.audit("log --log log --caller ana --column AMOUNT --during 2001-01");
    assert_eq!((elsewhen.stdout.trim(), elsewhen.stderr.as_str()), ("0 matching records.", ""));
}

#[test]
fn text_is_found_however_sql_and_json_quote_it() {
    let site = Site::new();
    let log = site.open();
    ask(&log, "ana", "SELECT 1 WHERE name = 'O''Brien'").unwrap();
    let request = r#"{"arguments":{"cube":"c","filters":["user:eq:corp\\o'brien"]},"tool":"t"}"#;
    let entry = wren::audit::Entry { facts: facts("ana"), request, reply: b"{}" };
    log.append(entry, super::soon()).unwrap();
    drop(log);
    assert_eq!(site.found(r"--text 'corp\o'"), [3]);
    site.expect(r#"erase --log log --text "O'Brien""#, 0, "the text of 2 requests");
}

#[test]
fn filters_pick_the_right_records() {
    let site = Site::new();
    let log = site.open();
    let ruled = |verdict| [("no-test-orders".into(), verdict)].into();
    let denied = Request {
        decision: Decision::Denied,
        columns_read: [("products".into(), BTreeSet::new())].into(),
        columns_denied: [("customers".into(), BTreeSet::from(["email".into()]))].into(),
        task: Some("t1".into()),
        ..facts("bob")
    };
    let rejected = Request {
        decision: Decision::Rejected,
        rules: ruled(Verdict::Violated),
        session: Some("s1".into()),
        ..facts("ana")
    };
    let kept = Request { rules: ruled(Verdict::Satisfied), ..facts("ana") };
    for (facts, sql) in [(kept, "SELECT 'Ünï'"), (denied, "SELECT email"), (rejected, "SELECT 4")]
    {
        record(&log, facts, sql).unwrap();
    }
    drop(log);
    // Searching checks no signatures, so the times can be set.
    let times =
        ["02-28T23:59:59.999999", "03-01T00:00:00", "03-31T23:59:59.999999", "04-01T00:00:00"];
    for (seq, time) in (1..).zip(times) {
        let record = format!("json_set(record, '$.time', '2021-{time}Z')");
        site.edit(&format!("UPDATE records SET record = {record} WHERE seq = {seq}"));
    }
    for (filters, expected) in [
        ("", &[1, 2, 3, 4][..]),
        ("--column orders.amount --during 2021-03 --decision completed", &[2]),
        ("--during 2021-03", &[2, 3]),
        ("--since 2021-03-31 --until 2021-03-31", &[3]),
        ("--until 2021-03-01T00:00", &[1]),
        ("--since 2021-04-01T02:00+02:00", &[4]),
        ("--caller ana", &[2, 4]),
        ("--task t1", &[3]),
        ("--session s1", &[4]),
        ("--decision Denied,rejected", &[3, 4]),
        ("--rule no-test-orders", &[4]),
        ("--model Products", &[3]),
        ("--column EMAIL", &[3]),
        ("--column customers.amount", &[]),
        ("--text üNÏ", &[2]),
        ("--kind key", &[1]),
        ("--record 4,1-2", &[1, 2, 4]),
        ("--last 1", &[4]),
    ] {
        assert_eq!(site.found(filters), expected, "{filters}");
    }
    site.expect("log --log log --since March", 2, "write it as 2027-03");
    site.expect("show --log log 9", 2, "there is no record 9");
    insta::assert_snapshot!(site.output("log --log log --kind request"), @r"
    RECORD  TIME (UTC)           EVENT      CALLER  REQUEST OR DETAIL
    2       2021-03-01 00:00:00  completed  ana     SELECT 'Ünï'
    3       2021-03-31 23:59:59  denied     bob     SELECT email
    4       2021-04-01 00:00:00  rejected   ana     SELECT 4
    3 matching records.
    ");

    insta::assert_snapshot!(site.output("log --log log --by caller"), @r"
    CALLER  REQUESTS  DELIVERED  FIRST                 LAST
    ana     2         1          2021-03-01T00:00:00Z  2021-04-01T00:00:00Z
    bob     1         0          2021-03-31T23:59:59Z  2021-03-31T23:59:59Z
    ");
    for (by, expected) in [
        ("day", "2021-03-01:1 2021-03-31:1 2021-04-01:1 "),
        ("column", "orders.amount:2 customers.email:1 products:1 "),
        ("rule", "no-test-orders:1 "),
        ("decision", "completed:1 denied:1 rejected:1 "),
    ] {
        let lines = site.output(&format!("log --log log --format jsonl --by {by}"));
        let groups = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let counts = groups.map(|it| format!("{}:{} ", it[by].as_str().unwrap(), it["requests"]));
        assert_eq!(counts.collect::<String>(), expected);
    }

    site.edit("UPDATE records SET record = 'x' WHERE seq = 3");
    site.expect("log --log log --by caller", 2, "record 3 is malformed");
    assert_eq!(site.found("--caller ana"), [2, 3, 4], "an unreadable record is never hidden");
}

#[test]
fn hostile_text_stays_text_in_a_terminal_and_a_spreadsheet() {
    let site = Site::new();
    let log = site.open();
    let hostile = [
        "=1+1",
        " +1",
        "@A1",
        "-1",
        "\t=1",
        "a;=1",
        "a\n=1",
        "a,\"=1",
        "\u{1b}[2J\u{9b}\r\u{202e}\u{e0041}",
    ];
    for text in hostile {
        ask(&log, text, text).unwrap();
    }
    for command in [
        "log",
        "log --format jsonl",
        "log --format csv",
        "show 10",
        "show 10 --json",
        "log --by caller",
    ] {
        let output = site.output(&format!("{command} --log log"));
        assert!(!output.contains(['\u{1b}', '\u{9b}', '\r', '\u{202e}', '\u{e0041}']), "{command}");
    }
    let shown: Value = serde_json::from_str(&site.output("show 10 --json --log log")).unwrap();
    assert_eq!(shown["request"]["arguments"]["sql"], hostile[8]);

    let sheet = site.output("log --log log --format csv --kind request");
    for separator in [b',', b';', b'\t'] {
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader.delimiter(separator).flexible(true).from_reader(sheet.as_bytes());
        let rows: Vec<_> = reader.into_records().map(Result::unwrap).collect();
        assert_eq!(rows.len(), hostile.len());
        for cell in rows.iter().flatten() {
            assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']), "{cell}");
        }
    }
}
