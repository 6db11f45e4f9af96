//! `wren profile switch`.

use std::path::Path;

use crate::cli::Outcome;
use crate::cli::output::finish;
use crate::project::Profiles;

pub fn run(home: &Path, name: &str) -> Outcome {
    Profiles::edit(home, |all| {
        all.get(name)?;
        all.active = Some(name.into());
        Ok(())
    })?;
    finish(format_args!("Active profile: {name}"))
}
