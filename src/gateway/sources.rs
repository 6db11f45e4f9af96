//! From the operator's files to what the pipeline needs.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use super::Checker;
use crate::policy::Policies;
use crate::project::{AgentProfile, Faults, Fingerprint, Project, Service};
use crate::sql;

/// Where a service's files are, and what the operator chose on the command line.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The project's folder.
    pub project: PathBuf,
    pub service_config: PathBuf,
    /// A connection profile, in place of the service's `connection`.
    pub profile: Option<String>,
    pub preset: Option<String>,
    /// A folder with a `capabilities.yml`.
    pub agent_profile: Option<PathBuf>,
    /// Who makes the calls that name no caller, in place of the service's `caller`.
    pub caller: Option<String>,
}

/// Every file of a service, read once and found valid.
pub(super) struct Sources {
    pub project: Arc<Project>,
    pub service: Service,
    pub policies: Policies,
    /// The files outside the project.
    pub files: Vec<Fingerprint>,
}

impl Checker {
    /// Reads a service's files, and opens neither its database nor its audit log.
    pub fn load(settings: &Settings) -> Result<Self, Faults> {
        let Sources { project, service, policies, files: _ } = Sources::read(settings)?;
        // A machine that only checks, as in CI, may have neither the profile nor its secrets.
        let connection = match service.connection(&project, settings.profile.as_deref()) {
            Err(faults) if settings.profile.is_some() => return Err(faults),
            connection => connection.ok(),
        };
        Self::offline(project, connection.as_ref(), policies)
    }
}

impl Sources {
    pub fn read(settings: &Settings) -> Result<Self, Faults> {
        let (project, service) = thread::scope(|scope| {
            let service = scope.spawn(|| sql::with_stack(|| read_service(settings)));
            let project = Project::load(&settings.project);
            (project, service.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        match (project, service) {
            (Ok(project), Ok((service, policies, files))) => {
                Ok(Self { project: Arc::new(project), service, policies, files })
            }
            (project, service) => {
                let faults = project.err().into_iter().chain(service.err());
                Err(Faults(faults.flat_map(|faults| faults.0).collect()))
            }
        }
    }
}

fn read_service(settings: &Settings) -> Result<(Service, Policies, Vec<Fingerprint>), Faults> {
    let service = Service::load(&settings.service_config)?;
    let profile = settings.agent_profile.as_deref().map(AgentProfile::load);
    let (profile, file) = profile.transpose()?.unzip();
    let preset = settings.preset.as_deref();
    let policies = Policies::new(&service, preset, profile.unwrap_or_default())?;
    let files = service.files.iter().cloned().chain(file).collect();
    Ok((service, policies, files))
}
