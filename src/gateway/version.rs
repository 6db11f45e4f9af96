//! One loaded version of a project and its policies. A request sees one version from end to end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::sources::Sources;
use super::{Caller, Checker, Refusal, Settings};
use crate::audit::Event;
use crate::engine::{Engine, Limits, NoDriver, storage};
use crate::policy::{Access, Principal, Question};
use crate::project::{Connection, Fault, Faults, Place, Service, Watch};
use crate::sql::Catalog;

pub struct Version {
    pub(super) checker: Checker,
    pub(super) engine: Engine,
    service: Service,
    loaded_at: Instant,
    /// The caller outside a session.
    pub(super) caller: Caller,
    /// The caller while it lists what there is.
    pub(super) discovery: Access,
    pub(super) timeout: Duration,
    /// The log's folder, and its JSON-lines copy.
    pub(super) audit_paths: (PathBuf, Option<PathBuf>),
    /// Covers `sources` and the preset.
    pub(super) digest: String,
    sources: BTreeMap<String, String>,
    outdated: AtomicBool,
}

impl Version {
    /// Also gives the watch on the files as they were read.
    pub(super) fn load(settings: &Settings) -> Result<(Self, Watch), Faults> {
        let Sources { project, service, policies, files } = Sources::read(settings)?;
        let audit_paths = (service.audit_folder(&project)?, service.audit_copy(&project)?);
        let connection = service.connection(&project, settings.profile.as_deref())?;
        let catalog = Catalog::new(project.clone(), storage(&connection))?;
        let timeout = service.limits.query_timeout.unwrap_or(service.execution.deadline);
        let engine = engine(&connection, &catalog, &service, timeout)?;
        engine.warm();

        let digests = files.iter().map(|file| (file.path.display().to_string(), file.digest));
        let digests: Vec<_> =
            [("project".into(), project.digest)].into_iter().chain(digests).collect();
        let digest = digests.iter().fold(Sha256::new(), |all, (_, one)| all.chain_update(one));
        let checker = Checker::new(catalog, policies)?;
        let version = Self {
            digest: hex::encode(digest.chain_update(checker.policies().preset()).finalize()),
            sources: digests.into_iter().map(|(name, it)| (name, hex::encode(it))).collect(),
            caller: checker.caller(Principal::DIRECT),
            discovery: checker.policies().access(Principal::DISCOVERY),
            outdated: AtomicBool::new(false),
            checker,
            engine,
            service,
            loaded_at: Instant::now(),
            timeout,
            audit_paths,
        };
        version.warn();
        Ok((version, Watch::new(&project, &files)))
    }

    pub fn checker(&self) -> &Checker {
        &self.checker
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    /// Tells versions apart, and which is the later.
    pub fn loaded_at(&self) -> Instant {
        self.loaded_at
    }

    pub(super) fn loaded(&self) -> Event {
        let preset = self.checker.policies().preset().into();
        Event::Loaded { version: self.digest.clone(), preset, sources: self.sources.clone() }
    }

    /// For good: files that changed and changed back still need a reload.
    pub(super) fn outdate(&self) {
        self.outdated.store(true, Ordering::SeqCst);
    }

    pub(super) fn check_current(&self) -> Result<(), Refusal> {
        match self.outdated.load(Ordering::SeqCst) {
            true => Err(Refusal::sources_changed()),
            false => Ok(()),
        }
    }

    fn warn(&self) {
        let (project, policies) = (self.checker.catalog().project(), self.checker.policies());
        let warnings = project.warnings.iter().chain(self.checker.lineage().warnings());
        warnings.chain(policies.warnings()).for_each(|warning| tracing::warn!("{warning}"));

        let capability = policies.capability();
        let id = &capability.id;
        if !self.caller.access.decide(Question::invoke_capability(id)).allowed {
            tracing::warn!("the policy permits no capability: allow `invoke_component` for {id:?}");
        } else if !capability.sql {
            tracing::warn!("no statement can run: the first capability, {id:?}, lacks `sql: true`");
        }
    }
}

fn engine(
    connection: &Connection,
    catalog: &Catalog,
    service: &Service,
    timeout: Duration,
) -> Result<Engine, Fault> {
    let memory_bytes = service.limits.memory_mb.map(|mb| mb << 20);
    let limits = Limits { memory_bytes, ..Limits::of_server(timeout) };
    Engine::connect(connection, catalog, limits).map_err(|missing| {
        Fault::new(Place::file(&service.path), missing.to_string()).with_help(NoDriver::HELP)
    })
}
