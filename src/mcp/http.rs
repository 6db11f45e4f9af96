//! MCP over Streamable HTTP, at `/mcp`.
//!
//! A web page can make a browser send requests to a local port, under its own name by DNS rebinding
//! or under ours. The `Host` check stops the first, and the `Origin` check the second.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use super::MAX_MESSAGE_BYTES;
use super::handler::{Handler, Shared};
use crate::project::Name;

/// A session with no request and no open stream for this long is ended.
const SESSION_IDLE: Duration = Duration::from_secs(60 * 60);

/// A port that is open, and who may use it.
pub struct Http {
    listener: TcpListener,
    address: SocketAddr,
    host: String,
    bearers: Vec<Bearer>,
}

/// A token that lets a caller in.
pub struct Bearer {
    pub caller: Name,
    pub token_sha256: [u8; 32],
}

impl Bearer {
    pub fn new(caller: &str, token: &str) -> Self {
        Self { caller: caller.into(), token_sha256: Sha256::digest(token).into() }
    }
}

impl Http {
    /// Port 0 takes a free one. With no `bearers`, no token is asked for.
    pub fn bind(host: &str, port: u16, bearers: Vec<Bearer>) -> io::Result<Self> {
        let host = unbracketed(host);
        let listener = TcpListener::bind((host, port)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {host}, port {port}: {error}"))
        })?;
        Ok(Self { address: listener.local_addr()?, listener, host: host.to_owned(), bearers })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where a client on this machine finds the server.
    pub fn url(&self) -> String {
        match self.address.ip().is_unspecified() {
            true => format!("http://localhost:{}/mcp", self.address.port()),
            false => format!("http://{}/mcp", self.address),
        }
    }

    pub(super) async fn serve(self, shared: &Shared, stop: &CancellationToken) -> io::Result<()> {
        // Each caller has sessions of its own, so another's session id is unknown to it.
        let entrance = |bearer: Option<Bearer>| {
            let (caller, token) = bearer.map(|it| (it.caller, it.token_sha256)).unzip();
            (token, service(shared.clone(), caller, stop))
        };
        // Rebinding gets a page no token, and other machines know this one by any name.
        let is_public = !self.bearers.is_empty() && !self.address.ip().is_loopback();
        let door = Door {
            host: (!is_public).then_some(self.host),
            entrances: match self.bearers.is_empty() {
                true => vec![entrance(None)],
                false => self.bearers.into_iter().map(Some).map(entrance).collect(),
            },
        };
        let routes = Router::new().route("/mcp", any(answer)).route("/mcp/", any(answer));
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, routes.with_state(Arc::new(door))).into_future();
        stop.run_until_cancelled(serving).await.unwrap_or(Ok(()))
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

type Service = StreamableHttpService<Handler, LocalSessionManager>;

fn service(shared: Shared, caller: Option<Name>, stop: &CancellationToken) -> Service {
    let local = ["localhost", "127.0.0.1", "[::1]"];
    let origins = local.map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
    let config = StreamableHttpServerConfig::default()
        // The door checks the host, since rmcp's answer would be 403.
        .disable_allowed_hosts()
        .with_allowed_origins(origins.concat())
        // Older clients take the empty event that carries it for a broken message.
        .with_sse_retry(None)
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
        .with_cancellation_token(stop.child_token());
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE);
    sessions.session_config.sse_retry = None;
    Service::new(move || Ok(shared.handler(caller.clone())), Arc::new(sessions), config)
}

struct Door {
    /// The one name besides loopback's that the server goes by, or `None` for any.
    host: Option<String>,
    /// Each behind the digest of its token.
    entrances: Vec<(Option<[u8; 32]>, Service)>,
}

async fn answer(State(door): State<Arc<Door>>, request: Request) -> Response {
    if !door.is_addressed(request.headers()) {
        let text = "the `Host` header must name this machine, as `localhost` does";
        return (StatusCode::MISDIRECTED_REQUEST, text).into_response();
    }
    match door.entrance(request.headers()) {
        Some(service) => {
            let ends_session = request.method() == Method::DELETE;
            let mut response = service.handle(request).await.into_response();
            // The official Python client takes rmcp's 202 for a failure.
            if ends_session && response.status().is_success() {
                *response.status_mut() = StatusCode::OK;
            }
            response
        }
        None => {
            let headers = [(WWW_AUTHENTICATE, "Bearer"), (CONTENT_TYPE, "application/json")];
            (StatusCode::UNAUTHORIZED, headers, r#"{"status":"denied"}"#).into_response()
        }
    }
}

impl Door {
    fn is_addressed(&self, headers: &HeaderMap) -> bool {
        let Some(own) = &self.host else { return true };
        let named = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        named.is_some_and(|named| {
            is_loopback(named.host()) || unbracketed(named.host()).eq_ignore_ascii_case(own)
        })
    }

    /// Compares digests, and all of them, so the time taken says nothing about any token.
    fn entrance(&self, headers: &HeaderMap) -> Option<&Service> {
        let header = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok());
        let bearer = header.and_then(|header| header.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let given = bearer.map(|(_, token)| Sha256::digest(token.trim()));
        let opens = |wanted: &[u8; 32]| given.is_some_and(|given| given.ct_eq(wanted).into());
        let open = self.entrances.iter().filter(|(token, _)| token.as_ref().is_none_or(opens));
        open.fold(None, |first, (_, service)| first.or(Some(service)))
    }
}
