//! Steps 1 to 4 for an administrator, who has the files but no running service.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;

use super::{Caller, Checker, Compliant, Refusal, Settings, Status, Trace};
use crate::engine::storage;
use crate::policy::{Access, Policies, Principal};
use crate::project::{Connection, Faults, ModelSource, Project, Service};
use crate::sql::{self, Catalog};

/// The files that an administrator's command is about.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// The project's folder.
    pub project: PathBuf,
    /// Without one there is no Cedar policy, and only the project's declarations count.
    pub service_config: Option<PathBuf>,
    pub profile: Option<String>,
    pub agent_profile: Option<PathBuf>,
}

/// What steps 1 to 4 made of a statement.
pub struct Judgement {
    pub outcome: Result<Compliant, Refusal>,
    pub trace: Trace,
}

/// A judgement in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Allowed,
    Rejected,
    Denied,
}

impl Subject {
    /// `preset` is a name to use in place of the service's default.
    pub fn checker(&self, preset: Option<&str>) -> Result<Checker, Faults> {
        let Some(service_config) = self.service_config.clone() else {
            let project = Project::load(&self.project)?;
            let policies = Policies::open(&project.name);
            return Checker::offline(Arc::new(project), None, policies);
        };
        Checker::load(&Settings {
            project: self.project.clone(),
            service_config,
            profile: self.profile.clone(),
            preset: preset.map(str::to_owned),
            agent_profile: self.agent_profile.clone(),
        })
    }

    pub fn service(&self) -> Result<Option<Service>, Faults> {
        self.service_config.as_deref().map(Service::load).transpose()
    }
}

impl Checker {
    /// Where the databases are not at hand, they are taken to be those that the models name.
    pub(super) fn offline(
        project: Arc<Project>,
        connection: Option<&Connection>,
        policies: Policies,
    ) -> Result<Self, Faults> {
        let mut storage =
            connection.map_or_else(|| sql::Storage::of(&project.data_source), storage);
        if storage.databases.is_empty() {
            let named = project.models.iter().filter_map(|model| match &model.source {
                ModelSource::Table(table) => table.catalog.clone(),
                ModelSource::Sql(_) => None,
            });
            storage.databases = named.collect::<IndexSet<_>>().into_iter().collect();
        }
        Self::new(Catalog::new(project, storage)?, policies)
    }

    /// The caller that Cedar knows as `id`, else the service's own, outside any session.
    pub fn caller_named(&self, id: Option<&str>) -> Caller {
        match id {
            Some(id) => self.caller_with(self.policies.access_of(id), self.policies.capability()),
            None => self.caller(Principal::DIRECT),
        }
    }

    /// Is judged as `caller` is, but is told every hint and repair. Never answer a request so.
    pub fn unfiltered(&self, caller: &Caller) -> Caller {
        let no_policies = Arc::new(Access::new(Arc::default(), caller.access.principal().clone()));
        Caller {
            access: Arc::clone(&caller.access),
            properties: Arc::clone(&caller.properties),
            exposure: self.exposure(&no_policies, &caller.properties, &caller.capability),
            capability: caller.capability.clone(),
            context: Default::default(),
        }
    }

    /// Admits `tool` and takes steps 1 to 4. As in a server, a panic is a refusal.
    pub fn judge(&self, caller: &Caller, tool: &str, sql: &str) -> Judgement {
        let mut trace = Trace::default();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            sql::with_stack(|| self.admit(caller, tool, &mut trace)?.check(sql, &mut trace))
        }));
        Judgement { outcome: outcome.unwrap_or_else(|_| Err(Refusal::panicked())), trace }
    }
}

impl Judgement {
    /// The tool that a statement is judged for, unless another is named.
    pub const TOOL: &str = "run_sql";

    pub fn ruling(&self) -> Ruling {
        match &self.outcome {
            Ok(_) => Ruling::Allowed,
            Err(refusal) if refusal.status == Status::Denied => Ruling::Denied,
            Err(_) => Ruling::Rejected,
        }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allowed => "allowed",
            Self::Rejected => "rejected",
            Self::Denied => "denied",
        })
    }
}
