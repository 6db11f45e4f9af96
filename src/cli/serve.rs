//! `wren serve`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
use miette::{IntoDiagnostic, bail};

use super::Outcome;
use crate::gateway::{Gateway, Settings};
use crate::mcp;
use crate::project::{self, Discovery};

#[derive(Subcommand)]
pub enum Serve {
    /// Serve SQL tools over MCP, with every request checked and recorded
    Mcp(Box<Mcp>),
}

#[derive(Args)]
pub struct Mcp {
    /// The service file: caller, policy and connection
    #[arg(long, value_name = "FILE")]
    service_config: PathBuf,
    /// The project's folder [default: the nearest one, upward from here]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// A connection profile to use instead of the service's connection
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// What the caller may see: hidden, structure, rules, full, or a preset of the service file
    #[arg(long, value_name = "NAME")]
    policy_preset: Option<String>,
    /// A folder whose capabilities.yml names the capability that policies are asked about
    #[arg(long, value_name = "DIR")]
    agent_profile: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t = Transport::Stdio)]
    transport: Transport,
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    upstream: UpstreamFlags,
}

/// Accepted so that a command line written for Wren AI works, or says why it does not.
#[derive(Args)]
struct UpstreamFlags {
    #[arg(long, hide = true)]
    runtime: Option<PathBuf>,
    #[arg(long, hide = true)]
    warble: Option<PathBuf>,
    #[arg(long, hide = true)]
    host: Option<String>,
    #[arg(long, hide = true)]
    port: Option<u16>,
    #[arg(long, hide = true)]
    allow_write: bool,
    #[arg(long, hide = true)]
    no_connect: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Transport {
    Stdio,
    #[value(hide = true)]
    Http,
}

impl Serve {
    pub fn run(self) -> Outcome {
        let Self::Mcp(flags) = self;
        flags.refuse_unmanaged_flags()?;
        let settings = Settings {
            project: project::discover(flags.project.as_deref(), Discovery::Managed)?,
            service_config: flags.service_config,
            profile: flags.profile,
            preset: flags.policy_preset,
            agent_profile: flags.agent_profile,
        };
        let gateway = Gateway::start(settings, &project::home()?, "mcp")?;
        if !flags.quiet {
            tracing::info!("serving MCP on stdio; the audit log is {:?}", gateway.log_path());
        }
        mcp::serve(mcp::Managed::new(gateway), mcp::Transport::Stdio, || ()).into_diagnostic()?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Mcp {
    fn refuse_unmanaged_flags(&self) -> miette::Result<()> {
        let flags = [
            ("--transport http", self.transport == Transport::Http),
            ("--allow-write", self.upstream.allow_write),
            ("--no-connect", self.upstream.no_connect),
        ];
        if let Some((flag, _)) = flags.iter().find(|(_, given)| *given) {
            bail!("`{flag}` cannot be used with `--service-config`");
        }
        Ok(())
    }
}
