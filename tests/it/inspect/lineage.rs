use std::process::Command;

use serde_json::Value;

use super::{HOSTILE, add_buyer_region, add_saved_query};
use crate::support::{Shop, run};

fn lineage(shop: &Shop, args: &[&str]) -> String {
    let run = run(shop.wren(&[&["lineage"], args].concat()));
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

fn busy_shop() -> Shop {
    let shop = Shop::new();
    add_buyer_region(&shop);
    add_saved_query(&shop, "mails", HOSTILE, "SELECT email FROM customer_directory");
    add_saved_query(&shop, "count", "How many products?", "SELECT count(*) FROM products");
    shop.write("apps/board/app.js", "e.cubeQuery({cube: 'sales_summary'}); e.query(text)");
    shop
}

#[test]
fn a_tree_goes_from_the_table_to_the_last_user() {
    let shop = busy_shop();
    let names = ["Customers.Email", "completed_sales.amount", "orders.buyer_region"];
    insta::assert_snapshot!(names.map(|name| lineage(&shop, &[name])).join("\n"));
}

#[test]
fn a_name_may_be_an_object_a_bare_column_or_a_table_column() {
    let shop = busy_shop();
    let focus = |name| {
        let graph: Value = lineage(&shop, &[name, "--json"]).parse().unwrap();
        let nodes = graph["focus"].as_array().unwrap().iter();
        let name = |id: &Value| graph["nodes"][id.as_u64().unwrap() as usize]["name"].to_string();
        nodes.map(name).collect::<Vec<_>>().join(" ").replace('"', "")
    };
    assert_eq!(focus("fx_rates"), "fx_rates.currency fx_rates.rate_date fx_rates.rate_to_usd");
    assert_eq!(focus("is_test"), "orders.is_test web_orders.is_test");
    assert_eq!(focus("main.orders.amount"), "shop.main.orders.amount");
    assert!(lineage(&shop, &["products"]).contains("saved query How many products?"));
    let run = run(shop.wren(&["lineage", "orders.amont"]));
    assert!(run.code == 2 && run.stderr.contains("did you mean `orders.amount`?"), "{run:?}");
}

#[test]
fn names_stay_text_in_dot_and_mermaid() {
    let shop = busy_shop();
    lineage(&shop, &["customer_directory.email", "-o", "graph.mmd"]);
    let dot = lineage(&shop, &["customer_directory.email", "--format", "dot"]);
    insta::assert_snapshot!(dot + &shop.read("graph.mmd"));
}

#[test]
#[ignore = "needs Chromium and Playwright; `.ci/audit` runs it"]
fn the_page_works_in_a_browser() {
    let shop = busy_shop();
    lineage(&shop, &["-o", "graph.html"]);
    let mut browse = Command::new(std::env::var_os("AUDIT_PYTHON").unwrap());
    browse.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/inspect/browse_lineage.py"));
    browse.arg(shop.path("graph.html"));
    let run = run(browse);
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
}
