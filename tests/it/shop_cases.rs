//! The shop's model-labelled cases, through the real binary. `wren policy test` judges them, and a
//! server's rows are compared with those that DuckDB gives for the caller's own text.

use serde_json::Value;
use wren::engine::Numbers;
use wren::engine::duckdb::Unrestricted;
use wren::project::{ColumnKind, ModelSource, Project};
use wren::suite::{Case, Expect, Suite};

use crate::support::{Client, Shop, run};

macro_rules! suites {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            run_suite(stringify!($name));
        }
    )*};
}

suites!(analyst_sql, currency, denied_columns, fan_out, sale_statuses, statements, test_orders);

fn run_suite(name: &str) {
    let shop = Shop::new();
    let path = format!("tests/{name}.yml");
    let verdicts = run(shop.wren(&["policy", "test", &path]));
    assert_eq!(verdicts.code, 0, "{}{}", verdicts.stdout, verdicts.stderr);

    let suite = Suite::parse(path.as_ref(), &shop.read(&path)).unwrap();
    let (mut client, mut plain) = (shop.serve(&[]), ungoverned(&shop));
    let faults = suite.cases.iter().filter_map(|case| {
        let fault = judge(case, &mut client, &mut plain).err()?;
        Some(format!("{}: {fault}", case.name))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn judge(case: &Case, client: &mut Client, plain: &mut Unrestricted) -> Result<(), String> {
    let mut reply = client.run_sql(&case.sql);
    reply["receipt"].take();
    let require = |holds: bool, what: &str| holds.then_some(()).ok_or(format!("{what}: {reply}"));
    let is_allowed = case.expect == Expect::Allow;
    require((reply["status"] == "completed") == is_allowed, "the server disagrees")?;
    if let Some(repair) = reply["suggested_sql"].as_str() {
        require(client.run_sql(repair)["status"] == "completed", "the repair fails")?;
    }
    if is_allowed {
        let (columns, rows) = plain.query(&case.sql, Numbers::Portable).unwrap();
        let expected = cells(&serde_json::json!(columns), &rows.json.parse().unwrap());
        require(cells(&reply["columns"], &reply["rows"]) == expected, "wrong rows")?;
    }
    Ok(())
}

/// Each row's values in column order, with the rows sorted.
fn cells(columns: &Value, rows: &Value) -> Vec<Vec<String>> {
    let columns = columns.as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    let row = |row: &Value| columns.clone().map(|name| row[name].to_string()).collect();
    let mut rows: Vec<_> = rows.as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

/// DuckDB with a plain view for each model and view of the project.
fn ungoverned(shop: &Shop) -> Unrestricted {
    let project = Project::load(&shop.path("")).unwrap();
    let database = shop.path("../data/shop.duckdb");
    let mut script = format!(
        "ATTACH '{}' AS shop (READ_ONLY); ATTACH ':memory:' AS wren; CREATE SCHEMA wren.public;
         USE wren.public;",
        database.display()
    );
    for model in &project.models {
        let columns = model.columns.iter().filter_map(|column| match &column.kind {
            ColumnKind::Plain => Some(column.name.to_string()),
            ColumnKind::Expression(sql) | ColumnKind::Calculated(sql) => {
                Some(format!("{sql} AS {}", column.name))
            }
            ColumnKind::Relationship { .. } => None,
        });
        let columns = columns.collect::<Vec<_>>().join(", ");
        let source = match &model.source {
            ModelSource::Table(table) => format!("shop.main.{}", table.table),
            ModelSource::Sql(sql) => format!("({sql})"),
        };
        script += &format!("CREATE VIEW {} AS SELECT {columns} FROM {source};", model.name);
    }
    for view in &project.views {
        script += &format!("CREATE VIEW {} AS {};", view.name, view.statement);
    }
    let mut plain = Unrestricted::in_memory().unwrap();
    plain.execute(&script).unwrap();
    plain
}
