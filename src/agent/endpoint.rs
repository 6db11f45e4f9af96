//! The private model's endpoint, and retries.

use std::error::Error;
use std::time::{Duration, SystemTime};

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use reqwest::header::{AUTHORIZATION, HeaderValue, RETRY_AFTER};
use reqwest::{Response, StatusCode, Url, redirect};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Unanswered;
use super::chat::{Chat, Completion, TOOLS};
use super::timer::Timer;
use crate::audit::ModelCall;
use crate::gateway::{Refusal, Visit};
use crate::project::{Environment, Execution, Fault, Faults, Place, Project, Service};

const DEFAULT_RETRIES: u32 = 3;
const DEFAULT_LONGEST_DELAY: Duration = Duration::from_secs(30);
const FIRST_DELAY: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RESPONSE_BYTES: usize = 2 << 20;
const MAX_LOGGED_CHARS: usize = 300;

pub struct Endpoint {
    client: Client<OpenAIConfig>,
    model: String,
    key: String,
    /// What every request says besides its messages.
    settings: Map<String, Value>,
    retries: u32,
    longest_delay: Duration,
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: &'a [Value],
    tools: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    #[serde(flatten)]
    settings: &'a Map<String, Value>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("HTTP {status}: {body}")]
    Status { status: StatusCode, retry_after: Option<Duration>, body: String },
    #[error("{0}")]
    Connection(String),
    #[error("the response is not a chat completion: {0}")]
    Malformed(String),
}

impl Endpoint {
    /// That of the service's `private_model`, if it has one.
    pub fn of(service: &Service, project: &Project) -> Result<Option<Self>, Faults> {
        let Some(model) = &service.private_model else { return Ok(None) };
        let fault = |message: String| Fault::new(Place::file(&service.path), message);
        let url = Url::parse(model.base_url.trim()).ok().filter(|url| {
            let has_more = url.query().or(url.fragment()).or(url.password()).is_some();
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && !has_more
        });
        let url = url.ok_or_else(|| {
            fault("`base_url` must be an http or https address, with no user or query".into())
                .with_help("for example `http://127.0.0.1:8080/v1`")
        })?;

        let variable = &model.credential_env;
        let key = Environment::current()?.variable(variable, Some(&project.root))?;
        let key = key.unwrap_or_default().trim().to_owned();
        let mut bearer = HeaderValue::from_str(&format!("Bearer {key}"))
            .map_err(|_| fault(format!("`{variable}` holds a character that no key can have")))?;
        bearer.set_sensitive(true);
        let bearer = (!key.is_empty()).then_some(bearer);
        if bearer.is_none() {
            tracing::info!("`{variable}` is not set, so the model is called without a key");
        }

        let http = http_client(&url).map_err(|error| fault(causes(&error)))?;
        // The library's own settings come from `OPENAI_…` variables, which are not for this endpoint.
        let config = OpenAIConfig::new().with_api_base(url.as_str().trim_end_matches('/'));
        let config = config.with_api_key("").with_org_id("").with_project_id("");
        let sender = http.clone();
        let send = tower::service_fn(move |request| send(sender.clone(), bearer.clone(), request));
        let execution = &service.execution;
        Ok(Some(Self {
            client: Client::build(http, config).with_http_service(send),
            model: model.id.clone(),
            key,
            settings: settings(&url, execution),
            retries: execution.provider_max_retries.unwrap_or(DEFAULT_RETRIES),
            longest_delay: execution.provider_max_retry_delay.unwrap_or(DEFAULT_LONGEST_DELAY),
        }))
    }

    /// The model's next message. Every try goes into the visit's record.
    pub fn complete(
        &self,
        chat: &Chat,
        timer: &Timer,
        visit: &mut Visit<'_>,
    ) -> Result<Map<String, Value>, Refusal> {
        for retry in 0..=self.retries {
            visit.check_wanted()?;
            let mut call = ModelCall { model: self.model.clone(), ..ModelCall::default() };
            let outcome = timer.wait_for(self.try_once(chat, &mut call));
            call.failure = match &outcome {
                None => Some("stopped".into()),
                Some(outcome) => outcome.as_ref().err().map(Failure::code),
            };
            visit.model_calls.push(call);
            let failure = match outcome.ok_or(Unanswered::Timeout)? {
                Ok(message) => return Ok(message),
                Err(failure) => failure,
            };
            self.log(&failure);
            let delay = failure.delay(retry, self.longest_delay).filter(|_| retry < self.retries);
            let Some(delay) = delay else { break };
            timer.wait_for(async { tokio::time::sleep(delay).await }).ok_or(Unanswered::Timeout)?;
        }
        Err(Unanswered::Provider.into())
    }

    async fn try_once(
        &self,
        chat: &Chat,
        call: &mut ModelCall,
    ) -> Result<Map<String, Value>, Failure> {
        let request = Request {
            model: &self.model,
            messages: &chat.messages,
            tools: &TOOLS,
            tool_choice: chat.must_call.then_some("required"),
            settings: &self.settings,
        };
        let Completion { choices, usage } = self.client.chat().create_byot(request).await?;
        let usage = usage.unwrap_or_default();
        call.input_tokens = usage.prompt_tokens.unwrap_or_default().into();
        call.output_tokens = usage.completion_tokens.unwrap_or_default().into();
        let choice = choices.into_iter().next();
        let choice = choice.ok_or_else(|| Failure::Malformed("it has no choices".into()))?;
        if choice.finish_reason.as_deref() == Some("length") {
            tracing::warn!("the model's reply was cut off; `execution.max_tokens` may be too low");
        }
        Ok(choice.message)
    }

    /// An endpoint may quote the key that it refuses.
    fn log(&self, failure: &Failure) {
        let mut text = failure.to_string();
        if !self.key.is_empty() {
            text = text.replace(&self.key, "[key]");
        }
        let text: String = text.chars().take(MAX_LOGGED_CHARS).collect();
        tracing::warn!("a model call failed: {text:?}");
    }
}

/// A redirect, or a proxy without TLS, would take the key and the prompt somewhere else.
#[expect(deprecated, reason = "the other provider needs a long C build")]
fn http_client(url: &Url) -> reqwest::Result<reqwest::Client> {
    // It fails only if a provider is already in place.
    _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().redirect(redirect::Policy::none());
    let builder = builder.connect_timeout(CONNECT_TIMEOUT);
    match url.scheme() {
        "https" => builder.build(),
        _ => builder.no_proxy().tls_certs_only([]).build(),
    }
}

/// OpenAI refuses fields that it does not know, and `max_tokens` for its reasoning models. Most
/// other servers know only `max_tokens`, and several switch thinking in the chat template.
fn settings(url: &Url, execution: &Execution) -> Map<String, Value> {
    let host = url.host_str().unwrap_or_default();
    let is_openai = [".openai.com", ".openai.azure.com"].iter().any(|end| host.ends_with(end));
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    let mut settings = Map::from_iter(execution.max_tokens.map(|it| (limit.into(), it.into())));
    if let Some(on) = execution.thinking {
        settings.insert("reasoning_effort".into(), if on { "medium" } else { "none" }.into());
        if !is_openai {
            settings.insert("chat_template_kwargs".into(), json!({ "enable_thinking": on }));
        }
    }
    settings
}

/// Takes the place of the library's transport, whose retries we could neither bound nor record.
async fn send(
    http: reqwest::Client,
    bearer: Option<HeaderValue>,
    request: HttpRequestFactory,
) -> Result<Response, OpenAIError> {
    let mut request = request.build().await?;
    request.headers_mut().remove(AUTHORIZATION);
    request.headers_mut().extend(bearer.map(|bearer| (AUTHORIZATION, bearer)));
    let mut response = http.execute(request).await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_RESPONSE_BYTES {
            return Err(OpenAIError::Boxed(Failure::Malformed("it is too long".into()).into()));
        }
    }
    let status = response.status();
    if status.is_success() {
        return Ok(axum::http::Response::new(body).into());
    }
    let retry_after = response.headers().get(RETRY_AFTER).and_then(wait_in);
    let body = String::from_utf8_lossy(&body).into();
    Err(OpenAIError::Boxed(Failure::Status { status, retry_after, body }.into()))
}

/// `Retry-After` is a number of seconds or a date.
fn wait_in(header: &HeaderValue) -> Option<Duration> {
    let text = header.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

impl Failure {
    fn code(&self) -> String {
        match self {
            Self::Status { status, .. } => format!("http_{}", status.as_u16()),
            Self::Connection(_) => "connection".into(),
            Self::Malformed(_) => "malformed".into(),
        }
    }

    /// How long to wait before another try, if one could help. An endpoint that asks for more than
    /// `longest` is not tried sooner than it asked.
    fn delay(&self, retry: u32, longest: Duration) -> Option<Duration> {
        let asked = match self {
            Self::Status { status, retry_after, .. } => (status.is_server_error()
                || matches!(status.as_u16(), 408 | 429))
            .then_some(*retry_after)?,
            Self::Connection(_) => None,
            Self::Malformed(_) => return None,
        };
        // Tasks that failed together should not all come back together.
        let share = 1.0 - f64::from(getrandom::u32().unwrap_or_default() % 256) / 1024.0;
        let backoff = (FIRST_DELAY * (1 << retry)).min(longest).mul_f64(share);
        Some(asked.unwrap_or(backoff)).filter(|delay| *delay <= longest)
    }
}

impl From<OpenAIError> for Failure {
    fn from(error: OpenAIError) -> Self {
        match error {
            OpenAIError::Boxed(own) => {
                own.downcast().map_or_else(|other| Self::Malformed(other.to_string()), |own| *own)
            }
            OpenAIError::Reqwest(error) => Self::Connection(causes(&error)),
            OpenAIError::JSONDeserialize(error, _) => Self::Malformed(error.to_string()),
            other => Self::Malformed(other.to_string()),
        }
    }
}

fn causes(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openai_gets_only_fields_that_it_knows() {
        let execution =
            Execution { max_tokens: Some(512), thinking: Some(false), ..Execution::default() };
        let settings = settings(&"https://api.openai.com/v1".parse().unwrap(), &execution);
        let expected = json!({"max_completion_tokens": 512, "reasoning_effort": "none"});
        assert_eq!(Value::from(settings), expected);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |text: &str| wait_in(&text.parse().unwrap());
        assert_eq!(wait("1.5"), Some(Duration::from_millis(1500)));
        let soon = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(wait(&soon).is_some_and(|wait| (3000..=3600).contains(&wait.as_secs())));
        for useless in ["-1", "NaN", "1e99", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"] {
            assert_eq!(wait(useless), None);
        }
    }
}
