//! The shop's model-labelled cases, through the real binary and on each engine. The rows are
//! compared with those that the engine gives for the caller's own text.
//!
//! The cases are written for DuckDB. One is set aside on a server only if that server refuses it.

use serde_json::Value;
use wren::engine::Numbers;
use wren::engine::duckdb::Unrestricted;
use wren::project::{ColumnKind, ModelSource, Name, Project};
use wren::suite::{Case, Expect, Suite};

use crate::dialects::Direct;
use crate::support::{Client, Server, Shop, run};

macro_rules! suites {
    ($($name:ident),*) => {
        const SUITES: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() {
                on_duckdb(stringify!($name));
            }
        )*
    };
}

suites!(analyst_sql, currency, denied_columns, fan_out, sale_statuses, statements, test_orders);

#[test]
fn postgres_gives_the_labelled_verdicts_and_its_own_rows() {
    Server::postgres().inspect(on_server);
}

#[test]
fn trino_gives_the_labelled_verdicts_and_its_own_rows() {
    Server::trino().inspect(on_server);
}

/// An engine with a plain view for each model and view of the project.
enum Plain {
    DuckDb(Unrestricted),
    Server(Direct),
}

fn on_duckdb(name: &str) {
    let shop = Shop::new();
    let verdicts = run(shop.wren(&["policy", "test", &format!("tests/{name}.yml")]));
    assert_eq!(verdicts.code, 0, "{}{}", verdicts.stdout, verdicts.stderr);

    let mut database = Unrestricted::in_memory().unwrap();
    let attach = format!(
        "ATTACH '{}' AS shop (READ_ONLY); ATTACH ':memory:' AS wren; CREATE SCHEMA wren.public;
         USE wren.public;",
        shop.path("../data/shop.duckdb").display()
    );
    database.execute(&(attach + &plain_views(&shop, "public").join(";"))).unwrap();
    judge_all(&shop, &[name], Plain::DuckDb(database));
}

fn on_server(server: &Server) {
    let (shop, schema) = (server.shop(), server.schema());
    for view in plain_views(&shop, &schema.name) {
        server.sql(&view).unwrap();
    }
    let (judged, all) = judge_all(&shop, SUITES, Plain::Server(Direct::new(server, &schema.name)));
    println!("{}: {judged} of {all} cases", server.name);
    assert!(judged * 4 > all * 3, "only {judged} of {all} cases are in the dialect");
}

/// How many cases are in the engine's dialect, and how many there are.
fn judge_all(shop: &Shop, suites: &[&str], mut plain: Plain) -> (usize, usize) {
    let (mut client, mut faults, mut judged, mut all) = (shop.serve(&[]), Vec::new(), 0, 0);
    for path in suites.iter().map(|name| format!("tests/{name}.yml")) {
        for case in Suite::parse(path.as_ref(), &shop.read(&path)).unwrap().cases {
            all += 1;
            match judge(&case, &mut client, &mut plain) {
                Ok(true) => judged += 1,
                Ok(false) => println!("not in the dialect: {}", case.name),
                Err(fault) => faults.push(format!("{}: {fault}", case.name)),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    (judged, all)
}

/// Whether the case is in the engine's dialect.
fn judge(case: &Case, client: &mut Client, plain: &mut Plain) -> Result<bool, String> {
    let mut reply = client.run_sql(&case.sql);
    reply["receipt"].take();
    let require = |holds: bool, what: &str| holds.then_some(()).ok_or(format!("{what}: {reply}"));
    let (status, is_allowed) = (reply["status"].as_str().unwrap(), case.expect == Expect::Allow);
    let is_labelled = match case.expect {
        Expect::Allow => status == "completed",
        Expect::Reject => status == "rejected",
        Expect::Deny => status == "denied",
        Expect::Refuse => ["rejected", "denied"].contains(&status),
    };
    require(is_allowed || ["rejected", "denied"].contains(&status), "it ran")?;
    // What is denied may be no query at all, so the engine is asked only if there is a doubt.
    let is_denied = is_labelled && status == "denied";
    if !is_denied && !plain.accepts(&case.sql) {
        return Ok(false);
    }
    // Trino finds a correlation that it cannot run only when it plans for rows.
    if status == "failed" && plain.cells(&case.sql, 1).is_err_and(|it| it.contains("NOT_SUPPORTED"))
    {
        return Ok(false);
    }
    require(is_labelled, "the verdict is not the label's")?;
    let broken = reply["rules"].as_array().into_iter().flatten();
    let broken: Vec<_> = broken.filter_map(|rule| rule.as_str()?.split(':').next()).collect();
    require(case.rules.iter().all(|rule| broken.contains(&rule.as_str())), "wrong rules")?;

    if let Some(repair) = reply["suggested_sql"].as_str() {
        require(client.run_sql(repair)["status"] == "completed", "the repair fails")?;
        require(plain.accepts(repair) || !plain.accepts(&case.sql), "the repair is foreign")?;
    }
    if is_allowed {
        let expected = plain.cells(&case.sql, reply["columns"].as_array().unwrap().len())?;
        require(cells(&reply["columns"], &reply["rows"]) == expected, "wrong rows")?;
    }
    Ok(true)
}

impl Plain {
    fn accepts(&self, sql: &str) -> bool {
        match self {
            Self::DuckDb(_) => true,
            Self::Server(server) => server.accepts(&bare(sql)),
        }
    }

    fn cells(&mut self, sql: &str, width: usize) -> Result<Vec<Vec<String>>, String> {
        Ok(match self {
            Self::DuckDb(database) => {
                let (columns, rows) = database.query(sql, Numbers::Portable).unwrap();
                cells(&serde_json::json!(columns), &rows.json.parse().unwrap())
            }
            Self::Server(server) => {
                let rows = server.rows(&bare(sql), width, Numbers::Portable)?;
                let row =
                    |row: &Value| row.as_array().unwrap().iter().map(Value::to_string).collect();
                let mut rows: Vec<_> = rows.iter().map(row).collect();
                rows.sort();
                rows
            }
        })
    }
}

/// The drivers take only what the printer writes: no comment at the start, and no final semicolon.
fn bare(sql: &str) -> String {
    let lines: Vec<_> = sql.lines().skip_while(|line| line.starts_with("--")).collect();
    lines.join("\n").trim_end_matches(';').to_owned()
}

/// Each row's values in column order, with the rows sorted.
fn cells(columns: &Value, rows: &Value) -> Vec<Vec<String>> {
    let columns = columns.as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    let row = |row: &Value| columns.clone().map(|name| row[name].to_string()).collect();
    let mut rows: Vec<_> = rows.as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

/// The statements that make the views. Each brings those that it reads as CTEs, so it needs no
/// default schema.
fn plain_views(shop: &Shop, schema: &str) -> Vec<String> {
    let project = Project::load(&shop.path("")).unwrap();
    let models = project.models.iter().map(|model| {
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
            ModelSource::Sql(sql) => format!("({sql}) AS source"),
        };
        (&model.name, format!("SELECT {columns} FROM {source}"))
    });
    let views = project.views.iter().map(|view| (&view.name, view.statement.to_string()));
    let mut earlier: Vec<&Name> = Vec::new();
    let create = |(name, query): (_, String)| {
        let is_read = |it: &&&Name| query.contains(&format!(" {it}"));
        let cte = |it: &&Name| format!("{it} AS (SELECT * FROM {schema}.{it})");
        let ctes: Vec<_> = earlier.iter().filter(is_read).map(cte).collect();
        let with = if ctes.is_empty() { "" } else { "WITH" };
        earlier.push(name);
        format!("CREATE VIEW {schema}.{name} AS {with} {} {query}", ctes.join(", "))
    };
    models.chain(views).map(create).collect()
}
