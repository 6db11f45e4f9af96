//! Messages to and from the server. Every wait can be given up.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use bytes::BytesMut;
use postgres_protocol::message::backend::{Header, Message};
use postgres_protocol::message::frontend;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use socket2::{SockRef, TcpKeepalive};

use crate::engine::causes::{LOST, NO_TLS, UNREACHABLE};
use crate::engine::watchdog::{Check, TICK};
use crate::engine::{EngineError, MAX_RESULT_BYTES, json, tls};
use crate::project::{Encryption, Postgres};

/// A `bytea` travels as two digits a byte.
const MAX_MESSAGE_BYTES: usize = 2 * MAX_RESULT_BYTES + (64 << 10);
const READ_BYTES: usize = 32 << 10;
/// Keeps a firewall from forgetting an idle connection, and finds a dead one.
const KEEPALIVE: Duration = Duration::from_secs(30);

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub struct Socket {
    stream: Box<dyn Stream>,
    scratch: Box<[u8]>,
    received: BytesMut,
    pub route: Route,
}

/// How one server was reached. A name may stand for several, and a cancellation must find this one.
#[derive(Clone)]
pub enum Route {
    Unix(PathBuf),
    Tcp(SocketAddr, Option<Arc<ClientConfig>>),
}

impl Socket {
    /// The certificates are read each time, so renewed ones need no restart.
    pub fn open(server: &Postgres, check: Check<'_>) -> Result<Self, EngineError> {
        let Postgres { host, port, encryption, .. } = server;
        if host.starts_with('/') {
            let path = Path::new(host).join(format!(".s.PGSQL.{port}"));
            return Self::follow(Route::Unix(path), server, check);
        }
        let config = match encryption {
            Encryption::Off => None,
            Encryption::IfOffered(tls) | Encryption::Required(tls) => {
                Some(tls::configure(tls)?.into())
            }
        };
        let stream = dial((host.clone(), *port), server, check)?;
        Self::over_tcp(stream, config, server, check)
    }

    pub fn follow(route: Route, server: &Postgres, check: Check<'_>) -> Result<Self, EngineError> {
        match &route {
            Route::Tcp(address, config) => {
                Self::over_tcp(dial(*address, server, check)?, config.clone(), server, check)
            }
            Route::Unix(path) => {
                let failed = |error| UNREACHABLE.because(format!("{}: {error}", path.display()));
                let stream = UnixStream::connect(path).map_err(failed)?;
                tick(&SockRef::from(&stream)).map_err(failed)?;
                Ok(Self::new(stream, route))
            }
        }
    }

    fn over_tcp(
        mut stream: TcpStream,
        config: Option<Arc<ClientConfig>>,
        server: &Postgres,
        check: Check<'_>,
    ) -> Result<Self, EngineError> {
        let address = stream.peer_addr().map_err(lost)?;
        let Some(config) = config else { return Ok(Self::new(stream, Route::Tcp(address, None))) };
        let (mut request, mut answer) = (BytesMut::new(), [0]);
        frontend::ssl_request(&mut request);
        stream.write_all(&request).map_err(lost)?;
        // One byte and no more: whatever followed it in the clear would pass for encrypted.
        patiently(check, || stream.read_exact(&mut answer))?.map_err(lost)?;
        match (&answer, &server.encryption) {
            (b"S", _) => {}
            (b"N", Encryption::IfOffered(_)) => {
                return Ok(Self::new(stream, Route::Tcp(address, None)));
            }
            (b"N", _) => {
                let advice = "on a network that you trust, set `sslmode: disable`";
                return Err(NO_TLS.because(format!("the server has no TLS; {advice}")));
            }
            _ => {
                return Err(UNREACHABLE.because(format!("{address} does not answer as PostgreSQL")));
            }
        }
        let failed = |error: &dyn std::error::Error| {
            NO_TLS.because(format!("{error}; see `host`, `sslrootcert` and `sslmode`"))
        };
        let name = ServerName::try_from(server.host.clone()).map_err(|error| failed(&error))?;
        let mut tls =
            ClientConnection::new(config.clone(), name).map_err(|error| failed(&error))?;
        while tls.is_handshaking() {
            patiently(check, || tls.complete_io(&mut stream))?.map_err(|error| failed(&error))?;
        }
        Ok(Self::new(StreamOwned::new(tls, stream), Route::Tcp(address, Some(config))))
    }

    fn new(stream: impl Stream + 'static, route: Route) -> Self {
        let scratch = vec![0; READ_BYTES].into();
        Self { stream: Box::new(stream), scratch, received: BytesMut::new(), route }
    }

    /// Sends, in one piece, the messages that `write` adds.
    pub fn send(
        &mut self,
        check: Check<'_>,
        write: impl FnOnce(&mut BytesMut) -> io::Result<()>,
    ) -> Result<(), EngineError> {
        let mut messages = BytesMut::with_capacity(2048);
        write(&mut messages).map_err(EngineError::other)?;
        let mut rest = &*messages;
        while !rest.is_empty() {
            let written = patiently(check, || self.stream.write(rest))?.map_err(lost)?;
            rest = rest.get(written..).filter(|_| written > 0).ok_or_else(closed)?;
        }
        patiently(check, || self.stream.flush())?.map_err(lost)
    }

    /// The next message, but for those that the server may send at any time.
    pub fn receive(&mut self, check: Check<'_>) -> Result<Message, EngineError> {
        loop {
            let header = Header::parse(&self.received).map_err(lost)?;
            let length = header.map_or(0, |header| header.len().unsigned_abs() as usize);
            if length > MAX_MESSAGE_BYTES {
                return Err(match header.map(Header::tag) {
                    Some(b'D') => json::too_large(MAX_RESULT_BYTES),
                    _ => LOST.because("the server sent a message that is too long"),
                });
            }
            match Message::parse(&mut self.received).map_err(lost)? {
                Some(
                    Message::NoticeResponse(_)
                    | Message::NotificationResponse(_)
                    | Message::ParameterStatus(_),
                ) => {}
                Some(message) => return Ok(message),
                None => {
                    let count = patiently(check, || self.stream.read(&mut self.scratch))?;
                    let bytes = self.scratch.get(..count.map_err(lost)?);
                    self.received
                        .extend_from_slice(bytes.filter(|it| !it.is_empty()).ok_or_else(closed)?);
                }
            }
        }
    }

    /// Gives back the memory that a large row took.
    pub fn shrink(&mut self) {
        self.received = BytesMut::from(&*self.received);
    }
}

/// Neither a look-up nor a connection attempt can be interrupted, so they get their own thread.
fn dial(
    address: impl ToSocketAddrs + Send + 'static,
    server: &Postgres,
    check: Check<'_>,
) -> Result<TcpStream, EngineError> {
    let Postgres { host, port, connect_timeout: timeout, .. } = server;
    let failed = |error| UNREACHABLE.because(format!("{host}, port {port}: {error}"));
    let (sender, receiver) = mpsc::channel();
    let timeout = *timeout;
    let connect = move || -> io::Result<TcpStream> {
        let addresses = Vec::from_iter(address.to_socket_addrs()?);
        let each = timeout / u32::try_from(addresses.len()).unwrap_or(u32::MAX).max(1);
        let mut stream = Err(ErrorKind::NotFound.into());
        for address in &addresses {
            stream = stream.or_else(|_| TcpStream::connect_timeout(address, each));
        }
        stream
    };
    let builder = thread::Builder::new().name("postgres-dial".into());
    builder.spawn(move || drop(sender.send(connect()))).map_err(failed)?;
    let wait = || receiver.recv_timeout(TICK).unwrap_or(Err(ErrorKind::WouldBlock.into()));
    let stream = patiently(check, wait)?.map_err(failed)?;
    let socket = SockRef::from(&stream);
    let probes = TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE / 3);
    socket.set_tcp_keepalive(&probes.with_retries(3)).map_err(failed)?;
    stream.set_nodelay(true).and_then(|()| tick(&socket)).map_err(failed)?;
    Ok(stream)
}

fn tick(socket: &SockRef<'_>) -> io::Result<()> {
    socket.set_read_timeout(Some(TICK))?;
    socket.set_write_timeout(Some(TICK))
}

/// Repeats `attempt`, which waits for one tick at most, for as long as `check` passes.
fn patiently<T>(
    check: Check<'_>,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> Result<io::Result<T>, EngineError> {
    loop {
        check()?;
        match attempt() {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            outcome => return Ok(outcome),
        }
    }
}

fn lost(error: io::Error) -> EngineError {
    if error.kind() == ErrorKind::UnexpectedEof { closed() } else { LOST.because(error) }
}

fn closed() -> EngineError {
    LOST.because("the server closed the connection")
}
