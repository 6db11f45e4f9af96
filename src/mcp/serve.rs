//! The life of a server: until its input ends or a signal stops it.

use std::io;
use std::sync::Arc;

use rmcp::service::{ServerInitializeError, serve_server_with_ct};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::handler::Shared;
use super::stdio::Stdio;
use super::{Http, Server};
use crate::sql::STACK_BYTES;

pub enum Transport {
    Stdio,
    Http(Http),
}

/// Serves MCP. `ready` is called once signals are handled and clients can connect. Returns when
/// every call has ended.
pub fn serve(server: impl Server, transport: Transport, ready: impl FnOnce()) -> io::Result<()> {
    // One thread speaks the protocol and never blocks; calls run on the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let server: Arc<dyn Server> = Arc::new(server);
    let result = runtime.block_on(run(Shared::new(Arc::clone(&server)), transport, ready));
    // Where input is not a pipe, a thread may be stuck reading it.
    runtime.shutdown_background();
    result
}

async fn run(shared: Shared, transport: Transport, ready: impl FnOnce()) -> io::Result<()> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    let mut hangups = signal(SignalKind::hangup())?;
    let (reloaded, stopped) = (shared.clone(), stop.clone());
    let reloading = tokio::spawn(async move {
        while let Some(Some(())) = stopped.run_until_cancelled(hangups.recv()).await {
            reloaded.reload().await;
        }
    });

    ready();
    let result = match transport {
        Transport::Stdio => over_stdio(&shared, &stop).await,
        Transport::Http(http) => http.serve(&shared, &stop).await,
    };
    stop.cancel();
    shared.drain().await;
    reloading.await?;
    result
}

async fn over_stdio(shared: &Shared, stop: &CancellationToken) -> io::Result<()> {
    match serve_server_with_ct(shared.handler(None), Stdio::open(), stop.clone()).await {
        Ok(session) => session.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(io::Error::other(error)),
    }
}
