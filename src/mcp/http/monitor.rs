//! `/health` and `/metrics`. Neither asks for a token, so neither names a caller or any data.

use std::io;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::encoding::text;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Port;
use crate::mcp::handler::Shared;

const MAX_CONNECTIONS: usize = 32;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Goes on through a drain, until the process ends.
pub async fn serve(port: Port, shared: Shared) -> io::Result<()> {
    let routes = Router::new().route("/health", get(health)).route("/metrics", get(metrics));
    let never = CancellationToken::new();
    port.serve(routes.with_state(shared), None, MAX_CONNECTIONS, &never).await.map(drop)
}

pub(super) async fn health(State(shared): State<Shared>) -> Response {
    let (status, word) = match trouble(&shared) {
        None => (StatusCode::OK, "ok"),
        Some(word) => (StatusCode::SERVICE_UNAVAILABLE, word),
    };
    let body = json!({ "status": word }).to_string();
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}

fn trouble(shared: &Shared) -> Option<&'static str> {
    let refusal = shared.gateway().and_then(|gateway| gateway.check_health().err());
    refusal.map(|refusal| refusal.code).or(shared.stop.is_cancelled().then_some("draining"))
}

async fn metrics(State(shared): State<Shared>) -> Response {
    let mut registry = Registry::with_prefix("wren");
    let healthy = ConstGauge::new(i64::from(trouble(&shared).is_none()));
    registry.register("healthy", "1 while /health succeeds, else 0", healthy);
    shared.turns.register(&mut registry);
    if let Some(gateway) = shared.gateway() {
        gateway.meter().register(&mut registry);
    }
    let mut page = String::new();
    match text::encode(&mut page, &registry) {
        Ok(()) => ([(CONTENT_TYPE, OPEN_METRICS)], page).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
