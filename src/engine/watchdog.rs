//! One thread that interrupts the queries that are overdue or cancelled.

use std::io;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::{EngineError, ErrorClass, Limits};

/// A database forgets an interrupt that comes before its query starts, so we keep sending them.
const REPEAT: Duration = Duration::from_millis(5);
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// How often a driver that waits for a server asks its [`Check`].
pub(super) const TICK: Duration = Duration::from_millis(20);

/// Fails once a wait should end.
pub(super) type Check<'a> = &'a dyn Fn() -> Result<(), EngineError>;

/// A [`Check`] that passes for `limit` from now.
pub(super) fn within(limit: Duration) -> impl Fn() -> Result<(), EngineError> {
    let started = Instant::now();
    move || match started.elapsed() < limit {
        true => Ok(()),
        false => Err(EngineError::new(ErrorClass::Timeout, "the database did not answer in time")),
    }
}

/// Stops, from any thread, the queries that were or will be run with it or a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<CancelState>);

#[derive(Debug, Default)]
struct CancelState {
    cancelled: CancellationToken,
    watchdogs: Mutex<Vec<Weak<Shared>>>,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn cancel(&self) {
        self.0.cancelled.cancel();
        for shared in self.0.watchdogs.lock().iter().filter_map(Weak::upgrade) {
            // With the lock held, the watchdog is not between reading the flag and going to sleep.
            let _state = shared.state.lock();
            shared.wake.notify_one();
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.is_cancelled()
    }

    /// Waits until it is used.
    pub async fn cancelled(&self) {
        self.0.cancelled.cancelled().await;
    }

    fn report_to(&self, shared: Weak<Shared>) {
        let mut watchdogs = self.0.watchdogs.lock();
        if !watchdogs.iter().any(|known| known.ptr_eq(&shared)) {
            watchdogs.push(shared);
        }
    }
}

pub(super) struct Watchdog {
    shared: Arc<Shared>,
    thread: Option<io::Result<JoinHandle<()>>>,
}

struct Shared {
    limits: Limits,
    state: Mutex<State>,
    wake: Condvar,
}

struct State {
    running: HashMap<u64, Running>,
    next_id: u64,
    last_used: Instant,
    closing: bool,
}

struct Running {
    started: Instant,
    cancel: Cancel,
    interrupt: Box<dyn Fn() + Send>,
}

impl Watchdog {
    pub fn start(limits: Limits, on_idle: impl Fn() + Send + 'static) -> Self {
        let state = State {
            running: HashMap::default(),
            next_id: 0,
            last_used: Instant::now(),
            closing: false,
        };
        let shared = Arc::new(Shared { limits, state: Mutex::new(state), wake: Condvar::new() });
        let patrolled = Arc::clone(&shared);
        let thread = thread::Builder::new()
            .name("engine-watchdog".into())
            .spawn(move || patrolled.patrol(on_idle));
        Self { shared, thread: Some(thread) }
    }

    /// Starts a query's clock.
    pub fn watch<'a>(&'a self, cancel: &'a Cancel) -> Result<Watch<'a>, EngineError> {
        if let Some(Err(error)) = &self.thread {
            return Err(EngineError::other(format_args!("no thread to keep deadlines: {error}")));
        }
        cancel.report_to(Arc::downgrade(&self.shared));
        Ok(Watch { shared: &self.shared, cancel, started: Instant::now() })
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.shared.state.lock().closing = true;
        self.shared.wake.notify_one();
        if let Some(Ok(thread)) = self.thread.take() {
            drop(thread.join());
        }
    }
}

impl Shared {
    /// Never sleeps longer than the timeout, so a query that starts meanwhile need not wake it.
    fn patrol(&self, on_idle: impl Fn()) {
        let Limits { timeout, release_after, memory_bytes: _ } = self.limits;
        let mut state = self.state.lock();
        while !state.closing {
            let mut sleep = timeout.min(LONGEST_SLEEP);
            for query in state.running.values() {
                let mut left = timeout.saturating_sub(query.started.elapsed());
                if left.is_zero() || query.cancel.is_cancelled() {
                    (query.interrupt)();
                    left = REPEAT;
                }
                sleep = sleep.min(left);
            }
            if let Some(release_after) = release_after {
                let left = release_after.saturating_sub(state.last_used.elapsed());
                sleep = sleep.min(if left.is_zero() { release_after } else { left });
            }
            self.wake.wait_for(&mut state, sleep.max(REPEAT));

            let idle = release_after.is_some_and(|after| state.last_used.elapsed() >= after);
            if idle && state.running.is_empty() {
                MutexGuard::unlocked(&mut state, &on_idle);
            }
        }
    }
}

/// The clock and the cancellation of one query.
pub(super) struct Watch<'a> {
    shared: &'a Shared,
    cancel: &'a Cancel,
    started: Instant,
}

impl Watch<'_> {
    /// Fails if the query should stop.
    pub fn check(&self) -> Result<(), EngineError> {
        let timeout = self.shared.limits.timeout;
        if self.cancel.is_cancelled() {
            return Err(EngineError::new(ErrorClass::Cancelled, "the query was cancelled"));
        }
        if self.started.elapsed() >= timeout {
            let message = format!("the query ran past its time limit of {timeout:?}; narrow it");
            return Err(EngineError::new(ErrorClass::Timeout, message));
        }
        Ok(())
    }

    pub fn time_left(&self) -> Duration {
        self.shared.limits.timeout.saturating_sub(self.started.elapsed())
    }

    /// Does `work`. Once the query should stop, `interrupt` is called again and again from another
    /// thread, but never after this returns. It must not block.
    pub fn interruptible<T>(
        &self,
        interrupt: impl Fn() + Send + 'static,
        work: impl FnOnce() -> Result<T, EngineError>,
    ) -> Result<T, EngineError> {
        let _entry = self.enter(Box::new(interrupt));
        self.check()?;
        work()
    }

    fn enter(&self, interrupt: Box<dyn Fn() + Send>) -> Entry<'_> {
        let mut state = self.shared.state.lock();
        let id = state.next_id;
        state.next_id = id.wrapping_add(1);
        let query = Running { started: self.started, cancel: self.cancel.clone(), interrupt };
        state.running.insert(id, query);
        // After a slow start, the deadline may fall well before the watchdog's next round.
        if self.started.elapsed() > REPEAT {
            self.shared.wake.notify_one();
        }
        Entry { shared: self.shared, id }
    }
}

struct Entry<'a> {
    shared: &'a Shared,
    id: u64,
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.running.remove(&self.id);
        state.last_used = Instant::now();
    }
}
