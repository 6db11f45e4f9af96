//! Appending from many threads. Whoever finds the store idle commits, on its own thread, for
//! everyone then waiting, and passes the store to the next in line.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;

use super::error::{Error, Unavailable};
use super::event::{Entry, Event};
use super::receipt::{Receipt, Signed};
use super::record::Draft;
use super::schema::FILE_NAME;
use super::store::{RETRY_PAUSE, Store};

#[derive(Clone, Debug)]
pub struct Options {
    /// The log's folder, made if missing.
    pub dir: PathBuf,
    /// `$WREN_HOME`, which holds the signing key.
    pub home: PathBuf,
    /// `audit_path`: a JSON-lines copy of the chain.
    pub mirror: Option<PathBuf>,
}

/// An open audit log. Drop it before the process exits, so that SQLite folds its write-ahead file
/// into the log and leaves one file to copy.
pub struct Log {
    path: PathBuf,
    queue: Mutex<Queue>,
    failure: OnceLock<Arc<Error>>,
}

struct Queue {
    /// `None` while a thread is committing, and for good after a failure.
    idle: Option<Box<Store>>,
    waiting: Vec<Job>,
}

struct Job {
    drafts: Vec<Draft>,
    deadline: Instant,
    wake: SyncSender<Turn>,
}

/// A job's last record, once durable.
type Outcome = Result<Option<Signed>, Unavailable>;

enum Turn {
    Done(Box<Outcome>),
    Lead(Box<Store>),
}

impl Log {
    /// Opens the log, or begins one. Fails if its last record is not signed by a key in `home`.
    pub fn open(Options { dir, home, mirror }: Options) -> Result<Self, Error> {
        let store = Box::new(Store::open(&dir.join(FILE_NAME), &home, mirror.as_deref())?);
        let path = store.path.clone();
        let queue = Mutex::new(Queue { idle: Some(store), waiting: Vec::new() });
        Ok(Self { path, queue, failure: OnceLock::new() })
    }

    /// Records a request, and returns once the record is durable.
    ///
    /// `deadline` bounds only the wait for another process's lock, so a request that ran out of
    /// time is still recorded.
    pub fn append(&self, entry: Entry<'_>, deadline: Instant) -> Result<Receipt, Unavailable> {
        let draft = Draft::request(&entry).map_err(|error| self.stop(error))?;
        let signed = self.submit(vec![draft], deadline)?;
        signed.map(Receipt).ok_or_else(|| self.stop(Error::Internal("a record was lost".into())))
    }

    /// Records events in one commit, and returns once they are durable.
    pub fn record(&self, events: &[Event], deadline: Instant) -> Result<(), Unavailable> {
        let drafts: Result<_, _> = events.iter().map(|it| Draft::event(it.kind(), it)).collect();
        self.submit(drafts.map_err(|error| self.stop(error))?, deadline).map(drop)
    }

    /// Whether a write has failed. If so, every later one fails too.
    pub fn stopped(&self) -> bool {
        self.failure.get().is_some()
    }

    /// The SQLite file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn submit(&self, drafts: Vec<Draft>, deadline: Instant) -> Outcome {
        // Room for both turns that a job can get, so that no sender ever blocks.
        let (wake, turns) = sync_channel(2);
        let mut store = {
            let mut queue = self.queue.lock();
            self.running()?;
            queue.waiting.push(Job { drafts, deadline, wake });
            queue.idle.take()
        };
        loop {
            if let Some(store) = store.take() {
                self.lead(store);
            }
            match turns.recv() {
                Ok(Turn::Done(outcome)) => return self.running().and(*outcome),
                Ok(Turn::Lead(handed)) => store = Some(handed),
                Err(_) => return Err(self.stop(Error::Internal("a commit was abandoned".into()))),
            }
        }
    }

    /// Makes one attempt to commit all that is waiting.
    fn lead(&self, mut store: Box<Store>) {
        let mut batch = Vec::new();
        let attempt = catch_unwind(AssertUnwindSafe(|| self.commit(&mut store, &mut batch)));
        match attempt.unwrap_or_else(|_| Err(Error::Internal("the writer panicked".into()))) {
            Ok(outcomes) => {
                self.pass_on(store);
                for (job, outcome) in batch.iter().zip(outcomes) {
                    job.finish(outcome);
                }
            }
            // Dropping the store rolls back and frees the lock for other processes.
            Err(error) => {
                let stopped = self.stop(error);
                batch.iter().for_each(|job| job.finish(Err(stopped.clone())));
            }
        }
    }

    /// Moves the jobs that it settles into `batch`, and returns their outcomes.
    fn commit(&self, store: &mut Store, batch: &mut Vec<Job>) -> Result<Vec<Outcome>, Error> {
        match store.begin() {
            Err(Error::Locked { .. }) => {
                std::thread::sleep(RETRY_PAUSE);
                let now = Instant::now();
                batch.extend(self.queue.lock().waiting.extract_if(.., |job| job.deadline <= now));
                return Ok(vec![Err(Unavailable::Busy); batch.len()]);
            }
            begun => begun?,
        }
        *batch = std::mem::take(&mut self.queue.lock().waiting);
        let drafts: Vec<_> = batch.iter().flat_map(|job| &job.drafts).collect();
        let mut signed = store.push(&drafts)?.into_iter();
        store.commit()?;
        Ok(batch.iter().map(|job| Ok(signed.by_ref().take(job.drafts.len()).last())).collect())
    }

    fn pass_on(&self, store: Box<Store>) {
        let mut queue = self.queue.lock();
        match queue.waiting.first() {
            Some(next) => drop(next.wake.send(Turn::Lead(store))),
            None => queue.idle = Some(store),
        }
    }

    fn running(&self) -> Result<(), Unavailable> {
        self.failure.get().map_or(Ok(()), |error| Err(Unavailable::Stopped(error.clone())))
    }

    /// Stops for good, and turns away everyone waiting. The first failure is the one reported.
    fn stop(&self, error: Error) -> Unavailable {
        let first = self.failure.get_or_init(|| {
            let advice = error.advice();
            tracing::error!(
                "nothing more will be delivered: {error}. To recover, {advice}; then restart"
            );
            Arc::new(error)
        });
        let stopped = Unavailable::Stopped(first.clone());
        self.queue.lock().waiting.drain(..).for_each(|job| job.finish(Err(stopped.clone())));
        stopped
    }
}

impl Job {
    fn finish(&self, outcome: Outcome) {
        // Its thread waits for this message, so sending cannot fail.
        drop(self.wake.send(Turn::Done(Box::new(outcome))));
    }
}

impl std::fmt::Debug for Log {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Log").field("path", &self.path).finish_non_exhaustive()
    }
}
