//! The policies that a service puts in force.

use std::path::Path;
use std::sync::Arc;

use super::{Access, CedarFile, Principal, Role};
use crate::project::{AgentProfile, Capability, Fault, Faults, Name, Selection, Service};

/// A service's policy, its preset's policy if any, and the built-in one that its selection picks.
#[derive(Clone, Debug)]
pub struct Policies {
    files: Arc<[CedarFile]>,
    caller: Name,
    project: Name,
    preset: Name,
    profile: AgentProfile,
}

impl Policies {
    /// `preset` is a name that the operator chose over the service's default.
    pub fn new(
        service: &Service,
        preset: Option<&str>,
        profile: AgentProfile,
    ) -> Result<Self, Faults> {
        let preset = service.preset(preset)?;
        let (row, text) = built_in(preset.map_or(service.metadata_selection, |it| it.selection));
        let own = [Some(&service.policy), preset.and_then(|preset| preset.policy.as_ref())];
        let folder = service.path.parent().unwrap_or(Path::new(""));
        let own = own.into_iter().flatten().map(|file| {
            let label = file.path.strip_prefix(folder).unwrap_or(&file.path);
            CedarFile::parse(&label.to_string_lossy(), &file.path, &file.text)
        });
        let built_in = CedarFile::parse(&format!("preset:{row}"), Path::new(row), text);

        let mut faults = Faults::default();
        let files = own.chain([built_in]);
        let files =
            files.filter_map(|file| file.map_err(|it| faults.0.extend(it.0)).ok()).collect();
        faults.or(Self {
            files,
            caller: service.caller.clone(),
            project: service.project_id.clone(),
            preset: preset.map_or(row.into(), |preset| preset.name.clone()),
            profile,
        })
    }

    /// The access of the service's caller in `session`.
    pub fn access(&self, session: &str) -> Access {
        self.access_as(Role::Planner, session)
    }

    pub fn access_as(&self, role: Role, session: &str) -> Access {
        let (caller, project) = (self.caller.clone(), self.project.clone());
        let principal = Principal { caller, project, role, session: session.into() };
        Access::new(Arc::clone(&self.files), principal)
    }

    /// The preset in force, else the built-in one that `metadata_selection` amounts to.
    pub fn preset(&self) -> &str {
        &self.preset
    }

    /// The capability of a call that names none.
    pub fn capability(&self) -> &Capability {
        &self.profile.first
    }

    pub fn profile(&self) -> &AgentProfile {
        &self.profile
    }

    /// Whether every session of a caller gets the same decisions.
    pub fn ignore_sessions(&self) -> bool {
        !self.files.iter().any(CedarFile::may_read_session)
    }

    /// What stands in for a service file where there is none: no policy, and everything shown.
    pub fn open(project: &Name) -> Self {
        Self {
            files: Arc::default(),
            caller: Name::new_static("anyone"),
            project: project.clone(),
            preset: Name::new_static("full"),
            profile: AgentProfile::default(),
        }
    }

    /// The access that `caller`, else the service's own, has outside any session.
    pub fn access_of(&self, caller: Option<&str>, role: Role) -> Access {
        let mut principal = self.access_as(role, Principal::DIRECT).principal().clone();
        principal.caller = caller.map_or(principal.caller, Name::new);
        Access::new(Arc::clone(&self.files), principal)
    }

    /// The ids of the policies that the operator wrote, as a decision names them.
    pub fn own_ids(&self) -> impl Iterator<Item = Name> {
        let own = self.files.split_last().map_or(&[][..], |(_built_in, own)| own);
        own.iter().flat_map(CedarFile::ids)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Fault> {
        self.files.iter().flat_map(CedarFile::warnings)
    }
}

fn built_in(selection: Selection) -> (&'static str, &'static str) {
    macro_rules! preset {
        ($name:literal) => {
            ($name, include_str!(concat!("../../policies/presets/", $name, ".cedar")))
        };
    }
    match selection {
        Selection { structure: false, rules: false } => preset!("hidden"),
        Selection { structure: true, rules: false } => preset!("structure"),
        Selection { structure: false, rules: true } => preset!("rules"),
        Selection { structure: true, rules: true } => preset!("full"),
    }
}
