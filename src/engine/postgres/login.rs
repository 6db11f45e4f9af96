//! From an open socket to a server that is ready for queries.

use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use super::errors::Report;
use super::socket::Socket;
use crate::engine::EngineError;
use crate::engine::causes::BAD_LOGIN;
use crate::engine::watchdog::Check;
use crate::project::Postgres;

/// The server's process, and the secret that lets us cancel its query.
pub type Backend = (i32, i32);

pub fn log_in(
    socket: &mut Socket,
    server: &Postgres,
    check: Check<'_>,
) -> Result<Backend, EngineError> {
    let Postgres { user, database, application_name, options, .. } = server;
    let parameters = [
        ("user", user.as_str()),
        ("database", database),
        ("application_name", application_name),
        ("client_encoding", "UTF8"),
    ];
    let options = options.as_ref().map(|options| ("options", options.reveal()));
    socket
        .send(check, |out| frontend::startup_message(parameters.into_iter().chain(options), out))?;

    let password = || {
        let password = server.password.as_ref().map(|password| password.reveal().as_bytes());
        password.ok_or_else(|| BAD_LOGIN.because("the server wants a `password`"))
    };
    let refused = |error| BAD_LOGIN.because(error);
    let mut backend = Backend::default();
    let mut scram = None;
    loop {
        match (socket.receive(check)?, &mut scram) {
            (Message::ErrorResponse(body), _) => return Err(Report::read(&body).of_login()),
            (Message::AuthenticationCleartextPassword, None) => {
                let password = password()?;
                socket.send(check, |out| frontend::password_message(password, out))?;
            }
            (Message::AuthenticationMd5Password(body), None) => {
                let hash = md5_hash(user.as_bytes(), password()?, body.salt());
                socket.send(check, |out| frontend::password_message(hash.as_bytes(), out))?;
            }
            (Message::AuthenticationSasl(body), None)
                if body.mechanisms().any(|it| Ok(it == SCRAM_SHA_256)).map_err(refused)? =>
            {
                let first =
                    scram.insert(ScramSha256::new(password()?, ChannelBinding::unsupported()));
                let first = first.message();
                socket.send(check, |out| {
                    frontend::sasl_initial_response(SCRAM_SHA_256, first, out)
                })?;
            }
            (Message::AuthenticationSaslContinue(body), Some(exchange)) => {
                exchange.update(body.data()).map_err(refused)?;
                socket.send(check, |out| frontend::sasl_response(exchange.message(), out))?;
            }
            // Until this has proved that the server knows the password, nothing else is accepted.
            (Message::AuthenticationSaslFinal(body), Some(exchange)) => {
                exchange.finish(body.data()).map_err(refused)?;
                scram = None;
            }
            (Message::AuthenticationOk, None) => {}
            (Message::BackendKeyData(key), None) => backend = (key.process_id(), key.secret_key()),
            (Message::ReadyForQuery(_), None) => return Ok(backend),
            _ => {
                return Err(
                    BAD_LOGIN.because("the server wants a kind of login that is not supported")
                );
            }
        }
    }
}
