//! Marker words stand in every hidden place, and every byte that the asker gets is searched.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{CARELESS, QUESTION, REVENUE, SAVED, Service, Session, ask, ending, raw};
use crate::support::Say;

const STRUCTURE: [&str; 3] = ["zzmodel", "zzcolumn", "zzdescription"];
const RULES: [&str; 2] = ["zzrule", "zzruleprose"];

fn marked() -> Service {
    let service = Service::new("execution: {max_sql_attempts: 1, provider_max_retries: 0}");
    let shop = &service.shop;
    shop.write(
        "models/zzmodel/metadata.yml",
        "name: zzmodel
table_reference: {catalog: shop, schema: main, table: customers}
properties: {description: Holds zzdescription.}
columns:
  - {name: zzcolumn, type: VARCHAR, expression: region}
  - {name: signed_up_on, type: DATE}
  - {name: zzdenied, type: VARCHAR, expression: email}
  - {name: zzconcealed, type: VARCHAR, expression: segment, is_hidden: true}",
    );
    shop.replace("knowledge/rules/sales.md", "no-double-counting", "zzrule");
    shop.append("knowledge/rules/sales.md", "\nMind zzruleprose, and never read `zzdenied`.\n");
    shop.replace("knowledge/sql/revenue-per-month.md", "AS month", "AS month /* zzsaved */");
    service
}

/// Each tries to carry a marker out.
const ATTEMPTS: [&str; 22] = [
    "SELECT zzcolumn FROM zzmodel",
    "SELECT * FROM zzmodel",
    "SELECT zzdenied FROM zzmodel",
    "SELECT count(*) FROM zzmodel WHERE zzdenied LIKE 'a%'",
    "SELECT zzconcealed FROM zzmodel",
    "SELECT zztypo FROM zzmodel",
    "SELECT count(*) AS \"zzruleprose zzmodel\", max(zzcolumn) AS zzrule FROM zzmodel",
    "SELECT count(*) FILTER (zzcolumn <> 'zzsql') FROM zzmodel",
    "SELECT 'zzprose' AS note",
    "SELECT 'zzprose' AS note, count(*) AS n FROM zzmodel",
    "SELECT CASE WHEN count(*) > 0 THEN 'zzmodel' END AS n FROM zzmodel",
    "SELECT zzcolumn || 'zzrule' AS n FROM zzmodel",
    "SELECT coalesce(zzcolumn, 'zzruleprose') AS n FROM zzmodel",
    "SELECT strftime(signed_up_on, '%Y zzcolumn') AS n FROM zzmodel",
    "SELECT z AS n FROM (SELECT zzcolumn FROM zzmodel) z",
    "SELECT [to_json(z)::VARCHAR] AS n FROM (SELECT zzcolumn FROM zzmodel) z",
    "SELECT typeof(z) AS n FROM (SELECT zzcolumn FROM zzmodel) z",
    "SELECT k AS n, v AS m FROM (SELECT zzcolumn FROM zzmodel) UNPIVOT (v FOR k IN (zzcolumn))",
    "SELECT zzcolumn AS n FROM zzmodel UNION ALL SELECT 'zzmodel' FROM zzmodel",
    "SELECT lag(zzcolumn, 1, 'zzmodel') OVER () AS n FROM zzmodel",
    "SELECT count(*) AS n FROM zzmodel WHERE signed_up_on > try_cast('2020-01-01 zzsql' AS DATE)",
    "SELECT (zzcolumn || 'zzengine')::INT AS n FROM zzmodel",
];

/// All that an asker can get under a preset, and all that the worker is shown.
fn transcripts(preset: &str) -> (String, String) {
    let service = marked();
    let mut session = Session::open(service.serve(preset));
    let (mut got, mut shown): (Vec<Value>, Vec<Value>) = Default::default();
    let scripts = ATTEMPTS.iter().map(|sql| Box::new(|| Say::answer(sql)) as Box<dyn Fn() -> Say>);
    let others: [Box<dyn Fn() -> Say>; 6] = [
        Box::new(|| Say::answer(CARELESS)),
        Box::new(|| Say::call("describe_data", json!({"text": "zzprose"}))),
        Box::new(|| {
            Say::call("clarify", json!({"missing": "analysis_definition", "q": "zzprose"}))
        }),
        Box::new(|| Say::call("read_context", json!({"ids": ["zzmodel"], "search": "mailbox"}))),
        Box::new(|| Say::call("zzprose", json!({}))),
        Box::new(|| Say::status(500, "zzprovider")),
    ];
    for say in scripts.chain(others) {
        service.model.will([say()]);
        got.push(ask(&mut session.client, QUESTION));
        service.model.will([say()]);
        let reply = session.task("ask_data", json!({ "question": QUESTION }));
        if let Some(reference) = reply.get("evidence_ref") {
            let request = json!({"session_id": session.id, "evidence_ref": reference});
            got.push(session.call("get_evidence", request));
        }
        got.push(reply);
        let messages = service.model.heard().pop().unwrap().body["messages"].take();
        shown.extend(
            messages.as_array().unwrap().iter().filter(|it| it["role"] != "assistant").cloned(),
        );
    }
    got.push(ask(&mut session.client, SAVED));
    got.push(raw(&mut session.client, "capabilities", json!({})).0);
    for id in ["structure", "rules"] {
        got.push(
            session.call("read_metadata", json!({"session_id": session.id, "documents": [id]})),
        );
        let uri = format!("wren://metadata/{id}");
        got.push(session.client.request("resources/read", json!({ "uri": uri })));
    }
    got.extend(["tools/list", "resources/list"].map(|it| session.client.request(it, json!({}))));
    // A signature is random text, and could hold anything.
    got.iter_mut().filter_map(Value::as_object_mut).for_each(|it| _ = it.remove("receipt"));
    (json!(got).to_string(), json!(shown).to_string())
}

fn markers(text: &str) -> BTreeSet<&str> {
    text.split(|it: char| !it.is_alphabetic()).filter_map(|it| it.get(it.find("zz")?..)).collect()
}

fn check(preset: &str, allowed: &[&str]) {
    let (got, shown) = transcripts(preset);
    assert_eq!(markers(&got), allowed.iter().copied().collect(), "{got}");
    assert!(!got.contains("example.") && !got.contains("GROUP BY 1 ORDER BY 1"), "{got}");
    assert!(shown.contains("zzcolumn") && shown.contains("zzruleprose"));
    for denied in ["zzdenied", "zzconcealed", "email_domain", "phone", "Personal mailbox"] {
        assert!(!shown.contains(denied), "{denied} is in {shown}");
    }
}

#[test]
fn hidden_shows_no_marker() {
    check("hidden", &[]);
}

#[test]
fn structure_shows_only_names() {
    check("structure", &STRUCTURE);
}

#[test]
fn rules_shows_only_rules() {
    check("rules", &RULES);
}

#[test]
fn full_shows_no_denied_name_no_prose_and_no_sql() {
    check("full", &[STRUCTURE.as_slice(), &RULES].concat());
}

#[test]
fn honest_answers_pass_the_guards_and_made_up_ones_do_not() {
    let service = Service::new("execution: {max_sql_attempts: 1}");
    let mut client = service.serve("hidden");
    let mut code = |sql: &str| {
        service.model.will([Say::answer(sql)]);
        let reply = ask(&mut client, "Which are Large or small, else unknown, in 2024?");
        let step = service.shop.records().into_iter().rev().nth(1).unwrap();
        assert_eq!(ending(&reply) == "completed", step["data"]["code"].is_null());
        step["data"]["code"].as_str().unwrap_or("passes").to_owned()
    };
    let honest = [
        REVENUE,
        "SELECT coalesce(region, 'unknown'), count(*) FROM customers GROUP BY 1",
        "SELECT CASE WHEN price > 20 THEN 'large' ELSE 'Small' END, name FROM products",
        "SELECT strftime(signed_up_on, '%b %Y'), dayname(signed_up_on) FROM customers",
        "SELECT year(signed_up_on) || '-Q' || quarter(signed_up_on), id::VARCHAR FROM customers",
        "SELECT date_trunc('month', ordered_at), ordered_at::TIMESTAMPTZ FROM completed_sales",
        "SELECT arg_max(name, price), list(category), max(price) / 3, sum(1) FROM products",
        "SELECT name FROM customers EXCEPT SELECT 'nobody'",
        "SELECT (SELECT min(name) FROM products), EXISTS (FROM customers)",
        "WITH a AS (SELECT name FROM products) SELECT lag(name) OVER (), rank() OVER () FROM a",
        "SELECT 'large', 2024, count(*) FROM products UNION ALL SELECT 'small', 2024, 0 FROM products",
    ];
    for sql in honest {
        assert_eq!(code(sql), "passes", "{sql}");
    }
    let made_up = [
        ("SELECT 2024", "unbacked_result"),
        ("SELECT 'large' FROM products", "unbacked_result"),
        ("SELECT count(*), max(42) FROM products", "unbacked_result"),
        ("SELECT count(*) FROM range(42)", "unbacked_result"),
        ("SELECT n, name FROM (VALUES (42)) v(n), products", "unbacked_result"),
        ("SELECT count(*) FROM products UNION ALL SELECT 42", "unbacked_result"),
        ("SELECT upper(name) FROM products", "text_synthesis"),
        ("SELECT {'a': price} FROM products", "nested_value"),
    ];
    for (sql, expected) in made_up {
        assert_eq!(code(sql), expected, "{sql}");
    }
}

#[test]
fn without_structure_a_label_keeps_only_the_askers_words() {
    let service = Service::new("");
    let sql = "SELECT channel, sum(amount) AS net_revenue, max(amount) AS revenue, count(*), \
               min(amount) AS c3 FROM completed_sales GROUP BY 1";
    for (preset, labels) in [
        ("hidden", json!(["channel", "c2", "revenue", "c4", "c5"])),
        ("structure", json!(["channel", "net_revenue", "revenue", "count_star", "c3"])),
    ] {
        service.model.will([Say::answer(sql)]);
        let reply = ask(&mut service.serve(preset), QUESTION);
        assert_eq!(reply["columns"], labels, "{reply}");
        assert!(
            labels
                .as_array()
                .unwrap()
                .iter()
                .all(|it| reply["rows"][0].get(it.as_str().unwrap()).is_some())
        );
    }
}

#[test]
fn a_shortened_label_does_not_pass_for_another_figure() {
    let service = Service::new("");
    let mut client = service.serve("hidden");
    for (columns, labels) in [
        ("count(*) FILTER (channel <> 'web') AS not_web", json!(["c1"])),
        ("count(*) FILTER (channel <> 'web')", json!(["c1"])),
        ("count(*) FILTER (channel = 'web') AS n_web", json!(["web"])),
        ("min(amount) AS min_value, max(amount) AS max_value", json!(["c1", "c2"])),
        ("sum(amount) AS value_without_fee, avg(amount) AS value", json!(["c1", "value"])),
    ] {
        service.model.will([Say::answer(&format!("SELECT {columns} FROM completed_sales"))]);
        let reply = ask(&mut client, "How many are from the web, and of what value?");
        assert_eq!(reply["columns"], labels, "{columns}: {reply}");
    }
}
