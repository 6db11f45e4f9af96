//! The capability under which a call is made. Policies can grant or withhold it by name.

use std::path::Path;

use serde::Deserialize;

use crate::project::{Fault, Fingerprint, Name, Place, read_text};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Capability {
    pub id: Name,
    /// Whether it includes running SQL.
    #[serde(default)]
    pub sql: bool,
}

impl Default for Capability {
    fn default() -> Self {
        Self { id: Name::new_static("query"), sql: true }
    }
}

impl Capability {
    /// The first in the `capabilities.yml` of an agent profile.
    pub fn first_in(profile: &Path) -> Result<(Self, Fingerprint), Fault> {
        #[derive(Deserialize)]
        struct File {
            capabilities: Vec<Capability>,
        }
        let path = profile.join("capabilities.yml");
        let fault =
            |message| Fault::new(Place::file(&path), message).with_code("invalid_capabilities");
        let (text, fingerprint) = read_text(&path)?;
        let file: File = serde_saphyr::from_str(&text)
            .map_err(|error| fault(error.without_snippet().to_string()))?;
        let first = file.capabilities.into_iter().next();
        Ok((first.ok_or_else(|| fault("`capabilities` is empty".into()))?, fingerprint))
    }
}
