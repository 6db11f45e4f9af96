//! A running gateway: whatever becomes of a call, it ends in a record.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};

use super::live::Live;
use super::{Answer, LoadError, Meter, Refusal, Reply, Settings, Shape, Task, Version, Visit};
use crate::engine::Cancel;
use crate::project::{Name, Token};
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
    /// One of the service's `callers`, whom the transport has identified. `None` is the caller
    /// that the gateway was started for.
    #[serde(skip)]
    pub caller: Option<Name>,
    #[serde(skip)]
    pub cancel: Cancel,
    #[serde(skip)]
    pub(super) arrived: Instant,
}

impl Call {
    pub fn new(tool: impl Into<String>, arguments: Map<String, Value>) -> Self {
        let (cancel, arrived) = (Cancel::new(), Instant::now());
        Self { tool: tool.into(), arguments, caller: None, cancel, arrived }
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

    /// The files in force just now, for calls that name no caller.
    pub fn version(&self) -> Arc<Version> {
        self.live.version()
    }

    /// The same for the caller of a [`Call`], if there is such a caller.
    pub fn version_for(&self, caller: Option<&str>) -> Option<Arc<Version>> {
        caller.map_or_else(|| Some(self.version()), |id| self.live.roster().get(id).cloned())
    }

    /// The caller whose token this is.
    pub fn holder_of(&self, token: &Token) -> Option<Name> {
        self.live.roster().holder_of(token).cloned()
    }

    pub fn log_path(&self) -> &Path {
        self.live.log.path()
    }

    pub fn meter(&self) -> &Meter {
        &self.live.meter
    }

    /// Fails while the service answers nobody.
    pub fn check_health(&self) -> Result<(), Refusal> {
        match self.live.log.stopped() {
            true => Err(Refusal::audit_stopped()),
            false => self.version().check_current(),
        }
    }

    /// Does the `work` of the tool that `call` names, if the caller may use it.
    pub fn answer(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Task<'_>) -> Result<Answer, Refusal>,
    ) -> Reply {
        self.attend(call, Shape::Plain, |visit| {
            let version = visit.version();
            work(&mut visit.admit(version.checker(), version.direct(), &call.tool)?)
        })
    }

    /// Like [`Self::answer`], for `work` that finds out for itself who may do what.
    pub fn attend(
        &self,
        call: &Call,
        shape: Shape,
        work: impl FnOnce(&mut Visit<'_>) -> Result<Answer, Refusal>,
    ) -> Reply {
        self.record(call, &call.tool, shape, work)
    }

    /// The name is the caller's own text, so it stays out of the part of the record that is for ever.
    pub fn refuse_unknown_tool(&self, call: &Call) -> Reply {
        let hint = "there is no such tool; `tools/list` gives those that you may use";
        let refusal = Refusal::invalid_request("unknown_tool", hint);
        self.refuse(call, refusal)
    }

    /// Records a call that is turned away before its tool is looked up.
    pub fn refuse(&self, call: &Call, refusal: Refusal) -> Reply {
        self.record(call, "unknown", Shape::Plain, |_| Err(refusal))
    }

    fn record(
        &self,
        call: &Call,
        tool: &str,
        shape: Shape,
        work: impl FnOnce(&mut Visit<'_>) -> Result<Answer, Refusal>,
    ) -> Reply {
        if let Some(version) = self.version_for(call.caller.as_deref()) {
            return Visit::new(&self.live, &version, call).record(tool, shape, work);
        }
        // A reload has removed the caller while its call waited.
        let usual = self.version();
        let stranger = usual.checker().policies().stranger(call.caller.as_deref().unwrap_or(""));
        Visit::new(&self.live, &Arc::new(usual.under(stranger)), call)
            .record(tool, shape, |_| Err(Refusal::not_allowed()))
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
