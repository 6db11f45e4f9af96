//! Ctrl-C, for a command that has something to finish first.

use std::sync::Arc;
use std::{io, process, thread};

use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};

use crate::engine::Cancel;

/// What shells report for a process that Ctrl-C has ended.
pub const INTERRUPTED: i32 = 130;

/// Ctrl-C cancels the call in the returned slot, or ends the process if there is none.
pub fn cancel_on_interrupt() -> io::Result<Arc<Mutex<Option<Cancel>>>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;
    let slot = Arc::<Mutex<Option<Cancel>>>::default();
    let running = Arc::clone(&slot);
    thread::Builder::new().spawn(move || {
        while runtime.block_on(interrupts.recv()).is_some() {
            running.lock().take().unwrap_or_else(|| process::exit(INTERRUPTED)).cancel();
        }
    })?;
    Ok(slot)
}
