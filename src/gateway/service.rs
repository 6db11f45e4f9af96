//! A running gateway: whatever becomes of a call, it ends in a record.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};

use super::live::Live;
use super::{Answer, LoadError, Refusal, Reply, Settings, Shape, Task, Version, Visit};
use crate::engine::Cancel;
use crate::policy::{Documents, Question};
use crate::sql;

/// Leaves time to look at every file and still notice a change within a second.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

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
    pub(super) arrived: Instant,
}

impl Call {
    pub fn new(tool: impl Into<String>, arguments: Map<String, Value>) -> Self {
        Self { tool: tool.into(), arguments, cancel: Cancel::new(), arrived: Instant::now() }
    }

    pub fn arrived(&self) -> Instant {
        self.arrived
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

    /// The files in force just now.
    pub fn version(&self) -> Arc<Version> {
        self.live.version()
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
        self.attend(call, Shape::Plain, |visit| {
            let version = visit.version();
            work(&mut visit.admit(&version.checker, &version.caller, &call.tool)?)
        })
    }

    /// Like [`Self::answer`], for `work` that finds out for itself who may do what.
    pub fn attend(
        &self,
        call: &Call,
        shape: Shape,
        work: impl FnOnce(&mut Visit<'_>) -> Result<Answer, Refusal>,
    ) -> Reply {
        Visit::new(&self.live.log, &self.version(), call).record(&call.tool, shape, work)
    }

    /// The name is the caller's own text, so it stays out of the part of the record that is for ever.
    pub fn refuse_unknown_tool(&self, call: &Call) -> Reply {
        let hint = "there is no such tool; `tools/list` gives those that you may use";
        let refusal = Refusal::invalid_request("unknown_tool", hint);
        Visit::new(&self.live.log, &self.version(), call)
            .record("unknown", Shape::Plain, |_| Err(refusal))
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
