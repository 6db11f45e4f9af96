//! One caller's side of the server: its protocol sessions, and the requests that it has open.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use indexmap::IndexSet;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{SessionId, SessionManager};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::mcp::MAX_MESSAGE_BYTES;
use crate::mcp::handler::{Handler, Shared};
use crate::project::Name;

/// A session with no request and no open stream for this long is ended.
const SESSION_IDLE: Duration = Duration::from_secs(60 * 60);
/// Many clients never end theirs, so one more ends the one that was used longest ago.
const MAX_SESSIONS: usize = 512;

pub(super) struct Entrance {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// The last one used comes last.
    recent: Mutex<IndexSet<SessionId>>,
    places: Arc<Semaphore>,
    closed: CancellationToken,
}

impl Entrance {
    pub fn new(
        shared: Shared,
        caller: Option<Name>,
        places: usize,
        closed: CancellationToken,
    ) -> Self {
        let local = ["localhost", "127.0.0.1", "[::1]"];
        let origins = local.map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
        let config = StreamableHttpServerConfig::default()
            // The door checks the host, since rmcp's answer would be 403.
            .disable_allowed_hosts()
            .with_allowed_origins(origins.concat())
            // Older clients take the empty event that carries it for a broken message.
            .with_sse_retry(None)
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
            .with_cancellation_token(closed.clone());
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE);
        sessions.session_config.sse_retry = None;
        let (sessions, places) = (Arc::new(sessions), Arc::new(Semaphore::new(places)));
        let handler = move || Ok(shared.handler(caller.clone()));
        let service = StreamableHttpService::new(handler, Arc::clone(&sessions), config);
        Self { service, sessions, recent: Mutex::default(), places, closed }
    }

    /// A place for one more open request.
    pub fn enter(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.places).try_acquire_owned().ok()
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    pub async fn answer(&self, request: Request) -> Response {
        let (named, is_end) = (session_in(request.headers()), request.method() == Method::DELETE);
        let mut response = self.service.handle(request).await.into_response();
        let session = named.or_else(|| session_in(response.headers()));
        let Some(session) = session.filter(|_| response.status().is_success()) else {
            return response;
        };
        if is_end {
            self.recent.lock().shift_remove(&session);
            // The official Python client takes rmcp's 202 for a failure.
            *response.status_mut() = StatusCode::OK;
        } else if let Some(oldest) = self.touch(session) {
            drop(self.sessions.close_session(&oldest).await);
        }
        response
    }

    /// Gives the session that must make room.
    fn touch(&self, session: SessionId) -> Option<SessionId> {
        let mut recent = self.recent.lock();
        recent.shift_remove(&session);
        recent.insert(session);
        if recent.len() > MAX_SESSIONS { recent.shift_remove_index(0) } else { None }
    }
}

fn session_in(headers: &HeaderMap) -> Option<SessionId> {
    Some(headers.get("mcp-session-id")?.to_str().ok()?.into())
}
