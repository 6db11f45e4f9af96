//! `wren context set-profile`.

use super::Folder;
use crate::cli::Outcome;
use crate::cli::output::finish;
use crate::project::{self, Profiles, set_project_keys};

#[derive(clap::Args)]
pub struct Args {
    /// The profile
    name: String,
    #[command(flatten)]
    folder: Folder,
}

pub fn run(Args { name, folder }: Args) -> Outcome {
    let root = folder.root()?;
    let datasource = Profiles::load(&project::home()?)?.get(&name)?.datasource()?;
    set_project_keys(&root, &[("profile", &name), ("data_source", &datasource)])?;
    finish(format_args!("Bound profile '{name}'.\n  profile: {name}\n  data_source: {datasource}"))
}
