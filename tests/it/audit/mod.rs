//! The audit log, through the library and the real binary.

mod faults;
mod format;
mod report;
mod search;
mod server;
mod upkeep;
mod verify;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use wren::audit::{
    Caller, Check, Decision, Entry, Log, Options, PublicKey, Request, Unavailable, Verification,
};

use crate::support::{Run, run, wren};

/// A folder with a log and its home. The name needs escaping in a URI.
struct Site {
    folder: TempDir,
}

impl Site {
    fn new() -> Self {
        Self { folder: TempDir::with_prefix("audit ?#%é").unwrap() }
    }

    /// A closed log: the key's record, then so many requests.
    fn with_requests(count: usize) -> Self {
        let site = Self::new();
        let log = site.open();
        for number in 0..count {
            ask(&log, "ana", &format!("SELECT {number}")).unwrap();
        }
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn file(&self) -> PathBuf {
        self.path("log/audit.sqlite")
    }

    fn options(&self) -> Options {
        Options { dir: self.path("log"), home: self.path("home"), mirror: None }
    }

    fn open(&self) -> Log {
        Log::open(self.options()).unwrap()
    }

    fn edit(&self, sql: &str) {
        edit(&self.file(), sql);
    }

    fn verify(&self) -> Verification {
        self.verify_file(&self.file())
    }

    fn verify_file(&self, log: &Path) -> Verification {
        let keys = &PublicKey::in_home(&self.path("home")).unwrap();
        wren::audit::verify(Check { log: Some(log), keys, ..Check::default() }).unwrap()
    }

    fn save(&self, name: &str, content: impl ToString) {
        fs::write(self.path(name), content.to_string()).unwrap();
    }

    /// `wren audit ARGS`, in the site's folder.
    fn audit(&self, args: &str) -> Run {
        let args = shlex::split(args).unwrap();
        let mut command = wren(&self.path("home"), &["audit"]);
        command.args(args).current_dir(self.folder.path());
        run(command)
    }

    /// The output of a command that must succeed.
    #[track_caller]
    fn output(&self, args: &str) -> String {
        let run = self.audit(args);
        assert_eq!(run.code, 0, "{run:?}");
        run.stdout
    }

    #[track_caller]
    fn expect(&self, args: &str, code: i32, words: &str) {
        let run = self.audit(args);
        let said = run.stdout.contains(words) || run.stderr.contains(words);
        assert!(run.code == code && said, "wanted exit {code} and {words:?}, got {run:?}");
    }
}

fn edit(file: &Path, sql: &str) {
    rusqlite::Connection::open(file).unwrap().execute_batch(sql).unwrap();
}

fn soon() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

fn facts(caller: &str) -> Request {
    Request {
        caller: Caller { id: caller.into(), ..Caller::default() },
        tool: "run_sql".into(),
        decision: Decision::Completed,
        columns_read: [("orders".into(), BTreeSet::from(["amount".into()]))].into(),
        row_count: Some(1),
        ..Request::default()
    }
}

fn request(sql: &str) -> String {
    json!({"arguments": {"sql": sql}, "tool": "run_sql"}).to_string()
}

/// Records a completed request, and gives the reply that its caller would save.
fn ask(log: &Log, caller: &str, sql: &str) -> Result<Value, Unavailable> {
    record(log, facts(caller), sql)
}

fn record(log: &Log, facts: Request, sql: &str) -> Result<Value, Unavailable> {
    let mut reply =
        json!({"rows": [{"big": 9007199254740992_u64, "total": 79.9}], "status": "completed"});
    let entry =
        Entry { facts, request: &request(sql), reply: &serde_json::to_vec(&reply).unwrap() };
    reply["receipt"] = json!(log.append(entry, soon())?);
    Ok(reply)
}

/// Runs a script of the repository with the interpreter that `.ci/audit` prepares.
fn python(script: &str, args: &[&Path]) -> Run {
    let interpreter = std::env::var_os("AUDIT_PYTHON").expect("run this through .ci/audit");
    let mut command = std::process::Command::new(interpreter);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script)).args(args);
    run(command)
}
