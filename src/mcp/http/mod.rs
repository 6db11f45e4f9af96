//! MCP over Streamable HTTP, at `/mcp`, and the endpoints for operators.

mod connections;
mod door;
mod entrance;
mod monitor;
mod tls;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::{any, get};
use tokio::time::timeout;

pub use self::connections::Port;
use self::door::Door;
pub use self::door::Tokens;
pub(super) use self::monitor::serve as serve_monitor;
pub use self::tls::Tls;
use super::handler::Shared;

/// How long the last replies get to leave, once no call is waited for.
const FAREWELL: Duration = Duration::from_secs(3);

/// A port that is open, and who may use it.
pub struct Http {
    pub port: Port,
    pub tokens: Tokens,
    pub encryption: Encryption,
}

/// What keeps tokens and rows from whoever is on the way.
pub enum Encryption {
    None,
    Own(Arc<Tls>),
    /// The operator's word that only a proxy which speaks TLS can reach the port.
    Proxy,
}

impl Http {
    /// Where a client on this machine finds the server.
    pub fn url(&self) -> String {
        let scheme = if matches!(self.encryption, Encryption::Own(_)) { "https" } else { "http" };
        match self.port.address() {
            any if any.ip().is_unspecified() => format!("{scheme}://localhost:{}/mcp", any.port()),
            address => format!("{scheme}://{address}/mcp"),
        }
    }

    pub(super) fn tls(&self) -> Option<Arc<Tls>> {
        match &self.encryption {
            Encryption::Own(tls) => Some(Arc::clone(tls)),
            Encryption::None | Encryption::Proxy => None,
        }
    }

    /// Serves until `shared.stop`, and then lets the requests that have begun end.
    pub(super) async fn serve(self, shared: &Shared) -> io::Result<()> {
        let (tls, room) = (self.tls(), connections::room());
        let Self { port, tokens, encryption } = self;
        // Rebinding gets a page no token, and other machines know this one by any name.
        let is_local = port.address().ip().is_loopback() && matches!(encryption, Encryption::None);
        let host = (is_local || matches!(tokens, Tokens::None)).then(|| port.host().to_owned());
        let door = Arc::new(Door::new(shared.clone(), tokens, host, room));
        let mcp = Router::new().route("/mcp", any(door::answer)).route("/mcp/", any(door::answer));
        let health = Router::new().route("/health", get(monitor::health));
        let routes = mcp.with_state(Arc::clone(&door)).merge(health.with_state(shared.clone()));
        tokio::spawn(Arc::clone(&door).shut_out_the_revoked());

        let open = port.serve(routes, tls, room, &shared.stop).await?;
        let grace = shared.traffic().map_or(Duration::ZERO, |traffic| traffic.drain);
        shared.hurry.run_until_cancelled(timeout(grace, door.answered())).await;
        shared.hurry.cancel();
        drop(timeout(FAREWELL, door.answered()).await);
        door.close();
        drop(timeout(FAREWELL, open.closed()).await);
        Ok(())
    }
}

/// Whether a name or an address can only mean this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || unbracketed(host).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn unbracketed(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches(']')
}
