//! One connection, and a query's round trip on it.
//!
//! Each query has its own read-only transaction and sets everything that it depends on. So a
//! pooler may change the server's process between two, and nothing passes from one to the next.

use std::io;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::IsNull;
use postgres_protocol::escape::escape_identifier;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use super::errors::Report;
use super::login::{Backend, log_in};
use super::socket::Socket;
use super::values::{Cells, Types};
use crate::engine::causes::{LOST, UNREACHABLE};
use crate::engine::rows::RowWriter;
use crate::engine::watchdog::{Check, Watch, within};
use crate::engine::{EngineError, ErrorClass, Query, Rows, Sink};
use crate::project::Postgres;

/// How literals and names are read, and how values are written. Being a query, it also puts an end
/// to the time in which a transaction may be made writable.
///
/// The default schema is on the path for its extensions, and for bare names in a `ref_sql`. It is
/// left off while it holds anyone else's operator, which would win over a built-in of wider types.
const SETTINGS: &str = "SELECT pg_catalog.set_config('search_path', CASE WHEN EXISTS (\
        SELECT FROM pg_catalog.pg_operator AS o WHERE o.oid OPERATOR(pg_catalog.>=) '16384' \
        AND o.oprnamespace OPERATOR(pg_catalog.=) pg_catalog.to_regnamespace($3)::pg_catalog.oid \
        AND (SELECT TRUE FROM pg_catalog.pg_depend AS d \
            WHERE d.classid OPERATOR(pg_catalog.=) o.tableoid \
            AND d.objid OPERATOR(pg_catalog.=) o.oid AND d.deptype OPERATOR(pg_catalog.=) 'e') IS NULL) \
    THEN 'pg_catalog, pg_temp' ELSE $1 END, true), \
    pg_catalog.set_config('statement_timeout', $2, true), \
    pg_catalog.set_config('standard_conforming_strings', 'on', true), \
    pg_catalog.set_config('transform_null_equals', 'off', true), \
    pg_catalog.set_config('array_nulls', 'on', true), \
    pg_catalog.set_config('TimeZone', 'UTC', true), \
    pg_catalog.set_config('DateStyle', 'ISO, MDY', true), \
    pg_catalog.set_config('IntervalStyle', 'postgres', true), \
    pg_catalog.set_config('extra_float_digits', '3', true), \
    pg_catalog.set_config('bytea_output', 'hex', true)";

const OWN_TIMEOUT: &str = "SELECT setting FROM pg_catalog.pg_settings WHERE name OPERATOR(pg_catalog.=) 'statement_timeout'";

/// The server's clock is for when we are gone. Ours, which runs out first, gives the better message.
const SERVER_MARGIN: Duration = Duration::from_millis(500);
/// A query that has given all the rows we want may take this long to end by itself.
const LAST_WORDS: Duration = Duration::from_millis(50);
/// A cancellation that comes before its query has started is forgotten, so it is repeated.
const CANCEL_EVERY: Duration = Duration::from_millis(250);
const CANCEL_FOR: Duration = Duration::from_secs(2);

pub struct Session {
    socket: Socket,
    backend: Backend,
    search_path: String,
    /// Quoted.
    schema: String,
    /// The time limit that the database has for this user, in milliseconds. We never raise it.
    own_timeout: Option<u128>,
    types: Types,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// The server has yet to answer. If it never does, the connection had died while idle.
    Asked,
    Running,
    /// The result has a type that is newer than the connection.
    Outdated,
    Closed,
}

impl Session {
    pub fn open(server: &Postgres, outer: Check<'_>) -> Result<Self, EngineError> {
        let Postgres { host, port, connect_timeout, schema, .. } = server;
        let schema = schema.as_deref().unwrap_or("public");
        let in_time = within(*connect_timeout);
        let check = &|| {
            outer()?;
            let late = || format!("{host}, port {port}: no answer in {connect_timeout:?}");
            in_time().map_err(|_| UNREACHABLE.because(late()))
        };
        let mut socket = Socket::open(server, check)?;
        let mut session = Self {
            backend: log_in(&mut socket, server, check)?,
            socket,
            // Built-ins come first, and temporary tables, which would hide any other, come last.
            search_path: format!("pg_catalog, {}, pg_temp", escape_identifier(schema)),
            schema: escape_identifier(schema),
            own_timeout: None,
            types: Types::default(),
            state: State::Ready,
        };
        session
            .socket
            .send(check, |out| frontend::query(&[OWN_TIMEOUT, Types::QUERY].join(";"), out))?;
        let mut cells = Cells::default();
        loop {
            match session.socket.receive(check)? {
                Message::DataRow(row) => {
                    let row = cells.of(&row)?;
                    match row.len() {
                        1 => session.own_timeout = row.get(0)?.and_then(|it| it.parse().ok()),
                        _ => session.types.learn(&row)?,
                    }
                }
                Message::ErrorResponse(body) => return Err(Report::read(&body).of_login()),
                Message::ReadyForQuery(_) => return Ok(session),
                _ => {}
            }
        }
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// Unless this leaves the session [`State::Ready`], [`abandon`](Self::abandon) it.
    pub fn run(
        &mut self,
        query: Query<'_>,
        sink: Option<&mut Sink<'_>>,
        watch: &Watch<'_>,
        may_be_outdated: bool,
    ) -> Result<Rows, EngineError> {
        let check = &|| watch.check();
        let ours = watch.time_left().saturating_add(SERVER_MARGIN).as_millis();
        let limits =
            [ours, self.own_timeout.filter(|own| *own > 0).unwrap_or(ours), i32::MAX as u128];
        let timeout = limits.into_iter().min().unwrap_or(ours).to_string();
        self.state = State::Asked;
        // After an error the server skips to the `sync`, so no query runs without what precedes it.
        self.socket.send(check, |out| {
            statement("BEGIN READ ONLY", &[], false, out)?;
            statement(SETTINGS, &[&self.search_path, &timeout, &self.schema], false, out)?;
            statement(query.sql, &[], true, out)?;
            statement("ROLLBACK", &[], false, out)?;
            frontend::sync(out);
            Ok(())
        })?;

        let oids: Vec<_> = loop {
            match self.next(check)? {
                Message::RowDescription(columns) => {
                    let oids = columns.fields().map(|column| Ok(column.type_oid())).collect();
                    break oids.map_err(EngineError::other)?;
                }
                Message::ReadyForQuery(_) => return Err(EngineError::other("there is no result")),
                _ => {}
            }
        };
        if may_be_outdated && oids.iter().any(|oid| self.types.is_new(*oid)) {
            self.state = State::Outdated;
            return Err(LOST.because("the database has new types"));
        }
        let kinds = Vec::from_iter(oids.into_iter().map(|oid| self.types.kind(oid)));
        let mut writer = RowWriter::new(query, kinds.len(), sink)?;
        let mut cells = Cells::default();
        loop {
            let wants_more = match self.next(check) {
                Ok(Message::DataRow(row)) => {
                    let row = cells.of(&row)?;
                    writer.push(|json, column| row.write(json, column, &kinds))?
                }
                Ok(Message::ReadyForQuery(_)) => return writer.finish(),
                Ok(_) => true,
                Err(error) if error.class == ErrorClass::TooLarge => {
                    writer.push(|_, _| Err(error.clone()))?
                }
                Err(error) => return Err(error),
            };
            if !wants_more {
                drop(self.drain(&within(LAST_WORDS)));
                return writer.finish();
            }
        }
    }

    /// Keeps track of the state, and leaves the transaction if the server reports an error.
    fn next(&mut self, check: Check<'_>) -> Result<Message, EngineError> {
        let message = self.socket.receive(check)?;
        self.state = match &message {
            Message::ErrorResponse(body) => {
                let report = Report::read(body);
                if !report.is_fatal {
                    self.state = State::Closed;
                    drop(self.roll_back(check));
                }
                return Err(report.of_query());
            }
            Message::ReadyForQuery(ready) if ready.status() == b'I' => {
                self.socket.shrink();
                State::Ready
            }
            Message::ReadyForQuery(_) => State::Closed,
            _ => State::Running,
        };
        Ok(message)
    }

    fn roll_back(&mut self, check: Check<'_>) -> Result<(), EngineError> {
        self.socket.send(check, |out| frontend::query("ROLLBACK", out))?;
        // One answer is to the failed query's `sync`, and the next is to this.
        let mut statuses = Vec::new();
        while statuses.len() < 2 {
            if let Message::ReadyForQuery(ready) = self.socket.receive(check)? {
                statuses.push(ready.status());
            }
        }
        if statuses.ends_with(b"I") {
            self.state = State::Ready;
        }
        Ok(())
    }

    fn drain(&mut self, check: Check<'_>) -> Result<(), EngineError> {
        while !matches!(self.next(check)?, Message::ReadyForQuery(_)) {}
        Ok(())
    }

    /// Stops the query, if one may be running. The connection is not used again, since a
    /// cancellation that arrives late would hit the next query.
    pub fn abandon(mut self, server: &Postgres) {
        let started = Instant::now();
        while !matches!(self.state, State::Ready | State::Closed) && started.elapsed() < CANCEL_FOR
        {
            let check = &within(CANCEL_FOR.saturating_sub(started.elapsed()));
            let Ok(mut side) = Socket::follow(self.socket.route.clone(), server, check) else {
                break;
            };
            let (process, secret) = self.backend;
            drop(side.send(check, |out| {
                frontend::cancel_request(process, secret, out);
                Ok(())
            }));
            if !self.drain(&within(CANCEL_EVERY)).is_err_and(|it| it.class == ErrorClass::Timeout) {
                break;
            }
        }
    }
}

impl Drop for Session {
    /// Without a goodbye, the server logs a complaint.
    fn drop(&mut self) {
        drop(self.socket.send(&within(LAST_WORDS), |out| {
            frontend::terminate(out);
            Ok(())
        }));
    }
}

/// One statement and no more, which the simple protocol would not ensure. Values come as text.
fn statement(sql: &str, values: &[&str], describe: bool, out: &mut BytesMut) -> io::Result<()> {
    frontend::parse("", sql, [], out)?;
    let write = |value: &&str, out: &mut BytesMut| {
        out.extend_from_slice(value.as_bytes());
        Ok(IsNull::No)
    };
    frontend::bind("", "", [], values, write, [], out).map_err(|_| io::ErrorKind::InvalidInput)?;
    if describe {
        frontend::describe(b'P', "", out)?;
    }
    // A limit on rows here would rule out parallel plans.
    frontend::execute("", 0, out)
}
