//! What checking a statement costs beside sqlparser's parse of it, on the sample shop.

use std::error::Error;
use std::path::Path;

use criterion::{BenchmarkId, Criterion};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::parser::Parser;
use wren::gateway::{Caller, Checker, Refusal, Settings, Trace};
use wren::lineage::Reads;
use wren::sql::{self, Properties};

/// The allocator of the `wren` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const STATEMENTS: [(&str, &str); 3] = [
    ("point query", "SELECT name, region FROM customers WHERE id = 7"),
    (
        "four-way join",
        "SELECT c.region, p.category, sum(i.quantity * i.unit_price) AS revenue
         FROM order_items i JOIN orders o ON o.id = i.order_id
         JOIN customers c ON c.id = o.customer_id JOIN products p ON p.id = i.product_id
         WHERE NOT o.is_test AND o.status IN ('paid', 'shipped')
         GROUP BY 1, 2 ORDER BY revenue DESC",
    ),
    ("100 lines", include_str!("report.sql")),
];

const SALES: &str = "FROM orders WHERE NOT is_test AND status IN ('paid', 'shipped')";

fn main() -> Result<(), Box<dyn Error>> {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop/project");
    let service_config = project.join("service.yml");
    let checker = Checker::load(&Settings { project, service_config, ..Settings::default() })?;
    let mut criterion = Criterion::default().configure_from_args();
    sql::with_stack(|| {
        steps(&mut criterion, &checker).map(|()| nesting(&mut criterion, &checker))
    })?;
    criterion.final_summary();
    Ok(())
}

fn check(checker: &Checker, caller: &Caller, text: &str) {
    let trace = &mut Trace::default();
    let admitted = checker.admit(caller, "run_sql", trace);
    let refusal: Option<Refusal> = admitted.and_then(|admitted| admitted.check(text, trace)).err();
    assert_eq!(refusal, None);
}

fn steps(criterion: &mut Criterion, checker: &Checker) -> Result<(), sql::Error> {
    let (catalog, caller, properties) =
        (checker.catalog(), checker.caller("direct"), Properties::default());
    for (name, text) in STATEMENTS {
        let statement = catalog.parse(text)?;
        let plan = sql::bind(catalog, &statement, &properties)?;
        let mut group = criterion.benchmark_group(name);
        group.bench_function("sqlparser", |b| b.iter(|| Parser::parse_sql(&DuckDbDialect, text)));
        group.bench_function("parse", |b| b.iter(|| catalog.parse(text)));
        group.bench_function("bind", |b| b.iter(|| sql::bind(catalog, &statement, &properties)));
        group.bench_function("lineage", |b| {
            b.iter(|| (Reads::of(&plan), checker.lineage().check(&statement, &plan)));
        });
        group.bench_function("steps 1 to 4", |b| b.iter(|| check(checker, &caller, text)));
        group.bench_function("print", |b| b.iter(|| sql::print(catalog, &plan, Some(1_000))));
    }
    Ok(())
}

/// Each size is twice the one before, so the times show how the cost grows.
fn nesting(criterion: &mut Criterion, checker: &Checker) {
    let caller = checker.caller("direct");
    let mut group = criterion.benchmark_group("nesting");
    for levels in [10, 20, 40] {
        let choices: String =
            (0..levels).map(|n| format!("(id = {n} OR (amount > {n} AND ")).collect();
        let ctes: String = (0..levels)
            .map(|n| {
                format!(
                    ", p{} AS (SELECT id, amount FROM p{n} WHERE id > {n} OR amount > {n})",
                    n + 1
                )
            })
            .collect();
        let views: String =
            (0..levels).map(|n| format!(" JOIN completed_sales s{n} USING (order_id)")).collect();
        for (name, text) in [
            ("OR", format!("SELECT sum(amount) {SALES} AND {choices}TRUE{}", "))".repeat(levels))),
            ("CTEs", format!("WITH p0 AS ({SALES}){ctes} SELECT sum(amount) FROM p{levels}")),
            ("views", format!("SELECT sum(s.amount) FROM completed_sales s{views}")),
        ] {
            let id = BenchmarkId::new(name, levels);
            group.bench_function(id, |b| b.iter(|| check(checker, &caller, &text)));
        }
    }
}
