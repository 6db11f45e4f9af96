//! What a request must pass before the protocol sees it: the host, the token and the limits.
//!
//! A web page can make a browser send requests to a local port, under its own name by DNS rebinding
//! or under ours. The `Host` check stops the first, and the `Origin` check the second.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use foldhash::HashMap;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::entrance::Entrance;
use super::{is_loopback, unbracketed};
use crate::mcp::MAX_MESSAGE_BYTES;
use crate::mcp::handler::Shared;
use crate::project::{Name, Token};

const BODY_TIME: Duration = Duration::from_secs(30);
/// Of one caller, open streams included.
const MAX_OPEN_REQUESTS: usize = 512;
const REVOCATION_INTERVAL: Duration = Duration::from_millis(250);

/// The bearer tokens that let a request in.
pub enum Tokens {
    /// None is asked for.
    None,
    /// That of the caller that the server was started for.
    One(Token),
    /// Those of the service's `callers`, as they are at the time.
    Callers,
}

/// One of the service's callers and its token, or `None` on a server with a single caller.
type Holder = Option<(Name, Token)>;

pub(super) struct Door {
    shared: Shared,
    tokens: Tokens,
    /// The one name besides loopback's that the server goes by, or `None` for any.
    host: Option<String>,
    /// The connections that the server can hold.
    room: usize,
    /// Each caller has sessions of its own, so another's session id is unknown to it.
    entrances: Mutex<HashMap<Holder, Arc<Entrance>>>,
    /// Each `POST` holds a receiver until its response has been sent.
    posts: watch::Sender<()>,
    closed: CancellationToken,
}

enum Barred {
    Host,
    Token,
    Flood(Duration),
    TooManyOpen,
    TooLarge(usize),
    Unreadable,
}

pub(super) async fn answer(State(door): State<Arc<Door>>, request: Request) -> Response {
    door.answer(request).await.unwrap_or_else(|barred| {
        door.shared.turns.count_turned_away(barred.reason());
        barred.into_response()
    })
}

impl Door {
    pub fn new(shared: Shared, tokens: Tokens, host: Option<String>, room: usize) -> Self {
        let (entrances, posts, closed) = Default::default();
        Self { shared, tokens, host, room, entrances, posts, closed }
    }

    /// Waits until no `POST` is in progress.
    pub async fn answered(&self) {
        self.posts.closed().await;
    }

    /// Ends every session and stream.
    pub fn close(&self) {
        self.closed.cancel();
    }

    /// A token that no longer lets a request in also loses what it has open.
    pub async fn shut_out_the_revoked(self: Arc<Self>) {
        let (Tokens::Callers, Some(gateway)) = (&self.tokens, self.shared.gateway()) else {
            return;
        };
        while self.closed.run_until_cancelled(sleep(REVOCATION_INTERVAL)).await.is_some() {
            self.entrances.lock().retain(|holder, entrance| {
                let stays = holder
                    .as_ref()
                    .is_none_or(|(id, token)| gateway.holder_of(token).as_ref() == Some(id));
                if !stays {
                    entrance.close();
                }
                stays
            });
        }
    }

    async fn answer(&self, request: Request) -> Result<Response, Barred> {
        let (head, body) = request.into_parts();
        if !self.is_addressed(&head.headers) {
            return Err(Barred::Host);
        }
        let holder = self.holder(&head.headers).ok_or(Barred::Token)?;
        let allowance = holder.as_ref().and_then(|(id, _)| self.shared.allowance(id));
        let charge = |bytes| allowance.as_ref().map_or(Ok(()), |it| it.charge_request(bytes));
        let entrance = self.entrance(holder);
        let place = entrance.enter().ok_or(Barred::TooManyOpen)?;
        let post = (head.method == Method::POST).then(|| self.posts.subscribe());
        // A caller with nothing left is turned away before its body is read.
        charge(None).map_err(Barred::Flood)?;
        let body = self.read(body).await?;
        charge(Some(body.len())).map_err(Barred::Flood)?;

        let response = entrance.answer(Request::from_parts(head, Body::from(body))).await;
        let held = (place, post);
        Ok(response.map(|body| {
            Body::new(body.map_frame(move |frame| {
                let _until_the_body_ends = &held;
                frame
            }))
        }))
    }

    fn is_addressed(&self, headers: &HeaderMap) -> bool {
        let Some(own) = &self.host else { return true };
        let named = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        named.is_some_and(|named| {
            is_loopback(named.host()) || unbracketed(named.host()).eq_ignore_ascii_case(own)
        })
    }

    fn holder(&self, headers: &HeaderMap) -> Option<Holder> {
        let given = || {
            let mut all = headers.get_all(AUTHORIZATION).iter();
            let only = all.next().filter(|_| all.next().is_none())?;
            let (scheme, token) = only.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then(|| Token::of(token.trim()))
        };
        match &self.tokens {
            Tokens::None => Some(None),
            Tokens::One(token) => (given()? == *token).then_some(None),
            Tokens::Callers => {
                let token = given()?;
                Some(Some((self.shared.gateway()?.holder_of(&token)?, token)))
            }
        }
    }

    fn entrance(&self, holder: Holder) -> Arc<Entrance> {
        let mut entrances = self.entrances.lock();
        Arc::clone(entrances.entry(holder).or_insert_with_key(|holder| {
            let caller = holder.as_ref().map(|(id, _)| id.clone());
            let share = MAX_OPEN_REQUESTS.min(self.room.div_ceil(4));
            let places = if caller.is_some() { share } else { self.room };
            Arc::new(Entrance::new(self.shared.clone(), caller, places, self.closed.child_token()))
        }))
    }

    async fn read(&self, body: Body) -> Result<Bytes, Barred> {
        let most = self.shared.traffic().map_or(MAX_MESSAGE_BYTES, |it| it.request_bytes);
        match timeout(BODY_TIME, Limited::new(body, most).collect()).await {
            Ok(Ok(collected)) => Ok(collected.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Barred::TooLarge(most)),
            Ok(Err(_)) | Err(_) => Err(Barred::Unreadable),
        }
    }
}

impl Barred {
    fn reason(&self) -> &'static str {
        match self {
            Self::Host => "wrong_host",
            Self::Token => "bad_token",
            Self::Flood(_) => "too_many_requests",
            Self::TooManyOpen => "too_many_open",
            Self::TooLarge(_) => "body_too_large",
            Self::Unreadable => "body_incomplete",
        }
    }
}

impl IntoResponse for Barred {
    fn into_response(self) -> Response {
        let later = |seconds: u64, text: &'static str| {
            (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, seconds)], text).into_response()
        };
        match self {
            Self::Host => {
                let text = "the `Host` header must name this machine, as `localhost` does";
                (StatusCode::MISDIRECTED_REQUEST, text).into_response()
            }
            Self::Token => {
                let headers = [(WWW_AUTHENTICATE, "Bearer"), (CONTENT_TYPE, "application/json")];
                (StatusCode::UNAUTHORIZED, headers, r#"{"status":"denied"}"#).into_response()
            }
            Self::Flood(wait) => later(wait.as_secs() + 1, "you have sent too many requests"),
            Self::TooManyOpen => later(1, "you have too many requests and streams open"),
            Self::TooLarge(most) => {
                let text = format!("the body is larger than the limit of {} KiB", most >> 10);
                (StatusCode::PAYLOAD_TOO_LARGE, text).into_response()
            }
            Self::Unreadable => {
                (StatusCode::REQUEST_TIMEOUT, "the body did not arrive in full").into_response()
            }
        }
    }
}
