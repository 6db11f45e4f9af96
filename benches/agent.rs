//! What a question costs beside a direct `run_sql` of its statement, when the model takes no time.
//!
//! The two take turns, so that a busy machine slows both alike.

mod support;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use serde_json::{Map, json};
use tokio::runtime::Runtime;
use wren::agent::Agent;
use wren::engine::duckdb::create_database;
use wren::gateway::{Call, Gateway, Reply, Settings, Status};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop");
const ROUNDS: usize = 500;

const OF_SHOP: [(&str, &str); 3] = [
    ("Where does customer 7 live?", "SELECT name, region FROM customers WHERE id = 7"),
    (
        "What is the revenue of each channel?",
        "SELECT channel, sum(amount) AS revenue FROM completed_sales GROUP BY 1",
    ),
    (
        "List a thousand customers",
        "SELECT a.id, b.name, c.signed_up_on FROM customers a, customers b, customers c",
    ),
];
/// Two of its words are in every model.
const OF_LARGE: (&str, &str) = ("What is column 2 of model m7?", "SELECT c2 FROM m7 WHERE c0 = 7");

fn main() -> Result<()> {
    // Under `target`, since the temporary folder may be in memory, where a sync costs nothing.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (folder, shop) = (folder.path(), Path::new(SHOP));
    let seed = fs::read_to_string(shop.join("seed.sql"))?;
    let seed = seed + "; CREATE TABLE t7 AS SELECT range AS c0, range AS c2 FROM range(100)";
    create_database(&folder.join("shop.duckdb"), &seed)?;
    fs::copy(shop.join("project/policy.cedar"), folder.join("policy.cedar"))?;
    let large = folder.join("large");
    fs::create_dir(&large)?;
    support::write_project(&large)?;

    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let cases = OF_SHOP.map(|case| (shop.join("project"), case));
    for (project, (question, sql)) in cases.into_iter().chain([(large, OF_LARGE)]) {
        let service = json!({
            "config_version": 2, "caller": "bench", "project_id": "shop", "policy": "policy.cedar",
            "connection": {"datasource": "duckdb", "format": "duckdb", "url": folder},
            "private_model": {"id": "instant", "base_url": endpoint(&runtime, sql)?},
            "audit_dir": folder.join("audit"),
        });
        let service_config = folder.join("service.yml");
        fs::write(&service_config, service.to_string())?;
        let settings = Settings { project, service_config, ..Settings::default() };
        let agent = Agent::new(Gateway::start(settings, &folder.join("home"), "bench")?)?;
        wren::sql::with_stack(|| compare(&agent, question, sql));
    }
    Ok(())
}

/// The address of a model that always answers with `sql`.
fn endpoint(runtime: &Runtime, sql: &str) -> Result<String> {
    let function = json!({"name": "answer", "arguments": json!({ "sql": sql }).to_string()});
    let message = json!({"tool_calls": [{"id": "1", "function": function}]});
    let response = json!({"choices": [{ "message": message }]}).to_string();
    let routes = Router::new().route("/chat/completions", post(|_: Bytes| async { response }));
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let address = listener.local_addr()?;
    runtime.spawn(axum::serve(listener, routes).into_future());
    Ok(format!("http://{address}"))
}

fn compare(agent: &Agent, question: &str, sql: &str) {
    let call = |tool, name: &str, text: &str| {
        Call::new(tool, Map::from_iter([(name.into(), text.into())]))
    };
    let direct = || time(|| wren::mcp::call(agent.gateway(), &call("run_sql", "sql", sql)));
    let asked = || time(|| agent.call(&call("ask_data", "question", question)));
    let first = asked();
    let (direct, asked) = (0..ROUNDS).map(|_| (direct(), asked())).unzip();
    let (direct, asked) = (median(direct), median(asked));
    let ratio = asked.div_duration_f64(direct);
    println!(
        "{question:38} run_sql {direct:.2?}, ask_data {asked:.2?} ({ratio:.2}×), first {first:.2?}"
    );
}

fn time(call: impl FnOnce() -> Reply) -> Duration {
    let started = Instant::now();
    let reply = call();
    assert_eq!(reply.status(), Status::Completed, "{reply:?}");
    started.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    *times.select_nth_unstable(ROUNDS / 2).1
}
