//! `wren serve agent` and `wren serve agent-presets`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use miette::{IntoDiagnostic, bail, miette};
use serde_json::json;

use super::Outcome;
use super::offline::Files;
use super::output::{finish, note};
use super::serve::{Transport, registration, token_in};
use crate::agent::Agent;
use crate::gateway::Gateway;
use crate::mcp::{self, Bearer, Http, Server, banner, is_loopback};
use crate::project::{self, Service};

const TOKEN_VARIABLE: &str = "WREN_AGENT_LOCAL_TOKEN";

#[derive(clap::Args)]
pub struct Args {
    /// stdio, or http for Streamable HTTP at /mcp, behind the token in WREN_AGENT_LOCAL_TOKEN
    #[arg(long, value_enum, default_value = "stdio", ignore_case = true)]
    transport: Transport,
    /// The loopback address to listen on, for HTTP
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on, for HTTP; 0 takes a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Leave out the commands that register the server with a client
    #[arg(short, long)]
    quiet: bool,
    /// Unused, like the next: so that a command line written for Wren AI works.
    #[arg(long, hide = true)]
    runtime: Option<PathBuf>,
    #[arg(long, hide = true)]
    warble: Option<PathBuf>,
    #[command(flatten)]
    files: Files,
}

pub fn run(args: &Args) -> Outcome {
    let settings = args.files.settings()?;
    let token = (args.transport == Transport::Http).then(|| args.token()).transpose()?;
    let agent = Agent::new(Gateway::start(settings.clone(), &project::home()?, "agent")?)?;
    let version = agent.gateway().version();
    if version.service().private_model.is_none() {
        tracing::warn!("the service has no `private_model`, so it answers only saved questions");
    }
    if !agent.tools(None).iter().any(|tool| tool.name == "ask_data") {
        tracing::warn!("the policy permits no question: allow `invoke_tool` for `ask_data`");
    }
    let (transport, banner, ready) = match token {
        None => (mcp::Transport::Stdio, registration("agent", &settings), None),
        Some(token) => {
            let bearer = Bearer::new(&version.service().caller, &token);
            let http = Http::bind(&args.host, args.port, vec![bearer]).into_diagnostic()?;
            let ready =
                format!("ready transport=http host={} port={}", args.host, http.address().port());
            let banner = banner::http(&http.url(), Some(TOKEN_VARIABLE));
            (mcp::Transport::Http(http), banner, Some(ready))
        }
    };
    // It holds the database open, which a reload must be able to let go of.
    drop(version);
    agent.warm();
    let greet = || ready.into_iter().chain((!args.quiet).then_some(banner)).for_each(note);
    mcp::serve(agent, transport, greet).into_diagnostic()?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn token(&self) -> miette::Result<String> {
        if !is_loopback(&self.host) {
            let help = "use `127.0.0.1`, `::1` or `localhost`";
            bail!(help = help, "`{}` is not a loopback address [loopback_only]", self.host);
        }
        token_in(TOKEN_VARIABLE)?.ok_or_else(|| {
            let help = "set it to a long random text, which clients send as a bearer token";
            miette!(help = help, "HTTP needs `{TOKEN_VARIABLE}`")
        })
    }
}

pub fn presets(service_config: &Path) -> Outcome {
    let service = Service::load(service_config)?;
    let names: Vec<_> = service.presets.iter().map(|preset| &preset.name).collect();
    finish(json!({"default": service.default_preset, "presets": names}))
}
