//! A gateway over HTTP: with few callers and with many, and while one of them floods it.

use std::error::Error;
use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use wren::engine::duckdb::create_database;
use wren::project::{Service, Token};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop");
const CALLS: usize = if cfg!(debug_assertions) { 40 } else { 500 };
const FLOODING_CONNECTIONS: usize = 128;

struct Gateway {
    process: Child,
    url: String,
}

struct Guest {
    client: reqwest::Client,
    url: String,
    token: String,
    session: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    #[expect(deprecated, reason = "it is the provider that the binary has")]
    drop(rustls::crypto::ring::default_provider().install_default());
    // Under `target`, since the temporary folder may be in memory, where a sync costs nothing.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (folder, shop) = (folder.path(), Path::new(SHOP));
    create_database(&folder.join("shop.duckdb"), &fs::read_to_string(shop.join("seed.sql"))?)?;
    fs::copy(shop.join("project/policy.cedar"), folder.join("policy.cedar"))?;

    for callers in [2, 10_000] {
        let service = write_service(folder, callers)?;
        let started = Instant::now();
        let gateway = Gateway::start(folder, &service)?;
        println!("{callers} callers: ready after {:.0?}", started.elapsed());
        let quiet = Guest::connect(&gateway, "c1").await?;
        println!("  alone: {}", quiet.time_calls().await?);

        let (mut flood, answered) = (JoinSet::<Outcome<()>>::new(), Arc::new(AtomicU64::new(0)));
        for _ in 0..FLOODING_CONNECTIONS {
            let (loud, answered) = (Guest::connect(&gateway, "c0").await?, Arc::clone(&answered));
            flood.spawn(async move {
                loop {
                    loud.call().await?;
                    answered.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        let (started, before) = (Instant::now(), answered.load(Ordering::Relaxed));
        let times = quiet.time_calls().await?;
        let rate = (answered.load(Ordering::Relaxed) - before) as f64;
        let rate = rate / started.elapsed().as_secs_f64();
        println!("  beside {FLOODING_CONNECTIONS} connections ({rate:.0} calls/s): {times}");
        if let Some(ended) = flood.try_join_next() {
            ended??;
        }
        flood.shutdown().await;

        Service::remove_caller(&service, "c1")?;
        let removed = Instant::now();
        while quiet.post(&json!({"id": 0, "method": "ping"})).await?.status() != 401 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        println!("  a removed caller gets 401 after {:.0?}", removed.elapsed());
    }
    Ok(())
}

/// Each caller's token is its id. The rate is out of reach, so that a flood is all real work.
fn write_service(folder: &Path, callers: usize) -> Outcome<std::path::PathBuf> {
    let connection = json!({"datasource": "duckdb", "format": "duckdb", "url": folder});
    let mut text = format!(
        "config_version: 2\ncaller: bench\nproject_id: shop\npolicy: policy.cedar\n\
         connection: {connection}\ndefault_preset: full\naudit_dir: {}\n\
         limits: {{calls_per_minute: 10000000}}\ncallers:\n",
        json!(folder.join("audit"))
    );
    for id in (0..callers).map(|number| format!("c{number}")) {
        let digest = hex::encode(Token::of(&id).0);
        writeln!(text, "- {{id: {id}, token_sha256: '{digest}', properties: {{region: North}}}}")?;
    }
    let path = folder.join("service.yml");
    fs::write(&path, text)?;
    Ok(path)
}

impl Gateway {
    fn start(folder: &Path, service: &Path) -> Outcome<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wren"));
        command.args(["serve", "mcp", "-q", "--transport", "http", "--port", "0", "--project"]);
        command.arg(Path::new(SHOP).join("project")).arg("--service-config").arg(service);
        command.env("WREN_HOME", folder.join("home")).stderr(Stdio::piped());
        let mut gateway = Self { process: command.spawn()?, url: String::new() };
        let log = BufReader::new(gateway.process.stderr.as_mut().ok_or("no stderr")?);
        let mut lines = log.lines().map_while(Result::ok);
        let port = lines.find_map(|line| Some(line.split_once(" port=")?.1.to_owned()));
        gateway.url = format!("http://127.0.0.1:{}/mcp", port.ok_or("the server did not start")?);
        Ok(gateway)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}

impl Guest {
    async fn connect(gateway: &Gateway, token: &str) -> Outcome<Self> {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let mut guest =
            Self { client, url: gateway.url.clone(), token: token.into(), session: None };
        let params = json!({
            "protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        });
        let opened =
            guest.post(&json!({"id": 0, "method": "initialize", "params": params})).await?;
        let session = opened.headers().get("mcp-session-id").ok_or("no session")?;
        guest.session = Some(session.to_str()?.into());
        guest.post(&json!({"method": "notifications/initialized"})).await?;
        Ok(guest)
    }

    async fn post(&self, fields: &Value) -> Outcome<reqwest::Response> {
        let mut message = fields.as_object().cloned().unwrap_or_default();
        message.insert("jsonrpc".into(), "2.0".into());
        let request = self.client.post(&self.url).bearer_auth(&self.token).json(&message);
        let request = request.header("Accept", "application/json, text/event-stream");
        let request = self.session.iter().fold(request, |it, id| it.header("Mcp-Session-Id", id));
        Ok(request.send().await?)
    }

    async fn call(&self) -> Outcome<()> {
        static ID: AtomicU64 = AtomicU64::new(1);
        let arguments = json!({"sql": "SELECT name FROM customers WHERE id = 3"});
        let params = json!({"name": "run_sql", "arguments": arguments});
        let id = ID.fetch_add(1, Ordering::Relaxed);
        let request = json!({"id": id, "method": "tools/call", "params": params});
        let reply = self.post(&request).await?.text().await?;
        if reply.contains("completed") { Ok(()) } else { Err(reply.into()) }
    }

    async fn time_calls(&self) -> Outcome<String> {
        let mut times = Vec::new();
        for _ in 0..CALLS {
            let started = Instant::now();
            self.call().await?;
            times.push(started.elapsed());
        }
        times.sort();
        let at = |percent: usize| times.get(CALLS * percent / 100).copied().unwrap_or_default();
        Ok(format!("median {:.1?}, 99th percentile {:.1?}", at(50), at(99)))
    }
}
