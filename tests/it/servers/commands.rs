//! The binary, on each server.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Client, Server, Shop, run, wren};

const SQL: &str = "SELECT name, price FROM products WHERE id IN (3, 6) ORDER BY id";

#[test]
fn both_servers_and_the_query_command_answer() {
    for server in Server::both() {
        let shop = server.shop();
        let rows = json!([{"name": "Rambler's Pack", "price": 79.9}, {"name": "Café Lantern", "price": 45}]);
        let mut managed = shop.serve(&[]);
        assert_eq!(managed.run_sql(SQL)["rows"], rows);
        assert_eq!(managed.call("dry_run", json!({"sql": SQL}))["status"], "completed");
        let failed = managed.run_sql("SELECT CAST(name AS integer) FROM products");
        assert!(
            failed["code"] == "conversion" && !failed.to_string().contains("Kettle"),
            "{failed}"
        );

        assert_eq!(run(shop.wren(&["context", "build"])).code, 0);
        let mut unmanaged = Client::connect(shop.wren(&["serve", "mcp"]));
        let reply =
            unmanaged.request("tools/call", json!({"name": "run_sql", "arguments": {"sql": SQL}}));
        assert!(reply.to_string().contains("Café Lantern"), "{reply}");

        let csv = run(shop.wren(&["query", "--sql", SQL, "-o", "csv"]));
        assert_eq!(csv.stdout, "name,price\nRambler's Pack,79.90\nCafé Lantern,45.00\n", "{csv:?}");
    }
}

#[test]
fn the_shops_assumptions_hold_and_drift_is_found() {
    for server in Server::both() {
        let shop = server.shop();
        let on_duckdb = run(Shop::new().wren(&["check", "--data"]));
        let checked = run(shop.wren(&["check", "--data"]));
        assert_eq!((checked.code, &checked.stdout), (0, &on_duckdb.stdout), "{checked:?}");

        shop.replace("models/invoices/metadata.yml", "table: invoices", "table: bills");
        shop.replace("models/products/metadata.yml", "primary_key: id", "primary_key: category");
        let checked = run(shop.wren(&["check", "--data"]));
        let told = checked.stdout + &checked.stderr;
        assert_eq!(checked.code, 1);
        assert!(
            told.contains("bills`, which is not there") && told.contains("products.category"),
            "{told}"
        );
    }
}

/// Runs `wren init` on a schema, then the new project's own checks, and gives its folder's reader.
fn init(server: &Server, schema: &str) -> impl Fn(&str) -> Option<Value> + use<> {
    let folder = tempfile::tempdir().unwrap();
    let (home, project) = (folder.path().join("home"), folder.path().join("project"));
    let mut connection = server.connection();
    connection["schema"] = schema.into();
    fs::create_dir(&home).unwrap();
    fs::write(home.join("profiles.yml"), json!({"profiles": {"db": connection}}).to_string())
        .unwrap();
    fs::create_dir(&project).unwrap();
    for arguments in [&["init", "--profile", "db"][..], &["check", "--data"], &["policy", "test"]] {
        let mut command = wren(&home, arguments);
        command.current_dir(&project);
        let outcome = run(command);
        assert_eq!(outcome.code, 0, "{arguments:?}: {outcome:?}");
    }
    move |path| {
        let text = fs::read_to_string(folder.path().join("project").join(path)).ok()?;
        Some(serde_saphyr::from_str(&text).unwrap())
    }
}

#[test]
fn init_describes_the_shop() {
    for server in Server::both() {
        let file = init(&server, "main");
        assert_eq!(file("wren_project.yml").unwrap()["data_source"], server.name);
        let orders = file("models/orders/metadata.yml").unwrap();
        assert_eq!(
            orders["table_reference"],
            json!({"catalog": "shop", "schema": "main", "table": "orders"})
        );
        assert_eq!(orders["primary_key"], json!(["id"]));
        assert!(orders["columns"][5]["type"].as_str().unwrap().ends_with("(12,2)"), "{orders}");
        let relationships = file("relationships.yml").unwrap().to_string();
        assert!(relationships.contains("orders.customer_id = customers.id"), "{relationships}");
    }
}

#[test]
fn init_reads_what_postgres_declares() {
    let Some(server) = Server::postgres() else { return };
    let schema = server.schema();
    let tables = r#"
        CREATE DOMAIN price AS numeric(8, 2);
        CREATE TABLE "Site" (zone int, "Code" text, cost price, PRIMARY KEY ("Code", zone));
        COMMENT ON TABLE "Site" IS 'Where we are';
        COMMENT ON COLUMN "Site".cost IS 'A month''s';
        CREATE TABLE visits (at date NOT NULL, z int, c text, FOREIGN KEY (c, z) REFERENCES "Site")
            PARTITION BY RANGE (at);
        CREATE TABLE visits_rest PARTITION OF visits DEFAULT;
        CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM visits;
        CREATE TABLE twins ("N" int, n int PRIMARY KEY);
        CREATE TABLE people (id serial, email text,
            words tsvector GENERATED ALWAYS AS (to_tsvector('simple', email)) STORED);
        INSERT INTO "Site" VALUES (1, 'a', 2);
        INSERT INTO visits VALUES ('2024-01-01', 1, 'a')"#;
    server.sql(&format!("SET search_path = {}; {tables}", schema.name)).unwrap();
    let file = init(&server, &schema.name);
    let site = file("models/Site/metadata.yml").or(file("models/site/metadata.yml")).unwrap();
    assert_eq!(site["primary_key"], json!(["Code", "zone"]));
    assert_eq!(site["properties"]["description"], "Where we are");
    let cost =
        json!({"name": "cost", "type": "numeric(8,2)", "properties": {"description": "A month's"}});
    assert_eq!(site["columns"][2], cost);
    let condition = file("relationships.yml").unwrap()["relationships"][0]["condition"].to_string();
    assert!(
        condition.contains("visits.c = ") && condition.contains(" AND visits.z = "),
        "{condition}"
    );
    assert_eq!(file("models/twins/metadata.yml").unwrap()["primary_key"], json!(["n"]));
    let suite = file("tests/starter.yml").unwrap().to_string();
    assert!(suite.contains("people.words is denied") && !suite.contains("people.id"), "{suite}");
    assert!(file("models/totals/metadata.yml").is_none(), "it counts as a view");
    assert!(file("models/visits_rest/metadata.yml").is_none());
}
