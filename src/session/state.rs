//! What one session holds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::gateway::{Answer, Caller, Checker, Refusal, Status, Trace};
use crate::policy::Role;
use crate::project::{Capability, Name};

const LIFETIME: Duration = Duration::from_secs(8 * 3600);
/// Only calls outside a session can reach this. The oldest is then forgotten.
const MAX_MEMORIES: usize = 1024;

/// By role and capability.
pub(super) type Callers = Mutex<HashMap<(Role, Name), Arc<Caller>>>;

pub struct Session<M> {
    pub(super) id: String,
    opened: Instant,
    callers: Arc<Callers>,
    /// How long a memory lasts, if not as long as the session.
    forgets_after: Option<Duration>,
    state: Mutex<State<M>>,
}

struct State<M> {
    last_used: Instant,
    is_busy: bool,
    replies: Vec<Arc<Kept>>,
    memories: IndexMap<String, (Instant, Arc<M>)>,
}

/// A reply that was delivered, and can be again.
pub(super) struct Kept {
    pub request_id: String,
    pub tool: String,
    pub arguments: Map<String, Value>,
    pub answer: Answer,
    pub trace: Trace,
    pub evidence_ref: Option<String>,
    pub completed_at: i64,
}

/// The one task that a session runs at a time.
pub(super) struct Busy<M>(pub Arc<Session<M>>);

impl<M> Session<M> {
    pub(super) fn new(
        id: String,
        shared: Option<Arc<Callers>>,
        forgets_after: Option<Duration>,
    ) -> Self {
        let (opened, replies, memories) = (Instant::now(), Vec::new(), IndexMap::new());
        let state = Mutex::new(State { last_used: opened, is_busy: false, replies, memories });
        Self { id, opened, callers: shared.unwrap_or_default(), forgets_after, state }
    }

    /// Whom the gateway judges for, in this session.
    pub fn caller(&self, checker: &Checker, role: Role, capability: &Capability) -> Arc<Caller> {
        let mut callers = self.callers.lock();
        let new = || Arc::new(checker.caller_as(role, &self.id, capability));
        Arc::clone(callers.entry((role, capability.id.clone())).or_insert_with(new))
    }

    /// What was remembered under a `result_ref` or a `continuation_ref`.
    pub fn recall(&self, reference: &str) -> Option<Arc<M>> {
        let (since, memory) = self.state.lock().memories.get(reference).cloned()?;
        self.forgets_after.is_none_or(|after| since.elapsed() < after).then_some(memory)
    }

    pub(super) fn remember(&self, reference: String, memory: M) {
        let memories = &mut self.state.lock().memories;
        if memories.len() >= MAX_MEMORIES {
            memories.shift_remove_index(0);
        }
        memories.insert(reference, (Instant::now(), Arc::new(memory)));
    }

    pub fn forget(&self, reference: &str) {
        self.state.lock().memories.shift_remove(reference);
    }

    pub(super) fn keep(&self, reply: Kept) {
        self.state.lock().replies.push(Arc::new(reply));
    }

    pub(super) fn kept(&self, is_wanted: impl Fn(&Kept) -> bool) -> Option<Arc<Kept>> {
        self.state.lock().replies.iter().find(|reply| is_wanted(reply)).cloned()
    }

    pub(super) fn kept_bytes(&self) -> usize {
        self.state.lock().replies.iter().map(|reply| reply.answer.bytes()).sum()
    }

    pub(super) fn revision(&self) -> u32 {
        self.state.lock().replies.len() as u32
    }

    pub(super) fn touch(&self) {
        self.state.lock().last_used = Instant::now();
    }

    pub(super) fn is_live(&self, idle: Duration) -> bool {
        let state = self.state.lock();
        state.is_busy || state.last_used.elapsed() < idle && self.opened.elapsed() < LIFETIME
    }

    pub(super) fn occupy(self: &Arc<Self>) -> Result<Busy<M>, Refusal> {
        let was_busy = std::mem::replace(&mut self.state.lock().is_busy, true);
        match was_busy {
            true => Err(self.conflict("busy", "the session is running another call")),
            false => Ok(Busy(Arc::clone(self))),
        }
    }

    pub(super) fn conflict(&self, reason: &'static str, hint: &str) -> Refusal {
        let refusal = Refusal::new(Status::Rejected, Refusal::CONFLICT, reason, hint);
        Refusal { revision: Some(self.revision()), ..refusal }
    }
}

impl<M> Drop for Busy<M> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.is_busy, state.last_used) = (false, Instant::now());
    }
}
