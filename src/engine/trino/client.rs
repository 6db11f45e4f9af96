//! HTTP with one coordinator and with nobody else. Every wait can be given up.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;
use std::{io, iter};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::RETRY_AFTER;
use reqwest::{Method, Request, RequestBuilder, StatusCode, redirect};
use tokio::runtime::{self, Runtime};
use url::Url;

use crate::engine::causes::{BAD_LOGIN, LOST, NO_TLS, NOT_READY, UNREACHABLE};
use crate::engine::watchdog::{Check, TICK, within};
use crate::engine::{EngineError, MAX_RESULT_BYTES, json, tls};
use crate::project::{Credential, Tls, Trino, Verify};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The coordinator answers within a second or two, even if it has no rows yet.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// Pages are about 1 MB, unless single rows are larger.
const MAX_PAGE_BYTES: usize = 4 * MAX_RESULT_BYTES;
/// The pauses before each further attempt, in milliseconds.
const PAUSES: [u64; 6] = [50, 100, 200, 400, 800, 1600];
const CANCEL_FOR: Duration = Duration::from_secs(2);
/// The server's clock is for when we are gone. Ours, which runs out first, gives the better message.
const SERVER_MARGIN: Duration = Duration::from_secs(1);
/// Any longer stands for no limit, and must not lift the cluster's own.
const LONGEST_LIMIT: Duration = Duration::from_secs(24 * 3600);
const RUN_TIME: &str = "query_max_run_time";

/// All that could end an item in a header's list.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@').remove(b':');

pub struct Client {
    server: Trino,
    http: reqwest::Client,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
}

/// A failed attempt.
struct Miss {
    error: EngineError,
    /// How long to wait at least, if another attempt may help.
    retry_after: Option<Duration>,
}

impl Client {
    pub fn new(server: Trino) -> Result<Self, EngineError> {
        // The library wants a configuration even if it will speak plain HTTP.
        let unused = Tls { verify: Verify::Nothing, authority: None, identity: None };
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls::configure(server.tls.as_ref().unwrap_or(&unused))?)
            .redirect(redirect::Policy::none())
            .no_proxy()
            .user_agent(concat!("wren/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        let mut runtime = runtime::Builder::new_multi_thread();
        runtime.worker_threads(1).thread_name("trino-http").enable_all();
        Ok(Self {
            server,
            http: http.build().map_err(EngineError::other)?,
            runtime: Some(runtime.build().map_err(EngineError::other)?),
        })
    }

    /// Gives the first page. A statement does not start until the next one is asked for, so it is
    /// safe to post it twice.
    pub fn submit(
        &self,
        sql: &str,
        caller: Option<&str>,
        time_left: Duration,
        check: Check<'_>,
    ) -> Result<Vec<u8>, EngineError> {
        let Trino { catalog, schema, source, client_tags, session_properties: own, .. } =
            &self.server;
        let escape = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let tags = client_tags.iter().map(|tag| tag.trim()).chain(caller).map(escape);
        let seconds = time_left.saturating_add(SERVER_MARGIN).as_secs();
        let is_ours = time_left <= LONGEST_LIMIT && !own.0.contains_key(RUN_TIME);
        let run_time = is_ours.then(|| format!("{RUN_TIME}={}s", seconds + 1));
        let properties = own
            .0
            .keys()
            .filter_map(|name| Some(format!("{}={}", escape(name), escape(&own.text(name)?))));
        let headers = [
            ("X-Trino-Catalog", catalog.as_str()),
            ("X-Trino-Schema", schema.as_deref().unwrap_or_default()),
            ("X-Trino-Source", source),
            ("X-Trino-Time-Zone", "UTC"),
            ("X-Trino-Language", "en-US"),
            // Without it, times are rounded to milliseconds.
            ("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME"),
            ("X-Trino-Client-Tags", &Vec::from_iter(tags).join(",")),
            ("X-Trino-Session", &Vec::from_iter(properties.chain(run_time)).join(",")),
            ("Content-Type", "text/plain; charset=utf-8"),
        ];
        let mut url = self.server.origin.clone();
        url.set_path("/v1/statement");
        let request = headers
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .fold(self.request(Method::POST, url), |request, (name, value)| {
                request.header(name, value)
            });
        self.exchange(request.body(sql.to_owned()), check)
    }

    /// The same address gives the same page again, until the next has been asked for.
    pub fn fetch(&self, next: &Url, check: Check<'_>) -> Result<Vec<u8>, EngineError> {
        self.exchange(self.request(Method::GET, next.clone()), check)
    }

    /// If this fails, the server's own time limit ends the query.
    pub fn cancel(&self, next: Url) {
        let request = self.request(Method::DELETE, next);
        drop(self.wait(async { request.send().await }, &within(CANCEL_FOR)));
    }

    /// Takes only the path from a `nextUri`. Credentials then reach no other host whatever the
    /// server says, and a coordinator behind a proxy need not know its public address.
    pub fn locate(&self, next: &str) -> Result<Url, EngineError> {
        let named = Url::parse(next).map_err(|_| json::malformed("an address"))?;
        let mut url = self.server.origin.clone();
        url.set_path(named.path());
        url.set_query(named.query());
        Ok(url)
    }

    fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let Trino { user, credential, .. } = &self.server;
        let request = self.http.request(method, url);
        let request =
            user.iter().fold(request, |request, user| request.header("X-Trino-User", user));
        match credential {
            Some(Credential::Password(password)) => {
                request.basic_auth(user.as_deref().unwrap_or_default(), Some(password.reveal()))
            }
            Some(Credential::Token(token)) => request.bearer_auth(token.reveal()),
            None => request,
        }
    }

    fn exchange(&self, request: RequestBuilder, check: Check<'_>) -> Result<Vec<u8>, EngineError> {
        let request = request.build().map_err(EngineError::other)?;
        let attempts = async {
            let mut pauses = PAUSES.into_iter().map(Duration::from_millis);
            loop {
                let copy = request.try_clone().ok_or_else(|| EngineError::other("no body"))?;
                let Miss { error, retry_after } = match self.attempt(copy).await {
                    Ok(page) => return Ok(page),
                    Err(miss) => miss,
                };
                let Some((asked, pause)) = retry_after.zip(pauses.next()) else {
                    return Err(error);
                };
                tokio::time::sleep(pause.max(asked)).await;
            }
        };
        self.wait(attempts, check)?
    }

    async fn attempt(&self, request: Request) -> Result<Vec<u8>, Miss> {
        let is_first = request.method() == Method::POST;
        let failed = |error| self.no_answer(error, is_first);
        let mut response = self.http.execute(request).await.map_err(failed)?;
        let status = response.status();
        if status != StatusCode::OK {
            let asked =
                response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
            let asked = Duration::from_secs(asked.unwrap_or(0));
            // A proxy's page may repeat the request's headers, so no body is passed on.
            let detail = format!("{} answered {status}", self.server.origin);
            let (error, retry_after) = match status.as_u16() {
                429 | 502..=504 => (NOT_READY.because(detail), Some(asked)),
                401 | 403 => (BAD_LOGIN.because(detail), None),
                404 | 410 if !is_first => (LOST.because(detail), None),
                _ => (UNREACHABLE.because(detail), None),
            };
            return Err(Miss { error, retry_after });
        }
        let mut page = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if page.len() + chunk.len() > MAX_PAGE_BYTES {
                return Err(Miss { error: json::too_large(MAX_RESULT_BYTES), retry_after: None });
            }
            page.extend_from_slice(&chunk);
        }
        Ok(page)
    }

    /// A coordinator that is down is reported at once, unless it holds a query of ours.
    fn no_answer(&self, error: reqwest::Error, is_first: bool) -> Miss {
        let root = iter::successors(Some(&error as &dyn Error), |error| inner(*error)).last();
        let detail = format!("{}: {}", self.server.origin, root.unwrap_or(&error));
        let (error, retry_after) = if root.is_some_and(<dyn Error>::is::<rustls::Error>) {
            (NO_TLS.because(format!("{detail}; see `host`, `http_scheme` and `verify`")), None)
        } else if is_first && error.is_connect() {
            (UNREACHABLE.because(detail), None)
        } else {
            (LOST.because(detail), Some(Duration::ZERO))
        };
        Miss { error, retry_after }
    }

    /// Runs `work` on this thread, for as long as `check` passes.
    fn wait<T>(&self, work: impl Future<Output = T>, check: Check<'_>) -> Result<T, EngineError> {
        let runtime = self.runtime.as_ref().ok_or_else(|| EngineError::other("closed"))?;
        runtime.block_on(async {
            let mut work = pin!(work);
            loop {
                check()?;
                if let Ok(outcome) = tokio::time::timeout(TICK, &mut work).await {
                    return Ok(outcome);
                }
            }
        })
    }
}

impl Drop for Client {
    /// An engine may be dropped inside another runtime, where waiting for this one would panic.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// `io::Error::source` skips the error that it wraps.
fn inner<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    }
}
