//! `wren context instructions`.

use std::process::ExitCode;

use super::Folder;
use crate::cli::output::finish;
use crate::cli::{Outcome, workspace};
use crate::project::Project;

pub fn run(folder: &Folder) -> Outcome {
    let pipeline = workspace::offline(Project::load(&folder.root()?)?)?;
    match pipeline.context().knowledge().instructions() {
        text if text.is_empty() => Ok(ExitCode::SUCCESS),
        text => finish(text),
    }
}
