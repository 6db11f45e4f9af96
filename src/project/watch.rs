//! Noticing that what was loaded is no longer what is on disk.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::fault::Findings;
use super::{Fingerprint, Project, layout};

/// The files behind a running service.
///
/// A look lists the source folders and asks for each file's metadata, so it belongs on a timer and
/// not in the path of a request.
#[derive(Clone, Debug)]
pub struct Watch {
    root: PathBuf,
    sources: BTreeSet<PathBuf>,
    files: Vec<Fingerprint>,
}

impl Watch {
    /// Watches the sources of `project` and `extra` files, such as those of a service.
    pub fn new(project: &Project, extra: &[Fingerprint]) -> Self {
        Self {
            root: project.root.clone(),
            sources: project.sources.iter().map(|source| source.path.clone()).collect(),
            files: project.sources.iter().chain(extra).cloned().collect(),
        }
    }

    /// A file that was changed, added or removed since it was loaded. Saving the same bytes again
    /// is no change.
    pub fn changed(&mut self) -> Option<PathBuf> {
        let edited = self.files.iter_mut().find_map(|file| match file.still_holds() {
            true => None,
            false => Some(file.path.clone()),
        });
        edited.or_else(|| self.added())
    }

    fn added(&self) -> Option<PathBuf> {
        let findings = Findings::default();
        let mut listed = layout::list(&self.root, &findings).into_iter();
        let added = listed.find_map(|(path, role)| {
            let path = self.root.join(path);
            // A file that cannot be read was passed over when loading, too.
            (role.is_source() && !self.sources.contains(&path) && role.counts(&path))
                .then_some(path)
        });
        added.or_else(|| Some(self.root.join(&findings.finish().err()?.0.first()?.place.file)))
    }
}
