//! Which connection an unmanaged command uses.

use std::path::PathBuf;

use crate::project::{Environment, Fault, Faults, Place, Profile, Profiles, Project};

#[derive(Clone, Default, PartialEq, Eq)]
pub enum ConnectionSource {
    /// The project's profile, else the active one, else `<home>/connection_info.json`.
    #[default]
    Discovered,
    /// None, so that offline the project's `data_source` alone counts.
    Unused,
    Profile(String),
    File(PathBuf),
    /// The text of `--connection-info`.
    Json(String),
}

impl ConnectionSource {
    pub(super) fn profile(
        &self,
        environment: &Environment,
        project: &Project,
    ) -> Result<Profile, Faults> {
        let named = match self {
            Self::Unused => return Ok(Profile::new(Default::default(), Place::file("."))),
            Self::File(path) => return Profile::load(path),
            Self::Json(text) => return Profile::parse(text, Place::file("--connection-info")),
            Self::Profile(name) => Some(name.as_str()),
            Self::Discovered => project.profile.as_deref(),
        };
        let home = environment.home()?;
        let profiles = Profiles::load(&home)?;
        if let Some(name) = named.or(profiles.active.as_deref()) {
            return Ok(profiles.get(name)?.clone());
        }
        let file = home.join("connection_info.json");
        if file.exists() {
            return Profile::load(&file);
        }
        let help = "add one with `wren profile add`, or choose one with `wren profile switch`";
        let fault =
            Fault::new(Place::file(&profiles.path), "there is no active connection profile");
        Err(fault.with_help(help).into())
    }

    /// Whether variables are expanded. JSON from the caller is taken as it is, since a password in
    /// it may hold a `$`.
    pub(super) fn is_literal(&self) -> bool {
        matches!(self, Self::File(_) | Self::Json(_))
    }
}
