//! `wren audit replay`, on the log of a real server.

use serde_json::{Value, json};

use crate::support::{Shop, run};

const PRIVACY: &str = "knowledge/rules/privacy.md";

fn served(shop: &Shop, flags: &[&str], statements: &[&str]) {
    let mut client = shop.serve(flags);
    statements.iter().for_each(|sql| drop(client.run_sql(sql)));
}

fn replay(shop: &Shop, flags: &[&str]) -> Value {
    let run = run(shop.wren(&[&["audit", "replay", "--json"], flags].concat()));
    let report: Value = run.stdout.parse().unwrap_or_else(|_| panic!("{run:?}"));
    assert_eq!(run.code, i32::from(report["changed"] != json!([])));
    report
}

#[test]
fn an_unchanged_project_changes_no_verdict() {
    let shop = Shop::new();
    let fails_in_the_database = "SELECT CAST(name AS INTEGER) FROM customers";
    served(
        &shop,
        &[],
        &["SELECT 1", "FROM orders", "FROM customers", "SELEC", fails_in_the_database, " "],
    );
    let records = shop.records().len();
    let expected =
        json!({"requests": 5, "statements": 5, "changed": [], "skipped": {"no_statement": 1}});
    assert_eq!(replay(&shop, &[]), expected);
    assert_eq!(shop.records().len(), records);
}

#[test]
fn changes_are_listed_once_and_become_a_suite() {
    let shop = Shop::new();
    let region = "SELECT region\n  FROM customers -- \t'a': \"b\" \u{1b}\r\n";
    served(&shop, &[], &["SELECT phone FROM customers", region, "SELECT 1", region]);
    shop.replace(PRIVACY, "customers.phone", "customers.region");

    let listed = run(shop.wren(&["audit", "replay", "--write-suite", "tests/seen.yml"]));
    assert_eq!(listed.code, 1, "{listed:?}");
    insta::assert_snapshot!(listed.stdout);
    let suite =
        wren::suite::Suite::parse("seen.yml".as_ref(), &shop.read("tests/seen.yml")).unwrap();
    assert_eq!(suite.cases[1].sql, region);

    let test = || run(shop.wren(&["policy", "test", "tests/seen.yml"])).stdout;
    assert!(test().contains("0 passed, 2 failed"));
    shop.replace(PRIVACY, "customers.region", "customers.phone");
    assert!(test().contains("2 passed, 0 failed"));
    let again = run(shop.wren(&["audit", "replay", "--all", "--write-suite", "tests/seen.yml"]));
    assert!(again.code == 2 && test().contains("2 passed"), "{again:?}");
}

#[test]
fn a_request_is_judged_under_the_preset_that_served_it() {
    let shop = Shop::new();
    let forbid = r#"permit (principal, action, resource) unless { resource.name == "products" };"#;
    shop.write("partner.cedar", forbid);
    shop.append("service.yml", "policy_presets: {partner: {policy: partner.cedar}, staff: {}}\n");
    served(&shop, &["--policy-preset", "partner"], &["SELECT id FROM products"]);
    assert_eq!(replay(&shop, &[])["changed"], json!([]));
    let report = replay(&shop, &["--policy-preset", "staff"]);
    assert_eq!(report["changed"][0]["after"]["ruling"], "allowed");
}

#[test]
fn erased_and_filtered_requests_are_left_out() {
    let shop = Shop::new();
    served(&shop, &[], &["SELECT 'forget me'", "FROM customers", "SELECT 2"]);
    let erase = ["audit", "erase", "--text", "forget", "--reason", "asked", "--yes"];
    assert_eq!(run(shop.wren(&erase)).code, 0);
    assert_eq!(replay(&shop, &[])["skipped"], json!({"erased": 1}));
    assert_eq!(replay(&shop, &["--decision", "denied"])["requests"], 1);
}

#[test]
fn a_fix_that_would_now_be_applied_is_a_change() {
    let (shop, rules) = (Shop::new(), "knowledge/rules/sales.md");
    let anchor = "    covers: {reaching: orders, via: many_to_one}\n";
    shop.replace(rules, anchor, "    when: aggregated\n    on_violation: apply\n");
    served(&shop, &[], &["SELECT id FROM orders"]);
    shop.replace(rules, "    when: aggregated\n", anchor);
    assert_eq!(replay(&shop, &[])["changed"][0]["after"]["rules"], json!(["exclude-test-orders"]));
}
