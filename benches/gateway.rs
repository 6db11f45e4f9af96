//! What the gateway adds to a query, on the sample shop.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;

use criterion::Criterion;
use serde_json::Map;
use wren::engine::duckdb::create_database;
use wren::gateway::{Call, Checker, Gateway, Settings, Status, Trace};
use wren::policy::Question;
use wren::project::Project;

const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop");

const STATEMENTS: [(&str, &str); 3] = [
    ("point", "SELECT name, region FROM customers WHERE id = 7"),
    (
        "four-way join",
        "SELECT c.region, p.category, i.quantity
         FROM order_items i JOIN orders o ON o.id = i.order_id
         JOIN customers c ON c.id = o.customer_id JOIN products p ON p.id = i.product_id
         WHERE NOT o.is_test AND o.status IN ('paid', 'shipped')",
    ),
    (
        "1,000 rows",
        "SELECT a.id, b.name, c.signed_up_on FROM customers a, customers b, customers c",
    ),
];

fn main() -> Result<(), Box<dyn Error>> {
    // Under `target`, since the temporary folder may be in memory, where a sync costs nothing.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let settings = shop_in(folder.path())?;
    let mut criterion = Criterion::default().configure_from_args();
    wren::sql::with_stack(|| checks(&mut criterion, &settings))?;
    let gateway = Gateway::start(settings, &folder.path().join("home"), "bench")?;
    wren::sql::with_stack(|| requests(&mut criterion, &gateway));
    criterion.final_summary();
    Ok(())
}

fn checks(criterion: &mut Criterion, settings: &Settings) -> Result<(), Box<dyn Error>> {
    criterion.bench_function("load/project", |b| b.iter(|| Project::load(&settings.project)));
    criterion.bench_function("load/checker", |b| b.iter(|| Checker::load(settings)));

    let checker = Checker::load(settings)?;
    let access = checker.policies().access("direct");
    let question = || Question::invoke_tool(black_box("run_sql"));
    criterion.bench_function("cedar/cached", |b| b.iter(|| access.decide(question())));
    criterion.bench_function("cedar/first time", |b| {
        b.iter(|| checker.policies().access("direct").decide(question()));
    });

    let caller = checker.caller("direct");
    for (name, sql) in STATEMENTS {
        criterion.bench_function(&format!("steps 1 to 4/{name}"), |b| {
            b.iter(|| {
                let trace = &mut Trace::default();
                let admitted = checker.admit(&caller, "run_sql", trace);
                assert!(admitted.and_then(|admitted| admitted.check(sql, trace)).is_ok());
            });
        });
    }
    Ok(())
}

fn requests(criterion: &mut Criterion, gateway: &Gateway) {
    for tool in ["dry_plan", "run_sql"] {
        for (name, sql) in STATEMENTS {
            let arguments = Map::from_iter([("sql".into(), sql.into())]);
            criterion.bench_function(&format!("{tool}/{name}"), |b| {
                b.iter(|| {
                    let reply = wren::mcp::call(gateway, &Call::new(tool, arguments.clone()));
                    assert_eq!(reply.status(), Status::Completed);
                });
            });
        }
    }
}

/// The example project, with its database and audit log in `folder`.
fn shop_in(folder: &Path) -> Result<Settings, Box<dyn Error>> {
    let shop = Path::new(SHOP);
    create_database(&folder.join("shop.duckdb"), &std::fs::read_to_string(shop.join("seed.sql"))?)?;
    std::fs::copy(shop.join("project/policy.cedar"), folder.join("policy.cedar"))?;
    let service = serde_json::json!({
        "config_version": 2, "caller": "bench", "project_id": "shop", "policy": "policy.cedar",
        "connection": {"datasource": "duckdb", "format": "duckdb", "url": folder},
        "default_preset": "full", "audit_dir": folder.join("audit"),
    });
    let service_config = folder.join("service.yml");
    std::fs::write(&service_config, service.to_string())?;
    Ok(Settings { project: shop.join("project"), service_config, ..Settings::default() })
}
