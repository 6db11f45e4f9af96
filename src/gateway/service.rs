//! A running gateway: whatever becomes of a call, it ends in a record.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};

use super::live::Live;
use super::reply::canonical;
use super::version::Version;
use super::{Answer, LoadError, Refusal, Reply, Settings, Task, Trace};
use crate::engine::Cancel;
use crate::policy::{Documents, Question};
use crate::project::{ColumnRef, Project};
use crate::{audit, sql};

/// Leaves time to look at every file and still notice a change within a second.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// Even a call that has used up its time waits this long for another process's lock on the log.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

/// A project, its database and its audit log. Calls block, and any number may run at once.
pub struct Gateway {
    live: Arc<Live>,
    /// Dropping the sender ends the thread.
    watcher: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

/// One tool call, as the caller sent it. Its JSON form is the request in the audit log.
#[derive(Debug, Serialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
    #[serde(skip)]
    pub cancel: Cancel,
    #[serde(skip)]
    arrived: Instant,
}

impl Call {
    pub fn new(tool: impl Into<String>, arguments: Map<String, Value>) -> Self {
        Self { tool: tool.into(), arguments, cancel: Cancel::new(), arrived: Instant::now() }
    }
}

impl Gateway {
    /// Loads the files and records the start of `service`. The database opens in the background.
    /// `home` holds the signing key.
    pub fn start(settings: Settings, home: &Path, service: &str) -> Result<Self, LoadError> {
        let live = Arc::new(sql::with_stack(|| Live::start(settings, home, service))?);
        let (keep_watching, stopped) = mpsc::channel();
        let watched = Arc::clone(&live);
        let thread = thread::Builder::new().name("source-watcher".into()).spawn(move || {
            while stopped.recv_timeout(LOOK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                watched.look_for_changes();
            }
        })?;
        Ok(Self { live, watcher: Some((keep_watching, thread)) })
    }

    /// Loads the files again. If that fails, a service whose files have changed stays unavailable.
    pub fn reload(&self) -> Result<(), LoadError> {
        sql::with_stack(|| self.live.reload())
    }

    pub fn log_path(&self) -> &Path {
        self.live.log.path()
    }

    pub fn lists_tool(&self, tool: &str) -> bool {
        self.live.version().discovery.decide(Question::invoke_tool(tool)).allowed
    }

    pub fn lists(&self, documents: Documents) -> bool {
        documents.decide(&self.live.version().discovery).allowed
    }

    /// Does the `work` of the tool that `call` names, if the caller may use it.
    pub fn answer(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Task<'_>) -> Result<Answer, Refusal>,
    ) -> Reply {
        self.recorded(call, &call.tool, |version, trace| {
            let admitted = version.checker.admit(&version.caller, &call.tool, trace)?;
            work(&mut Task { admitted, engine: &version.engine, cancel: &call.cancel, trace })
        })
    }

    /// The name is the caller's own text, so it stays out of the part of the record that is for ever.
    pub fn refuse_unknown_tool(&self, call: &Call) -> Reply {
        let hint = "there is no such tool; `tools/list` gives those that you may use";
        self.recorded(call, "unknown", |_, _| Err(Refusal::invalid_request("unknown_tool", hint)))
    }

    fn recorded(
        &self,
        call: &Call,
        tool: &str,
        work: impl FnOnce(&Version, &mut Trace) -> Result<Answer, Refusal>,
    ) -> Reply {
        if self.live.log.stopped() {
            return Reply::unrecorded(&Refusal::audit_stopped());
        }
        let version = self.live.version();
        let check_wanted = || match call.cancel.is_cancelled() {
            true => Err(Refusal::cancelled()),
            false => version.check_current(),
        };
        let mut trace = Trace::default();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            check_wanted()?;
            let outcome = sql::with_stack(|| work(&version, &mut trace));
            // A policy may have been tightened while the query ran.
            check_wanted().and(outcome)
        }));
        let outcome = outcome.unwrap_or_else(|_| Err(Refusal::panicked()));
        let deadline = (call.arrived + version.timeout).max(Instant::now() + LEAST_PATIENCE);
        let facts = facts(&version, tool, trace);
        Reply::record(&self.live.log, facts, &canonical(call), outcome, deadline)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if let Some((keep_watching, thread)) = self.watcher.take() {
            drop(keep_watching);
            drop(thread.join());
        }
    }
}

fn facts(version: &Version, tool: &str, trace: Trace) -> audit::Request {
    let project = version.checker.catalog().project();
    let read = trace.reads.iter().flat_map(|(model, columns)| {
        columns.iter().map(|&column| ColumnRef { model: *model, column })
    });
    let mut columns_read = by_model(project, read);
    for &(model, _) in &trace.reads {
        columns_read.entry(project[model].name.to_string()).or_default();
    }
    let id = version.caller.access.principal().caller.to_string();
    audit::Request {
        caller: audit::Caller { id, ..Default::default() },
        tool: tool.into(),
        policies: trace.policies.iter().map(ToString::to_string).collect(),
        rules: trace.verdicts.into_iter().map(|(id, verdict)| (id.into(), verdict)).collect(),
        columns_read,
        columns_denied: by_model(project, trace.denied_columns),
        rewritten: trace.rewritten.is_some(),
        version: version.digest.clone(),
        ..Default::default()
    }
}

fn by_model(project: &Project, columns: impl IntoIterator<Item = ColumnRef>) -> audit::Columns {
    let mut named = audit::Columns::new();
    for column in columns {
        let model = named.entry(project[column.model].name.to_string()).or_default();
        model.insert(project[column].name.to_string());
    }
    named
}
