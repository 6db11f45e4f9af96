//! What the administrator's commands share: finding the files, printing, and exit codes.
//!
//! Each exits 0 if all is well, 1 if it found what it looks for, and 2 if it could not look.

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use miette::IntoDiagnostic;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::{Failure, Outcome};
use crate::audit::visible;
use crate::gateway::{Refusal, Settings, Subject};
use crate::project::{self, Discovery, Fault, Place};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const HEADING: Style = Style::new().bold();

const SOURCE_ENDINGS: &str = "yml yaml md cedar sql duckdb sqlite csv tsv parquet";

/// Which project, under which service file.
#[derive(clap::Args)]
#[command(next_help_heading = "Project")]
pub struct Files {
    /// The project's folder [default: the nearest one, upward from here]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// The service file [default: the project's service.yml]
    #[arg(long, value_name = "FILE")]
    service_config: Option<PathBuf>,
    /// A connection profile to use instead of the service's connection
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// What the caller may see: hidden, structure, rules, full, or a declared preset
    #[arg(long, value_name = "NAME")]
    pub policy_preset: Option<String>,
    /// A folder whose capabilities.yml names the capability that policies are asked about
    #[arg(long, value_name = "DIR")]
    agent_profile: Option<PathBuf>,
}

impl Files {
    /// For a command that serves, and so needs a service file.
    pub fn settings(&self, caller: Option<&str>) -> Result<Settings, Failure> {
        let project = project::discover(self.project.as_deref(), Discovery::Managed)?;
        let usual = || nearby(&project.join("service.yml"));
        Ok(Settings {
            service_config: self.service_config.clone().unwrap_or_else(usual),
            profile: self.profile.clone(),
            preset: self.policy_preset.clone(),
            agent_profile: self.agent_profile.clone(),
            caller: caller.map(str::to_owned),
            project,
        })
    }

    pub fn subject(&self) -> Result<Subject, Failure> {
        let project = project::discover(self.project.as_deref(), Discovery::Managed)?;
        let usual = || Some(nearby(&project.join("service.yml"))).filter(|file| file.exists());
        let service_config = self.service_config.clone().or_else(usual);
        if service_config.is_none() {
            if self.policy_preset.is_some() {
                return Err(miette::miette!("`--policy-preset` needs a service file").into());
            }
            let note = "the project has no `service.yml`, so no Cedar policy is asked";
            let _ = writeln!(anstream::stderr(), "{DOUBTFUL}note{DOUBTFUL:#}: {note}");
        }
        let (profile, agent_profile) = (self.profile.clone(), self.agent_profile.clone());
        Ok(Subject { project, service_config, profile, agent_profile })
    }
}

/// Relative to the working directory if it is inside it, as editors and CI services like paths.
pub fn nearby(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}

/// Runs a command that says whether all is well.
pub fn conclude(command: impl FnOnce() -> Result<bool, Failure>) -> Outcome {
    match crate::sql::with_stack(command) {
        Ok(true) => Ok(ExitCode::SUCCESS),
        Ok(false) => Ok(ExitCode::FAILURE),
        Err(failure) => Err(failure.with_exit_code(2)),
    }
}

/// Writes to standard output, in colour on a terminal. A reader that has seen enough, like `head`,
/// is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    super::output::print_to(anstream::stdout().lock(), write)
}

pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(value).into_diagnostic()?;
    print(|out| writeln!(out, "{}", visible(&json)))
}

/// Writes a report to a file that the user named. `--junit suite.yml` must not cost a suite.
pub fn save(path: &Path, content: &[u8]) -> Result<(), Failure> {
    let ending = path.extension().unwrap_or_default();
    if path.exists() && SOURCE_ENDINGS.split(' ').any(|it| ending.eq_ignore_ascii_case(it)) {
        let message = "this file is not a report, so it was not replaced";
        let fault = Fault::new(Place::file(path), message);
        return Err(fault.with_help("name another file for the report").into());
    }
    Ok(project::replace_file(path, content, project::Readers::Usual)?)
}

/// Writes the user's text, with each line indented.
pub fn indented(out: &mut dyn Write, indent: usize, text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| writeln!(out, "{:indent$}{}", "", visible(line)))
}

/// Writes a statement with numbered lines, and underlines the bytes of `marks`.
pub fn excerpt(out: &mut dyn Write, sql: &str, marks: &[Range<usize>]) -> io::Result<()> {
    let shown = |text: &str| visible(text).replace('\t', "    ");
    let digits = sql.lines().count().to_string().len() + 2;
    let mut start = 0;
    for (number, whole) in (1..).zip(sql.split_inclusive('\n')) {
        let line = whole.trim_end();
        writeln!(out, "{number:digits$} | {}", shown(line))?;
        let width = |end: usize| {
            let end = end.saturating_sub(start).min(line.len());
            shown(line.get(..end).unwrap_or_default()).width()
        };
        let mut spans: Vec<_> = marks.iter().map(|it| (width(it.start), width(it.end))).collect();
        spans.sort_unstable();
        let mut under = String::new();
        for (from, to) in spans.into_iter().filter(|(from, to)| from < to) {
            under += &" ".repeat(from.saturating_sub(under.len()));
            under += &"^".repeat(to.saturating_sub(under.len()));
        }
        if !under.is_empty() {
            writeln!(out, "{:digits$} | {BAD}{under}{BAD:#}", "")?;
        }
        start += whole.len();
    }
    Ok(())
}

/// Writes a statement with what was said of it, if it was refused.
pub fn statement(out: &mut dyn Write, sql: &str, refusal: Option<&Refusal>) -> io::Result<()> {
    let mark = refusal.and_then(|refusal| refusal.at.as_ref()).map(|at| at.bytes.clone());
    excerpt(out, sql, mark.as_slice())?;
    refusal.map_or(Ok(()), |refusal| indented(out, 2, &refusal.hint))
}
