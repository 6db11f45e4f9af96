//! What people wrote down about the data: prose, saved queries and dashboards.

use super::{Name, Place};

/// A Markdown or text file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// Relative to the project, with `/` between its parts.
    pub path: String,
    /// The file as written.
    pub text: String,
    pub(super) prose_start: usize,
}

impl Document {
    /// The text after the front matter, which may name denied columns.
    pub fn prose(&self) -> &str {
        self.text.get(self.prose_start..).unwrap_or_default()
    }
}

/// A question with the SQL that answers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedQuery {
    pub nl: String,
    pub sql: String,
    /// Who saved it; `user` by default.
    pub source: Name,
    pub datasource: Option<Name>,
    pub tags: Vec<Name>,
    pub created_at: Option<String>,
    pub place: Place,
}

/// A folder under `apps/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dashboard {
    pub name: Name,
    /// The text of its HTML and JavaScript files.
    pub scripts: Vec<String>,
    /// Whether a script could not be read, so that `scripts` may miss queries.
    pub incomplete: bool,
    pub place: Place,
}
