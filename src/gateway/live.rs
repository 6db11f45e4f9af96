//! The version in force: loaded at start-up, stopped when its files change, replaced by a reload.
//! Each of those is recorded.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::Settings;
use super::version::Version;
use crate::audit::{self, Event, Log};
use crate::project::{Faults, Watch};

/// How long an event waits for another process's lock on the log.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why a service could not start or reload.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum LoadError {
    #[error(transparent)]
    Files(#[from] Faults),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Log(#[from] audit::Error),
    #[error(transparent)]
    #[diagnostic(transparent)]
    Record(#[from] audit::Unavailable),
    #[error("`audit_dir` and `audit_path` change only with a restart")]
    LogMoved,
    #[error("cannot start a thread: {0}")]
    Thread(#[from] std::io::Error),
}

pub(super) struct Live {
    pub log: Log,
    settings: Settings,
    version: RwLock<Arc<Version>>,
    /// Held throughout a look or a reload, so that a change is laid at the right version's door.
    sentry: Mutex<Sentry>,
}

enum Sentry {
    Watching(Watch),
    Noticed(PathBuf),
    Recorded,
}

impl Live {
    pub fn start(settings: Settings, home: &Path, service: &str) -> Result<Self, LoadError> {
        let (version, watch) = Version::load(&settings)?;
        let (dir, mirror) = version.audit_paths.clone();
        let log = Log::open(audit::Options { dir, home: home.into(), mirror })?;
        log.record(&[Event::started(service), version.loaded()], Instant::now() + PATIENCE)?;
        let sentry = Mutex::new(Sentry::Watching(watch));
        Ok(Self { log, settings, version: RwLock::new(Arc::new(version)), sentry })
    }

    pub fn version(&self) -> Arc<Version> {
        Arc::clone(&self.version.read())
    }

    pub fn look_for_changes(&self) {
        self.look(&mut self.sentry.lock());
    }

    pub fn reload(&self) -> Result<(), LoadError> {
        let mut sentry = self.sentry.lock();
        self.look(&mut sentry);
        let (version, watch) = Version::load(&self.settings)?;
        let previous = self.version();
        if previous.audit_paths != version.audit_paths {
            return Err(LoadError::LogMoved);
        }
        self.log.record(&[version.loaded()], Instant::now() + PATIENCE)?;
        *self.version.write() = Arc::new(version);
        *sentry = Sentry::Watching(watch);
        Ok(())
    }

    fn look(&self, sentry: &mut Sentry) {
        let version = self.version();
        if let Sentry::Watching(watch) = sentry
            && let Some(file) = watch.changed()
        {
            version.outdate();
            tracing::warn!("{file:?} has changed: nothing is served until SIGHUP or a restart");
            *sentry = Sentry::Noticed(file);
        }
        if let Sentry::Noticed(file) = sentry {
            let files = vec![file.display().to_string()];
            let event = Event::SourcesChanged { version: version.digest.clone(), files };
            if self.log.record(&[event], Instant::now() + PATIENCE).is_ok() {
                *sentry = Sentry::Recorded;
            }
        }
    }
}
