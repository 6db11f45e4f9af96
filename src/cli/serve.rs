//! `wren serve`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use miette::{IntoDiagnostic, bail, miette};

use super::output::note;
use super::serve_managed::{self, Request};
use super::{Outcome, logging, serve_agent};
use crate::engine::Limits;
use crate::gateway::{Gateway, Settings};
use crate::mcp::{self, Encryption, Http, Managed, Port, Tokens, Unmanaged, banner};
use crate::project::{self, Discovery, Freshness, MANIFEST, Token};
use crate::unmanaged::{ConnectionSource, Options};

/// If set, an unmanaged server on HTTP asks for it as a bearer token.
const TOKEN_VARIABLE: &str = "WREN_MCP_TOKEN";
const DEFAULT_TIMEOUT_SECONDS: u64 = 180;

#[derive(Subcommand)]
pub enum Serve {
    /// Serve SQL and schema tools over MCP; with a service file, checked and recorded
    Mcp(Box<Mcp>),
    /// Answer questions over MCP: a private model writes the SQL, checked and recorded
    Agent(Box<serve_agent::Args>),
    /// Print the presets that a service file offers
    AgentPresets {
        #[arg(long, value_name = "FILE")]
        service_config: PathBuf,
    },
}

#[derive(Args)]
pub struct Mcp {
    /// The project's folder [default: the nearest one, upward from here]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// A connection profile, in place of the project's or the service's
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    network: TransportFlags,
    #[command(flatten)]
    managed: ManagedFlags,
    #[command(flatten)]
    serving: serve_managed::Flags,
    #[command(flatten)]
    unmanaged: UnmanagedFlags,
}

#[derive(Args)]
#[command(next_help_heading = "With a service file")]
struct ManagedFlags {
    /// The service file: caller, policy and connection
    #[arg(long, value_name = "FILE")]
    service_config: Option<PathBuf>,
    /// What the caller may see: hidden, structure, rules, full, or a preset of the service file
    #[arg(long, value_name = "NAME", requires = "service_config")]
    policy_preset: Option<String>,
    /// A folder whose capabilities.yml names the capability that policies are asked about
    #[arg(long, value_name = "DIR", requires = "service_config")]
    agent_profile: Option<PathBuf>,
    /// Unused, like the next: so that a command line written for Wren AI works.
    #[arg(long, hide = true, requires = "service_config")]
    runtime: Option<PathBuf>,
    #[arg(long, hide = true, requires = "service_config")]
    warble: Option<PathBuf>,
}

#[derive(Args)]
struct TransportFlags {
    /// stdio, or http for Streamable HTTP at /mcp
    // Text, since an unknown one exits with 1, as in Wren AI.
    #[arg(long, default_value = "stdio", value_name = "NAME")]
    transport: String,
    /// The address to listen on, for HTTP
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on, for HTTP; 0 takes a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
}

#[derive(Args)]
#[command(next_help_heading = "Without a service file")]
struct UnmanagedFlags {
    /// Add the tool store_query, which writes to knowledge/sql/
    #[arg(long)]
    allow_write: bool,
    /// Leave out the tools that need the database
    #[arg(long)]
    no_connect: bool,
    /// Interrupt a query after this long [default: 180]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    query_timeout: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Transport {
    Stdio,
    Http,
}

impl Serve {
    pub fn log_format(&self) -> logging::Format {
        match self {
            Self::Mcp(flags) => flags.serving.log_format,
            Self::Agent(args) => args.serving.log_format,
            Self::AgentPresets { .. } => logging::Format::Text,
        }
    }

    pub fn run(self) -> Outcome {
        match self {
            Self::Mcp(mut flags) => match flags.managed.service_config.take() {
                Some(service_config) => flags.serve_managed(service_config),
                None => flags.serve_unmanaged(),
            },
            Self::Agent(args) => serve_agent::run(&args),
            Self::AgentPresets { service_config } => serve_agent::presets(&service_config),
        }
    }
}

impl Mcp {
    fn serve_managed(self, service_config: PathBuf) -> Outcome {
        self.unmanaged.refuse()?;
        let settings = Settings {
            project: project::discover(self.project.as_deref(), Discovery::Managed)?,
            service_config,
            profile: self.profile,
            preset: self.managed.policy_preset,
            agent_profile: self.managed.agent_profile,
            caller: self.serving.caller.clone(),
        };
        let opening = self.serving.open(&Request {
            service: "mcp",
            settings: &settings,
            transport: self.network.transport()?,
            host: &self.network.host,
            port: self.network.port,
            token_variable: None,
            quiet: self.quiet,
        })?;
        opening.serve(Managed::new(Gateway::start(settings, &project::home()?, "mcp")?))
    }

    fn serve_unmanaged(&self) -> Outcome {
        self.serving.refuse()?;
        let flags = &self.unmanaged;
        let transport = self.network.transport()?;
        let root = project::discover(self.project.as_deref(), Discovery::Unmanaged)?;
        check_manifest(&root)?;
        let timeout = Duration::from_secs(flags.query_timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS));
        let options = Options {
            connection: self.profile.clone().map(ConnectionSource::Profile).unwrap_or_default(),
            offline: flags.no_connect,
            limits: Limits::of_server(timeout),
        };
        let server = Unmanaged::start(&root, options, flags.allow_write)?;
        let (transport, banner) = match transport {
            Transport::Stdio => (mcp::Transport::Stdio, self.stdio_banner(&root)),
            Transport::Http => self.network.listen()?,
        };
        let greet = || (!self.quiet).then_some(banner).into_iter().for_each(note);
        mcp::serve(server, transport, None, greet).into_diagnostic()?;
        Ok(ExitCode::SUCCESS)
    }

    fn stdio_banner(&self, root: &Path) -> String {
        let mut command = command_start("mcp", root);
        let flags = &self.unmanaged;
        let timeout = flags.query_timeout.map(|seconds| seconds.to_string());
        for (flag, value) in [("--profile", self.profile.clone()), ("--query-timeout", timeout)] {
            command.extend(value.into_iter().flat_map(|value| [flag.into(), value]));
        }
        command.extend(flags.allow_write.then(|| "--allow-write".into()));
        command.extend(flags.no_connect.then(|| "--no-connect".into()));
        banner::stdio(&command, home_variable().as_slice())
    }
}

impl TransportFlags {
    fn transport(&self) -> miette::Result<Transport> {
        Transport::from_str(&self.transport, true).map_err(|_| {
            miette!(help = "use `stdio` or `http`", "there is no transport `{}`", self.transport)
        })
    }

    /// Opens the port, and gives the banner for it.
    fn listen(&self) -> miette::Result<(mcp::Transport, String)> {
        let token = token_in(TOKEN_VARIABLE)?;
        let tokens = token.as_deref().map_or(Tokens::None, |token| Tokens::One(Token::of(token)));
        let port = Port::bind(&self.host, self.port).into_diagnostic()?;
        let http = Http { port, tokens, encryption: Encryption::None };
        if token.is_none() && !http.port.address().ip().is_loopback() {
            tracing::warn!("whoever can reach this port can query the data: set {TOKEN_VARIABLE}");
        }
        let banner = banner::http(&http.url(), token.map(|_| TOKEN_VARIABLE));
        Ok((mcp::Transport::Http(http), banner))
    }
}

impl UnmanagedFlags {
    fn refuse(&self) -> miette::Result<()> {
        let flags = [
            ("--allow-write", self.allow_write),
            ("--no-connect", self.no_connect),
            ("--query-timeout", self.query_timeout.is_some()),
        ];
        if let Some((flag, _)) = flags.iter().find(|(_, given)| *given) {
            bail!("`{flag}` cannot be used with `--service-config`");
        }
        Ok(())
    }
}

/// How to register a managed `service` on stdio with a client.
pub(super) fn registration(service: &str, settings: &Settings) -> String {
    banner::stdio(&managed_command(service, settings), home_variable().as_slice())
}

pub(super) fn managed_command(service: &str, settings: &Settings) -> Vec<String> {
    let Settings { project, service_config, profile, preset, agent_profile, caller } = settings;
    let flags = [
        ("--service-config", Some(absolute(service_config))),
        ("--profile", profile.clone()),
        ("--caller", caller.clone()),
        ("--policy-preset", preset.clone()),
        ("--agent-profile", agent_profile.as_deref().map(absolute)),
    ];
    let given = flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
    command_start(service, project).into_iter().chain(given.flatten()).collect()
}

/// A client starts the server in a folder and with a `PATH` of its own, so paths are absolute.
fn command_start(service: &str, project: &Path) -> Vec<String> {
    let program = env::current_exe().map_or_else(|_| "wren".into(), |path| absolute(&path));
    vec![program, "serve".into(), service.into(), "--project".into(), absolute(project)]
}

/// An audit log can be continued only with its key, and clients pass on little of the environment.
pub(super) fn home_variable() -> Option<(&'static str, String)> {
    env::var_os("WREN_HOME").and(project::home().ok()).map(|home| ("WREN_HOME", absolute(&home)))
}

fn absolute(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

pub(super) fn token_in(variable: &str) -> miette::Result<Option<String>> {
    match env::var(variable) {
        Err(env::VarError::NotPresent) => Ok(None),
        Ok(token) if !token.trim().is_empty() && token.is_ascii() => Ok(Some(token.trim().into())),
        Ok(_) | Err(_) => bail!("`{variable}` is set, but is empty or not ASCII"),
    }
}

fn check_manifest(root: &Path) -> miette::Result<()> {
    match Freshness::of(root) {
        Freshness::Fresh => {}
        Freshness::Missing => {
            let (help, file) = ("run `wren context build`", root.join(MANIFEST));
            bail!(help = help, "the project is not built: there is no {file:?}");
        }
        Freshness::Stale(file) => tracing::warn!(
            "MDL may be stale: {file:?} is newer than {MANIFEST}. This server reads the sources; \
             run `wren context build` for whatever reads the manifest"
        ),
    }
    Ok(())
}
