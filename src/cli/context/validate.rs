//! `wren context validate`.

use std::process::ExitCode;

use super::Folder;
use crate::cli::Outcome;
use crate::cli::output::{finish, note};
use crate::project::{self, Fault, Faults, Place, Profiles, Project};
use crate::unmanaged::{Options, Pipeline};

const WARNINGS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: Folder,
    /// Fail on a warning too
    #[arg(long)]
    strict: bool,
    /// Which descriptions to ask for
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    level: Level,
    /// List every warning, not only the first ten
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, clap::ValueEnum)]
enum Level {
    /// None
    Error,
    /// Those of models and views
    #[default]
    Warning,
    /// Those of columns too
    Strict,
}

pub fn run(Args { folder, strict, level, verbose }: Args) -> Outcome {
    let offline = Options { offline: true, ..Options::default() };
    let opened = Project::load(&folder.root()?).and_then(|it| Pipeline::open(it, &offline));
    let (errors, warnings) = match &opened {
        Ok(pipeline) => findings(pipeline, level),
        Err(Faults(errors)) => (errors.clone(), Vec::new()),
    };
    if let (Ok(pipeline), [], []) = (&opened, errors.as_slice(), warnings.as_slice()) {
        let Project { models, views, relationships, .. } = pipeline.project();
        let (models, views, links) = (models.len(), views.len(), relationships.len());
        return finish(format_args!(
            "Valid — {models} models, {views} views, {links} relationships."
        ));
    }

    let shown = if verbose { usize::MAX } else { WARNINGS_SHOWN };
    let mut report =
        section("Errors", &errors, usize::MAX) + &section("Warnings", &warnings, shown);
    report += &format!("{} warning(s), {} error(s).", warnings.len(), errors.len());
    finish(report)?;
    let has_failed = !errors.is_empty() || strict && !warnings.is_empty();
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The errors and the warnings of a project that loads.
fn findings(pipeline: &Pipeline, level: Level) -> (Vec<Fault>, Vec<Fault>) {
    let project = pipeline.project();
    if !pipeline.knows_dialect() {
        let name = pipeline.data_source();
        note(format_args!("Note: there is no driver for `{name}`, so the SQL is not checked."));
    }
    let is_view = |fault: &Fault| project.views.iter().any(|view| view.place == fault.place);
    let (errors, mut warnings): (Vec<_>, Vec<_>) =
        pipeline.unusable_definitions().iter().cloned().partition(is_view);
    warnings.extend_from_slice(&project.warnings);
    if let Some(name) = &project.profile {
        let profiles = project::home().and_then(|home| Profiles::load(&home));
        let found = profiles.and_then(|profiles| Ok(profiles.get(name).map(drop)?));
        warnings.extend(found.err().unwrap_or_default().0);
    }

    let mut ask = |wanted_at: Level, what: String, description: &Option<String>, place: &Place| {
        if level >= wanted_at && description.as_ref().is_none_or(|text| text.trim().is_empty()) {
            warnings.push(Fault::new(place.clone(), format!("{what} has no description")));
        }
    };
    for model in &project.models {
        ask(Level::Warning, format!("model `{}`", model.name), &model.description, &model.place);
    }
    for view in &project.views {
        ask(Level::Warning, format!("view `{}`", view.name), &view.description, &view.place);
    }
    for id in project.columns() {
        let what = format!("column `{}`", project.column_name(id));
        ask(Level::Strict, what, &project[id].description, &project[id].place);
    }
    (errors, warnings)
}

fn section(title: &str, faults: &[Fault], shown: usize) -> String {
    if faults.is_empty() {
        return String::new();
    }
    let mut lines: Vec<_> =
        faults.iter().take(shown).map(|fault| fault.to_string().replace('\n', "\n  ")).collect();
    let more = faults.len() - lines.len();
    lines.extend((more > 0).then(|| format!("and {more} more; `--verbose` lists them")));
    format!("{title}:\n  {}\n\n", lines.join("\n  "))
}
