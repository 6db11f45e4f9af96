//! The life of a managed server: until its input ends or a signal stops it.

use std::io;
use std::sync::Arc;

use rmcp::service::{ServerInitializeError, serve_server_with_ct};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::managed::Managed;
use super::stdio::Stdio;
use crate::gateway::Gateway;
use crate::sql::STACK_BYTES;

/// Serves MCP on standard input and output. Returns once every request has its record.
pub fn serve_stdio(gateway: Gateway) -> io::Result<()> {
    // One thread speaks the protocol and never blocks; calls run on the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let gateway = Arc::new(gateway);
    let result = runtime.block_on(serve(Arc::clone(&gateway)));
    // Where input is not a pipe, a thread may be stuck reading it.
    runtime.shutdown_background();
    result
}

async fn serve(gateway: Arc<Gateway>) -> io::Result<()> {
    let stop = CancellationToken::new();
    let reloading = reload_on(signal(SignalKind::hangup())?, Arc::clone(&gateway), stop.clone());
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    let reloading = tokio::spawn(reloading);

    let server = Managed::new(gateway);
    if server.tool_names().next().is_none() {
        tracing::warn!("the policy permits no tool: allow `invoke_tool` for `run_sql`");
    }
    let result = match serve_server_with_ct(server.clone(), Stdio::open(), stop.clone()).await {
        Ok(session) => session.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(io::Error::other(error)),
    };
    stop.cancel();
    server.drain().await;
    reloading.await?;
    result
}

async fn reload_on(mut hangups: Signal, gateway: Arc<Gateway>, stop: CancellationToken) {
    while let Some(Some(())) = stop.run_until_cancelled(hangups.recv()).await {
        let gateway = Arc::clone(&gateway);
        match tokio::task::spawn_blocking(move || gateway.reload()).await {
            Ok(Ok(())) => tracing::info!("reloaded"),
            Ok(Err(error)) => tracing::error!("not reloaded: {error}"),
            Err(error) => tracing::error!("not reloaded: {error}"),
        }
    }
}
