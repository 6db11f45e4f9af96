//! Accepting connections, and keeping their number within what the process can hold.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Tls, unbracketed};

const MAX_CONNECTIONS: u64 = 16_384;
/// For the database, the log and the sources. One that cannot be opened would stop the service.
const RESERVED_FILES: u64 = 256;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Also how long a connection may stay idle, so it is longer than load balancers keep theirs.
const HEADER_TIME: Duration = Duration::from_secs(75);
const MAX_HEADER_BYTES: usize = 64 << 10;

/// A TCP port that is open.
pub struct Port {
    listener: TcpListener,
    address: SocketAddr,
    host: String,
}

impl Port {
    /// Port 0 takes a free one.
    pub fn bind(host: &str, port: u16) -> io::Result<Self> {
        let host = unbracketed(host);
        let listener = TcpListener::bind((host, port)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {host}, port {port}: {error}"))
        })?;
        Ok(Self { address: listener.local_addr()?, listener, host: host.to_owned() })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Accepts until `stop`. Each connection that is still open then holds a receiver of the result.
    pub(super) async fn serve(
        self,
        routes: Router,
        tls: Option<Arc<Tls>>,
        room: usize,
        stop: &CancellationToken,
    ) -> io::Result<watch::Sender<()>> {
        self.listener.set_nonblocking(true)?;
        let mut listener = tokio::net::TcpListener::from_std(self.listener)?;
        let (places, leave) = (Arc::new(Semaphore::new(room)), watch::Sender::new(()));
        let accepting = async {
            loop {
                let (stream, _) = Listener::accept(&mut listener).await;
                if places.available_permits() == 0 {
                    // Idle connections must not keep out one that has something to ask.
                    leave.send_replace(());
                }
                let place = Arc::clone(&places).acquire_owned().await;
                drop(stream.set_nodelay(true));
                let (routes, leave) = (routes.clone(), leave.subscribe());
                let acceptor = tls.as_ref().map(|tls| tls.acceptor());
                tokio::spawn(async move {
                    let _place = place;
                    let Some(acceptor) = acceptor else {
                        return speak(stream, routes, leave).await;
                    };
                    if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, acceptor.accept(stream)).await {
                        speak(stream, routes, leave).await;
                    }
                });
            }
        };
        let _: Option<()> = stop.run_until_cancelled(accepting).await;
        leave.send_replace(());
        Ok(leave)
    }
}

/// Once told to `leave`, it closes the connection as soon as no request is in progress.
async fn speak(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    mut leave: watch::Receiver<()>,
) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
    builder.max_buf_size(MAX_HEADER_BYTES);
    let connection =
        builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        _ = leave.changed() => connection.as_mut().graceful_shutdown(),
    }
    drop(connection.await);
}

/// How many connections may be open. Raises the process's limit on open files as far as it may.
pub(super) fn room() -> usize {
    let files = rlimit::increase_nofile_limit(MAX_CONNECTIONS + RESERVED_FILES).unwrap_or(1024);
    files.saturating_sub(RESERVED_FILES).max(files / 4).min(MAX_CONNECTIONS) as usize
}
