use std::fs;

use super::{add_saved_query, add_view};
use crate::support::{Shop, run};

/// The shop without its database, and without the views that are there to be refused.
fn tidy_shop() -> Shop {
    let shop = Shop::new();
    for folder in ["../data", "views/customer_directory", "views/web_orders", "knowledge/sql"] {
        fs::remove_dir_all(shop.path(folder)).unwrap();
    }
    shop
}

#[test]
fn a_sound_project_passes_with_no_database() {
    let run = run(tidy_shop().wren(&["check", "--strict"]));
    assert_eq!((run.code, &*run.stdout), (0, "ok: 0 faults, 0 warnings\n"), "{run:?}");
}

#[test]
fn a_view_that_a_statement_can_make_up_for_is_only_a_warning() {
    let shop = tidy_shop();
    add_view(&shop, "contacts", "SELECT id, email FROM customers");
    add_view(&shop, "all_orders", "SELECT id, is_test FROM orders");
    let report = run(shop.wren(&["check"]));
    assert!(report.code == 0 && report.stdout.ends_with("0 faults, 2 warnings\n"), "{report:?}");
    assert_eq!(run(shop.wren(&["check", "--strict"])).code, 1);
}

#[test]
fn what_can_never_run_is_a_fault() {
    let shop = tidy_shop();
    add_view(&shop, "by_domain", "SELECT id FROM customers WHERE email LIKE '%.org'");
    add_view(&shop, "newest", "SELECT amount FROM orders ORDER BY ordered_at LIMIT 5");
    add_view(&shop, "stale", "SELECT gone FROM customers");
    add_saved_query(&shop, "phones", "Phones?", "SELECT phone FROM customers");
    add_saved_query(&shop, "prices", "Prices?", "SELECT price FROM products");
    shop.write(
        "cubes/raw/metadata.yml",
        "name: raw\nbase_object: orders\nmeasures: [{name: n, expression: count(*), type: BIGINT}]\n",
    );
    shop.write(
        "apps/board/app.js",
        "e.query('SELECT contact FROM newsletter'); e.query(text); e.cubeQuery({cube: 'nope'})",
    );
    shop.replace("relationships.yml", "orders.customer_id =", "orders.custmer_id =");
    shop.append(
        "policy.cedar",
        r#"@id("no-prices") forbid (principal, action, resource) when { resource.columns.contains("price") };"#,
    );
    shop.write("tests/bad.yml", "cases: []");

    let run = run(shop.wren(&["check"]));
    assert_eq!(run.code, 1, "{run:?}");
    assert!(run.stdout.contains("look at `gone`, on line 1 of its SQL"), "{run:?}");
    let lines = run.stdout.lines().filter(|line| !line.starts_with("  help"));
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_project_that_does_not_load_is_a_fault_too() {
    for (file, old, new, message) in [
        ("policy.cedar", ";", " when { resource.nme == \"\" };", "policy.cedar:1:"),
        ("relationships.yml", "customers]", "custmers]", "`custmers` is not a model"),
        (
            "views/web_orders/metadata.yml",
            "statement:",
            "guarantees: [exclude-test-orders]\nstatement:",
            "guarantees",
        ),
        (
            "service.yml",
            "caller:",
            "policy_presets: {other: {policy: seed.cedar}}\ncaller:",
            "seed.cedar:1:",
        ),
    ] {
        let shop = Shop::new();
        shop.write("seed.cedar", "permit (");
        shop.replace(file, old, new);
        let run = run(shop.wren(&["check", "--json"]));
        let report: serde_json::Value = run.stdout.parse().unwrap();
        let problems = report["problems"].as_array().unwrap().iter();
        let mut faults = problems.filter(|it| it["severity"] == "fault").map(|it| {
            let (file, line) = (it["place"]["file"].as_str().unwrap(), &it["place"]["line"]);
            format!("{file}:{line}: {}", it["message"])
        });
        assert!(run.code == 1 && faults.any(|fault| fault.contains(message)), "{run:?}");
    }
}

#[test]
fn a_project_needs_no_service_file() {
    let shop = tidy_shop();
    fs::remove_file(shop.path("service.yml")).unwrap();
    let report = run(shop.wren(&["check"]));
    assert!(report.code == 0 && report.stderr.contains("no Cedar policy"), "{report:?}");
    assert_eq!(run(shop.wren(&["explain", "SELECT contact FROM newsletter"])).code, 1);
    assert_eq!(run(shop.wren(&["check", "--project", "views"])).code, 2);
}
