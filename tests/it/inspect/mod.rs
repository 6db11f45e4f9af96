//! `wren check`, `wren explain` and `wren lineage`, through the real binary.

mod check;
mod data;
mod explain;
mod lineage;

use crate::support::Shop;

/// Text that is markup in a page, a terminal, Graphviz or Mermaid.
const HOSTILE: &str = "\"]</text><img src=x onerror=alert(1)>\\ &amp; \u{1b}[2J";

fn add_view(shop: &Shop, name: &str, statement: &str) {
    let view = serde_json::json!({"name": name, "statement": statement});
    shop.write(format!("views/{name}/metadata.yml"), view.to_string());
}

fn add_saved_query(shop: &Shop, file: &str, question: &str, sql: &str) {
    let saved = serde_json::json!({"nl": question, "sql": sql});
    shop.write(format!("knowledge/sql/{file}.md"), format!("---\n{saved}\n---\n"));
}

/// A calculated column of `orders` that follows a relationship.
fn add_buyer_region(shop: &Shop) {
    shop.append(
        "models/orders/metadata.yml",
        "  - {name: buyer, type: customers, relationship: order_buyer}\n  \
         - {name: buyer_region, type: VARCHAR, is_calculated: true, expression: buyer.region}\n",
    );
}
