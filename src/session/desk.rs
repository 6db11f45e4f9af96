//! One caller's sessions under one version of the files, and their limits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};

use super::state::Callers;
use super::{Session, new_id, reloaded};
use crate::gateway::{Refusal, Status, Version};
use crate::policy::Principal;

const MAX_SESSIONS: usize = 64;
const MAX_REPLIES: u32 = 64;
/// Of the replies that all of a caller's sessions keep.
const MAX_KEPT_BYTES: usize = 256 << 20;

pub struct Desk<M> {
    pub(super) loaded_at: Instant,
    /// Stands in for a session in calls that name none.
    pub direct: Arc<Session<M>>,
    /// The same while the caller finds out what there is.
    pub(super) discovery: Session<M>,
    open: Mutex<HashMap<String, Arc<Session<M>>>>,
    /// The ids of the sessions that the last reload ended.
    outdated: Vec<String>,
    /// Working out what a caller may see of a large project is slow, so sessions share it unless
    /// a policy tells them apart.
    shared: Option<Arc<Callers>>,
    idle: Duration,
}

impl<M> Desk<M> {
    pub(super) fn new(version: &Version, previous: Option<&Self>) -> Self {
        let shared = version.checker().policies().ignore_sessions().then(Arc::default);
        let idle = version.service().idle;
        let standing = |id: &str| Session::new(id.into(), shared.clone(), Some(idle));
        Self {
            loaded_at: version.loaded_at(),
            direct: Arc::new(standing(Principal::DIRECT)),
            discovery: standing(Principal::DISCOVERY),
            open: Mutex::default(),
            outdated: previous.map_or(Vec::new(), |desk| desk.live().keys().cloned().collect()),
            shared,
            idle,
        }
    }

    pub(super) fn open(&self) -> Result<String, Refusal> {
        let mut live = self.live();
        if live.len() >= MAX_SESSIONS {
            return Err(full("too many sessions are open; close one"));
        }
        let id = new_id();
        live.insert(id.clone(), Arc::new(Session::new(id.clone(), self.shared.clone(), None)));
        Ok(id)
    }

    pub(super) fn find(&self, id: &str) -> Result<Arc<Session<M>>, Refusal> {
        let session = self.live().get(id).cloned();
        session.inspect(|session| session.touch()).ok_or_else(|| {
            if self.outdated.iter().any(|ended| ended == id) {
                return reloaded();
            }
            let hint = "the session has ended; open another";
            Refusal::new(Status::Rejected, "session", Refusal::SESSION_EXPIRED, hint)
        })
    }

    /// Whether it was open.
    pub(super) fn close(&self, id: &str) -> bool {
        self.live().remove(id).is_some()
    }

    /// Fails if the session could not keep another reply.
    pub(super) fn check_room(&self, session: &Session<M>) -> Result<(), Refusal> {
        let kept: usize = self.live().values().map(|session| session.kept_bytes()).sum();
        match session.revision() < MAX_REPLIES && kept < MAX_KEPT_BYTES {
            true => Ok(()),
            false => Err(full("the session can keep no more replies; close it and open another")),
        }
    }

    fn live(&self) -> MutexGuard<'_, HashMap<String, Arc<Session<M>>>> {
        let mut open = self.open.lock();
        open.retain(|_, session| session.is_live(self.idle));
        open
    }
}

fn full(hint: &str) -> Refusal {
    Refusal::new(Status::Unavailable, "service_unavailable", "session_limit", hint)
}
