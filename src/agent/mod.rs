//! The agent service: an outside caller asks in words, and a private worker writes the SQL.
//!
//! The worker has no power of its own. Each of its steps passes the gateway under its own record,
//! and the asker gets only the pipeline's rows or our own words.

mod ask;
mod chat;
mod clarify;
mod endpoint;
mod guard;
mod job;
mod prompt;
mod saved;
mod thread;
mod timer;
mod worker;

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use self::endpoint::Endpoint;
use self::guard::RuleWords;
use self::saved::Saved;
pub use self::thread::Thread;
use self::timer::Background;
use crate::gateway::{Call, Gateway, LoadError, Refusal, Reply, Status, Version};
use crate::policy::Role;
use crate::project::Faults;
use crate::session::Sessions;

pub struct Agent {
    gateway: Gateway,
    sessions: Sessions<Thread>,
    background: Background,
    prepared: Mutex<Arc<Prepared>>,
}

/// What is worked out once for each version of the files.
struct Prepared {
    loaded_at: Instant,
    saved: Saved,
    rule_words: RuleWords,
    /// Without one, only saved questions are answered.
    endpoint: Option<Endpoint>,
}

impl Agent {
    pub fn new(gateway: Gateway) -> Result<Self, LoadError> {
        let prepared = Mutex::new(Arc::new(Prepared::new(&gateway.version())?));
        let (sessions, background) = (Sessions::new(Role::Asker), Background::start()?);
        Ok(Self { gateway, sessions, background, prepared })
    }

    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    pub fn sessions(&self) -> &Sessions<Thread> {
        &self.sessions
    }

    /// Answers a call, which blocks until it is recorded.
    pub fn call(&self, call: &Call) -> Reply {
        let Self { gateway, sessions, .. } = self;
        match call.tool.as_str() {
            "ask_data" => sessions.task(gateway, call, |visit, turn, it| self.ask(visit, turn, it)),
            "continue_task" => {
                sessions.task(gateway, call, |visit, turn, it| self.resume(visit, turn, it))
            }
            _ => sessions.call(gateway, call).unwrap_or_else(|| gateway.refuse_unknown_tool(call)),
        }
    }

    /// Loads the files again.
    pub fn reload(&self) -> Result<(), LoadError> {
        self.gateway.reload()?;
        self.prepared(&self.gateway.version())?;
        self.warm();
        Ok(())
    }

    /// Starts building the worker's view of the project, so that no question has to wait for it.
    pub fn warm(&self) {
        let version = self.gateway.version();
        let Ok(desk) = self.sessions.desk(&version) else { return };
        let checker = version.checker();
        let worker = desk.direct.caller(checker, Role::Worker, checker.policies().capability());
        let budget = prompt::budget(checker);
        self.background.start_blocking(move || drop(worker.context().brief("data", budget)));
    }

    fn prepared(&self, version: &Version) -> Result<Arc<Prepared>, Faults> {
        let mut prepared = self.prepared.lock();
        if prepared.loaded_at != version.loaded_at() {
            *prepared = Arc::new(Prepared::new(version)?);
        }
        Ok(Arc::clone(&prepared))
    }
}

impl Prepared {
    fn new(version: &Version) -> Result<Self, Faults> {
        let (service, project) = (version.service(), version.checker().catalog().project());
        Ok(Self {
            loaded_at: version.loaded_at(),
            saved: Saved::new(project),
            rule_words: RuleWords::default(),
            endpoint: Endpoint::of(service, project)?,
        })
    }
}

/// Why a question that the asker may put got no answer. The details are in the audit log.
#[derive(Clone, Copy)]
enum Unanswered {
    NoModel,
    Provider,
    Timeout,
    Worker,
    NoSuchData,
}

impl From<Unanswered> for Refusal {
    fn from(cause: Unanswered) -> Self {
        let (code, hint) = match cause {
            Unanswered::NoModel => ("provider", "this service answers only saved questions"),
            Unanswered::Provider => ("provider", "the service's model failed; try again later"),
            Unanswered::Timeout => ("timeout", "the question took too long; ask a narrower one"),
            Unanswered::Worker => ("worker", "no permitted answer was found; ask in other words"),
            Unanswered::NoSuchData => ("no_such_data", "the data open to you does not answer this"),
        };
        Self::new(Status::Unavailable, Self::UNANSWERED, code, hint)
    }
}
