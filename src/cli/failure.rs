//! The one way in which a command prints an error and exits.

use std::process::ExitCode;

use super::logging::Format;

/// An error that ends a command. `?` makes one from any [`miette::Diagnostic`] or
/// [`miette::Report`]; other errors need `into_diagnostic()` first.
#[derive(Debug)]
pub struct Failure {
    report: miette::Report,
    exit_code: u8,
}

impl Failure {
    /// Exits with `exit_code` instead of 1.
    #[must_use]
    pub fn with_exit_code(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }

    pub(super) fn report(self, format: Format) -> ExitCode {
        let causes: Vec<_> = self.report.chain().map(ToString::to_string).collect();
        let help = self.report.help().map(|help| format!("\n  help: {help}")).unwrap_or_default();
        // With stderr closed, the exit code is all that is left to say it.
        match format {
            Format::Text => super::output::note(format_args!("Error: {}{help}", causes.join(": "))),
            Format::Json => tracing::error!("{}{help}", causes.join(": ")),
        }
        ExitCode::from(self.exit_code)
    }
}

impl<E: Into<miette::Report>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { report: error.into(), exit_code: 1 }
    }
}
