//! A chat endpoint on loopback that replies from a script.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub struct Model {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    _runtime: Runtime,
}

#[derive(Default)]
struct Shared {
    script: VecDeque<Say>,
    heard: Vec<Heard>,
}

#[derive(Clone)]
pub struct Heard {
    pub at: Instant,
    pub headers: HeaderMap,
    pub body: Value,
}

/// One response. `None` never comes.
pub struct Say(Box<dyn FnOnce() -> Option<Response> + Send>);

impl Model {
    pub fn start() -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let shared = Arc::default();
        let routes = Router::new().route("/v1/chat/completions", post(respond));
        runtime.spawn(axum::serve(listener, routes.with_state(Arc::clone(&shared))).into_future());
        Self { url, shared, _runtime: runtime }
    }

    /// Replaces the script, and forgets the requests so far.
    pub fn will(&self, script: impl IntoIterator<Item = Say>) {
        *self.shared.lock() = Shared { script: script.into_iter().collect(), heard: Vec::new() };
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.shared.lock().heard.clone()
    }

    /// The text of the last message in a request.
    pub fn told(&self, request: usize) -> String {
        let messages = self.heard()[request].body["messages"].clone();
        messages.as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    }
}

async fn respond(
    State(shared): State<Arc<Mutex<Shared>>>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let heard = Heard { at: Instant::now(), headers, body: serde_json::from_str(&body).unwrap() };
    shared.lock().heard.push(heard);
    let next = shared.lock().script.pop_front();
    match next.unwrap_or_else(|| Say::status(400, "the script has ended")).0() {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

impl Say {
    pub fn answer(sql: &str) -> Self {
        Self::call("answer", json!({ "sql": sql }))
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        let function = json!({"name": tool, "arguments": arguments.to_string()});
        let call = json!({"id": "call-1", "type": "function", "function": function});
        Self::message(json!({"content": "Let me see, zzprose.", "tool_calls": [call]}))
    }

    pub fn message(message: Value) -> Self {
        let usage = json!({"prompt_tokens": 700, "completion_tokens": 30});
        Self::status(200, json!({"choices": [{"message": message}], "usage": usage}).to_string())
    }

    pub fn status(status: u16, body: impl Into<String>) -> Self {
        let response = (StatusCode::from_u16(status).unwrap(), body.into());
        Self(Box::new(|| Some(response.into_response())))
    }

    pub fn nothing() -> Self {
        Self(Box::new(|| None))
    }

    pub fn with_header(self, name: &'static str, value: &str) -> Self {
        let header = [(name, value.to_owned())];
        Self(Box::new(|| Some((header, self.0()?).into_response())))
    }

    /// Does something while the service waits for this response.
    pub fn after(self, first: impl FnOnce() + Send + 'static) -> Self {
        Self(Box::new(|| {
            first();
            self.0()
        }))
    }
}
