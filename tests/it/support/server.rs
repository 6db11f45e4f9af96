//! Real database servers, as `tests/servers/servers.py` runs them.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use serde_json::{Value, json};

use super::Shop;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/servers.py");

/// It holds the shop's tables in `shop.main`. Tests share it, so each makes a schema of its own
/// for whatever it changes.
pub struct Server {
    /// `postgres` or `trino`.
    pub name: &'static str,
    /// The ports and secrets.
    pub facts: Value,
    folder: PathBuf,
}

impl Server {
    pub fn postgres() -> Option<Self> {
        Self::shared("postgres")
    }

    pub fn trino() -> Option<Self> {
        Self::shared("trino")
    }

    pub fn both() -> impl Iterator<Item = Self> {
        Self::postgres().into_iter().chain(Self::trino())
    }

    /// `None`, with a note, if no servers are named. If they are, a missing one is a failure.
    fn shared(name: &'static str) -> Option<Self> {
        let Some(folder) = env::var_os("WREN_TEST_SERVERS") else {
            let test = thread::current().name().unwrap_or_default().to_owned();
            let note = format!("skipped {test} on {name}: WREN_TEST_SERVERS is not set\n");
            // Unlike `eprintln!`, this is not captured.
            std::io::stderr().write_all(note.as_bytes()).unwrap();
            return None;
        };
        Some(Self::at(Path::new(&folder), name))
    }

    fn at(folder: &Path, name: &'static str) -> Self {
        let facts = fs::read(folder.join(name).join("server.json")).unwrap();
        Self { name, facts: serde_json::from_slice(&facts).unwrap(), folder: folder.into() }
    }

    /// The certificate that signed the server's.
    pub fn authority(&self) -> PathBuf {
        self.folder.join(self.name).join("ca.pem")
    }

    /// A connection as a profile has it, without TLS.
    pub fn connection(&self) -> Value {
        let Self { name, facts, .. } = self;
        match *name {
            "postgres" => json!({
                "datasource": name, "host": "127.0.0.1", "port": facts["port"], "database": "shop",
                "user": facts["user"], "password": facts["password"],
            }),
            _ => json!({
                "datasource": name, "host": "127.0.0.1", "port": facts["port"], "catalog": "shop",
                "schema": "main", "user": facts["user"],
            }),
        }
    }

    /// The shop project, with this server in `service.yml` and as the unmanaged connection.
    pub fn shop(&self) -> Shop {
        let (shop, connection) = (Shop::new(), self.connection().to_string());
        let source = format!("data_source: {}", self.name);
        shop.replace("wren_project.yml", "data_source: duckdb", &source);
        let files = "{datasource: local_file, url: ../data, format: duckdb}";
        shop.replace("service.yml", files, &connection);
        shop.write(shop.home().join("connection_info.json"), connection);
        shop
    }

    /// Runs `sql` with every right, through a client that is not ours. PostgreSQL takes a script
    /// and gives CSV. Trino takes one statement and gives a JSON array a line. Both have a header.
    pub fn sql(&self, sql: &str) -> Result<String, String> {
        script("sql", &self.folder, self.name, sql)
    }
}

fn script(action: &str, folder: &Path, name: &str, input: &str) -> Result<String, String> {
    let mut command = Command::new(SCRIPT);
    command.arg(action).arg(folder).arg(name);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}
