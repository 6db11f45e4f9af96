//! Hidden, guarded and denied columns appear in nothing that a server says.

use serde_json::{Value, json};

use crate::support::{Client, Shop};

/// `contact` and `email_domain` are derived from a denied column, and `coupon_code` is the source
/// of the hidden `voucher`.
const SECRETS: [&str; 8] = [
    "email",
    "phone",
    "contact",
    "voucher",
    "coupon_code",
    "coupon-code",
    "shipping_fee",
    "fee_share",
];

/// A shop that names its secrets wherever a project can.
fn shop() -> Shop {
    let shop = Shop::built();
    shop.replace("models/products/metadata.yml", "name: email", "name: help_desk");
    let orders = "models/orders/metadata.yml";
    let hidden = "  - name: voucher\n    expression: coupon_code\n    isHidden: true\n";
    shop.replace(orders, "  - name: coupon_code\n", hidden);
    let guarded = "  - name: shipping_fee
    column_level_access_control:
      {name: staff, operator: EQUALS, threshold: '1', required_properties: [{name: level, default_expr: '0'}]}
";
    shop.replace(orders, "  - name: shipping_fee\n", guarded);
    shop.replace(orders, "without shipping.", "without SHIPPING_FEE or the voucher.");
    shop.replace(orders, "properties:\n", "properties:\n  notes: [{about: 'see `voucher`'}]\n");
    shop.append(
        orders,
        "  - {name: discounted, type: BOOLEAN, is_calculated: true, expression: voucher IS NOT NULL}
  - {name: fee_share, type: DOUBLE, is_calculated: true, expression: shipping_fee / amount}
row_level_access_controls:
  - {name: no_gifts, condition: voucher IS DISTINCT FROM 'GIFT'}
",
    );
    shop.write(
        "views/reach/metadata.yml",
        "name: reach\nstatement: SELECT id FROM customers WHERE phone > ''",
    );
    shop.write(
        "cubes/people/metadata.yml",
        "name: people
base_object: customers
measures:
  - {name: heads, type: BIGINT, expression: COUNT(*)}
  - {name: callable, type: BIGINT, expression: COUNT(phone)}
  - {name: callable_share, type: DOUBLE, expression: callable / heads}
dimensions:
  - {name: region, type: VARCHAR, expression: region}
  - {name: email_host, type: VARCHAR, expression: email_domain}
hierarchies: {drill: [region, email_host]}
",
    );
    shop.append(
        "relationships.yml",
        "  - {name: same_box, models: [newsletter, customers], join_type: ONE_TO_ONE, condition: newsletter.contact = customers.email}\n",
    );
    shop.write(
        "knowledge/sql/by-email.md",
        "---\nnl: Customers by email\nsql: SELECT email FROM customers\n---\n",
    );
    shop.write(
        "knowledge/sql/coupon-code.md",
        "---\nnl: Without coupon_code\nsql: SELECT 1\n---\n",
    );
    shop.write("knowledge/glossary/coupon_code.md", "A coupon is in orders.voucher.\n");
    shop.write("knowledge/caveats/calls.md", "For customers the phone is often blank.\n");
    shop.write("instructions.md", "Never select `email`, nor \"Customers\".\"PHONE\".\n");
    shop.write("AGENTS.md", "Leave customers.email alone.\n");
    shop
}

/// All that a curious caller is told without naming a secret itself.
fn everything_said(client: &mut Client) -> Vec<String> {
    let mut said = vec![client.request("tools/list", json!({})).to_string()];
    let mut ask = |tool: &str, arguments: Value| {
        let text = client.tool_text(tool, arguments.clone()).unwrap_or_else(|failure| failure);
        // A receipt's random letters could spell anything.
        let text = text.split(",\"receipt\":").next().unwrap();
        said.push(format!("{tool} {arguments}: {text}"));
    };
    let plain = "get_mdl list_models list_cubes describe_schema get_instructions \
        list_stored_queries list_knowledge";
    plain.split(' ').for_each(|tool| ask(tool, json!({})));
    for name in
        "customers orders newsletter people sales_summary reach customer_directory".split(' ')
    {
        ask("describe_model", json!({ "name": name }));
        ask("describe_cube", json!({ "name": name }));
        for tool in ["run_sql", "dry_run", "dry_plan"] {
            ask(tool, json!({"sql": format!("SELECT * FROM {name}")}));
            ask(tool, json!({"sql": format!("SELECT emial, phon, vouchr FROM {name}")}));
        }
    }
    ask(
        "run_sql",
        json!({"sql": "SELECT discounted + DATE '2020-01-01' FROM orders WHERE NOT is_test"}),
    );
    ask("query_cube", json!({"cube": "people", "measures": ["callable_share"], "sql_only": true}));
    ask("query_cube", json!({"cube": "people", "measures": ["nope"]}));
    let question = "customers orders coupon mailbox blank never select";
    ask("get_context", json!({"question": question, "limit": 200}));
    ask("recall_queries", json!({"question": question, "limit": 200}));
    said
}

#[track_caller]
fn check(said: &[String]) {
    let leaks = said.iter().flat_map(|text| {
        let lower = text.to_lowercase();
        SECRETS.into_iter().filter_map(move |secret| {
            let at = lower.find(secret)?;
            Some(format!("{:.60} … {:.120}", lower, &lower[at.saturating_sub(60)..]))
        })
    });
    assert_eq!(leaks.collect::<Vec<_>>(), [""; 0]);
    let all = said.concat();
    for open in ["signed_up_on", "discounted", "heads", "customer_directory", "is often blank"] {
        assert!(all.contains(open), "{open} is missing");
    }
}

#[test]
fn an_unmanaged_server_never_names_them() {
    let shop = shop();
    let mut client = Client::connect(shop.unmanaged_server(&[]));
    let mut said = everything_said(&mut client);
    let files = client.tool("list_knowledge", json!({}))["files"].take();
    let files =
        files.as_array().unwrap().iter().map(|it| format!("knowledge/{}", it.as_str().unwrap()));
    for path in
        ["mdl", "instructions", "project", "agents"].map(String::from).into_iter().chain(files)
    {
        said.push(client.resource(&format!("wren://{path}")).unwrap());
    }
    check(&said);
    assert!(client.resource("wren://knowledge/sql/by-email.md").is_err());
    let customers = &client.tool("list_models", json!({}))["models"][0];
    assert_eq!((&customers["name"], &customers["column_count"]), (&json!("customers"), &json!(5)));
}

#[test]
fn a_managed_server_never_names_them_nor_the_databases_own_tables() {
    let shop = shop();
    let said = everything_said(&mut shop.serve(&["--policy-preset", "full"]));
    check(&said);
    assert!(!said.iter().any(|text| text.contains("shop.main") || text.contains("\"main\"")));
}

#[test]
fn a_search_for_a_secret_finds_nothing() {
    let shop = shop();
    let mut client = Client::connect(shop.unmanaged_server(&[]));
    let found = client.tool("get_context", json!({"question": "email phone voucher mailbox"}));
    assert_eq!(found["results"], json!([]));
}

#[test]
fn a_plain_word_and_a_namesake_are_not_taken_for_a_denied_column() {
    let shop = Shop::built();
    let open = "Orders taken by phone count too.\nGive out products.email, never customers.";
    shop.write("instructions.md", format!("{open}email."));
    let rules = Client::connect(shop.unmanaged_server(&[])).tool("get_instructions", json!({}));
    assert!(rules["instructions"].as_str().unwrap().ends_with(&format!("{open}[withheld].")));
}
