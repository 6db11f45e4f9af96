//! The thread that keeps deadlines and speaks HTTP, while each task blocks a thread of its own.

use std::io;
use std::time::Instant;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;

use crate::engine::Cancel;

pub struct Background {
    handle: Handle,
    runtime: Option<Runtime>,
}

/// Stops a task's model calls and queries when its time is up or its caller cancels it.
pub struct Timer {
    pub stop: Cancel,
    handle: Handle,
    waiting: JoinHandle<()>,
}

impl Background {
    pub fn start() -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("agent").enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub fn start_blocking(&self, work: impl FnOnce() + Send + 'static) {
        self.handle.spawn_blocking(work);
    }

    pub fn timer(&self, deadline: Instant, by_caller: Cancel) -> Timer {
        let stop = Cancel::new();
        let stopping = stop.clone();
        let waiting = self.handle.spawn(async move {
            _ = tokio::time::timeout_at(deadline.into(), by_caller.cancelled()).await;
            stopping.cancel();
        });
        Timer { stop, handle: self.handle.clone(), waiting }
    }
}

impl Drop for Background {
    /// Waiting for the runtime would panic if its owner is dropped inside another.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Timer {
    /// Blocks until `work` ends, or drops it when the task is stopped.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.handle.block_on(async {
            tokio::select! {
                biased;
                () = self.stop.cancelled() => None,
                done = work => Some(done),
            }
        })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.waiting.abort();
    }
}
