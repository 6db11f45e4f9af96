//! The version in force: loaded at start-up, stopped when its files change, replaced by a reload.
//! Each of those is recorded.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::roster::Roster;
use super::version::Version;
use super::{Meter, Settings};
use crate::audit::{self, Event, Log};
use crate::project::{Faults, Service, Watch};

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
    pub meter: Meter,
    settings: Settings,
    roster: RwLock<Arc<Roster>>,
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
        let (roster, watch) = Roster::load(&settings)?;
        let (dir, mirror) = roster.usual.common.audit_paths.clone();
        let log = Log::open(audit::Options { dir, home: home.into(), mirror })?;
        log.record(&[Event::started(service), roster.usual.loaded()], Instant::now() + PATIENCE)?;
        let sentry = Mutex::new(Sentry::Watching(watch));
        let roster = RwLock::new(Arc::new(roster));
        Ok(Self { log, meter: Meter::default(), settings, roster, sentry })
    }

    pub fn version(&self) -> Arc<Version> {
        Arc::clone(&self.roster.read().usual)
    }

    pub fn roster(&self) -> Arc<Roster> {
        Arc::clone(&self.roster.read())
    }

    pub fn look_for_changes(&self) {
        self.look(&mut self.sentry.lock());
    }

    pub fn reload(&self) -> Result<(), LoadError> {
        let mut sentry = self.sentry.lock();
        self.look(&mut sentry);
        let (roster, watch) = Roster::load(&self.settings)?;
        if self.version().common.audit_paths != roster.usual.common.audit_paths {
            return Err(LoadError::LogMoved);
        }
        self.log.record(&[roster.usual.loaded()], Instant::now() + PATIENCE)?;
        *self.roster.write() = Arc::new(roster);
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
        if !matches!(sentry, Sentry::Watching(_))
            && !version.service().callers.is_empty()
            && let Ok(newer) = Service::load(&self.settings.service_config)
        {
            self.roster().revoke_absent(&newer);
        }
        if let Sentry::Noticed(file) = sentry {
            let files = vec![file.display().to_string()];
            let event = Event::SourcesChanged { version: version.common.digest.clone(), files };
            if self.log.record(&[event], Instant::now() + PATIENCE).is_ok() {
                *sentry = Sentry::Recorded;
            }
        }
    }
}
