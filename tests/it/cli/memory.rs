//! `wren memory`.

use std::fs;

use serde_json::json;
use wren::project::{NewQuery, Project};

use super::{Desk, succeeded};
use crate::support::run;

/// Gives the file's name.
fn store(desk: &Desk, nl: &str, sql: &str) -> String {
    let said = succeeded(run(desk.wren(&["memory", "store", "--nl", nl, "--sql", sql])));
    said.strip_prefix("Stored: ").unwrap().trim_end().rsplit('/').next().unwrap().to_owned()
}

#[test]
fn store_then_recall_and_list() {
    let desk = Desk::new();
    desk.ok("memory store --nl ' How many coupons? ' --sql 'SELECT 1 ' -d duckdb --tags 'a, 010,'");
    let path = "knowledge/sql/how-many-coupons.md";
    let mut best = desk.json("memory recall -q coupon -l 1 -o json")[0].take();
    assert!(best["score"].take().as_f64().unwrap() > 0.0);
    let expected = json!({
        "nl_query": "How many coupons?", "sql_query": "SELECT 1", "datasource": "duckdb",
        "tags": "a,010", "path": path, "score": null,
    });
    assert_eq!(best, expected);
    assert_eq!(desk.ok("memory recall -q coupon -d postgres"), "No results found.\n");
    assert_eq!(desk.json("memory list -n 1 --offset 1 -o json")[0]["tags"], json!(["a", "010"]));
    assert_eq!(desk.ok("memory list").lines().count(), 5);
    assert_eq!(desk.ok("memory list -s seed"), "No results found.\n");
}

#[test]
fn a_question_keeps_its_file_and_its_notes() {
    let desk = Desk::new();
    assert_eq!(store(&desk, "Sales?", "SELECT 1"), "sales.md");
    assert_eq!(store(&desk, "../sales", "SELECT 2"), "sales-2.md");
    desk.append("knowledge/sql/sales.md", "Checked in May.\n");
    fs::rename(desk.path("knowledge/sql/sales.md"), desk.path("knowledge/sql/kept.md")).unwrap();
    assert_eq!(store(&desk, "Sales?", "SELECT 3"), "kept.md");
    assert!(
        desk.read("knowledge/sql/kept.md")
            .ends_with("SELECT 3\nsource: user\n---\nChecked in May.\n")
    );
    assert_eq!(store(&desk, &"ab ".repeat(40), "SELECT 1").len(), 59 + ".md".len());
}

#[test]
fn any_script_can_be_recalled() {
    let desk = Desk::new();
    assert_eq!(store(&desk, "各地区的订单数量", "SELECT 1"), "query.md");
    assert_eq!(store(&desk, "Сколько всего клиентов", "SELECT 2"), "query-2.md");
    assert_eq!(desk.json("memory recall -q 订单 -o json")[0]["sql_query"], "SELECT 1");
    assert_eq!(desk.json("memory recall -q клиентов -o json")[0]["sql_query"], "SELECT 2");
}

#[test]
fn only_a_query_is_stored() {
    let desk = Desk::new();
    desk.fails("memory store --nl ' ' --sql 'SELECT 1'", "both a question and its SQL");
    desk.fails("memory store --nl a --sql ''", "both a question and its SQL");
    desk.fails("memory store --nl a --sql 'DROP TABLE orders'", "only queries");
    desk.fails("memory store --nl a --sql 'SELECT (('", "not saved");
    desk.fails("memory store --nl 'denied_columns: [a.b]' --sql 'SELECT 1'", "not saved");
    assert_eq!(fs::read_dir(desk.path("knowledge/sql")).unwrap().count(), 3);

    let stored = desk.run("memory store --nl ring --sql 'SELECT phone FROM customers'");
    assert!(stored.code == 0 && stored.stderr.contains("would not run"), "{stored:?}");
    assert!(!desk.ok("memory list").contains("phone"));
}

#[test]
fn any_text_is_read_back_as_it_was_given() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("wren_project.yml"), "{name: a, data_source: duckdb}").unwrap();
    let pieces = [
        "\n",
        "\r\n",
        "\n---\n",
        "\n...\n",
        " ",
        "  ",
        "\t",
        ": ",
        " #",
        "'",
        "\"",
        "\\",
        "no",
        "010",
        "~",
        "é",
        "\u{2028}",
        "\u{85}",
        "\u{1b}",
        "\u{7f}",
        "\u{feff}",
        "|",
        ">",
        "- ",
        "{",
        "&a",
        "a long line",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let mut text =
        || (0..random.usize(1..12)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
    for _ in 0..200 {
        let (nl, sql) = (text(), text());
        if nl.trim().is_empty() || sql.trim().is_empty() {
            continue;
        }
        let stored = NewQuery { nl: &nl, sql: &sql, ..NewQuery::default() }.store(folder.path());
        let path = stored.unwrap_or_else(|fault| panic!("{nl:?}, {sql:?}: {fault}"));
        let saved = Project::load(folder.path()).unwrap().saved_queries.remove(0);
        assert_eq!((&*saved.nl, &*saved.sql), (nl.trim(), sql.trim()));
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_file_that_is_skipped_is_named() {
    let desk = Desk::new();
    desk.write("knowledge/sql/half.md", "---\nnl: Half\n---\n");
    assert!(desk.run("memory list").stderr.contains("half.md:2:1: skipped: `sql` is missing"));
}

#[test]
fn the_schema_comes_whole_or_searched() {
    let desk = Desk::new();
    let schema = desk.ok("memory describe");
    assert!(schema.contains("### Model: customers") && !schema.contains("phone"));
    assert_eq!(desk.ok("memory fetch -q anything"), schema);
    let found = desk.json("memory fetch -q 'shipping fee' --threshold 0 -t column -o json");
    assert_eq!([&found["strategy"], &found["results"][0]["item_name"]], ["search", "shipping_fee"]);
}
