//! A connection to PostgreSQL, with libpq's names for its options.

use std::net::IpAddr;
use std::time::Duration;

use super::{Reader, Secret, Tls, Verify};
use crate::project::Fault;

/// The last line's are accepted, and have no effect.
const OPTIONS: &str = "host port dbname user password schema max_connections connect_timeout \
    application_name options sslmode sslrootcert sslcert sslkey channel_binding \
    client_encoding keepalives keepalives_idle keepalives_interval keepalives_count";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Postgres {
    /// A name, an address, or the folder of a Unix socket.
    pub host: String,
    pub port: u16,
    pub database: String,
    /// That of the tables that are named without one, if it is not `public`.
    pub schema: Option<String>,
    pub user: String,
    pub password: Option<Secret>,
    pub encryption: Encryption,
    pub connect_timeout: Duration,
    pub max_connections: usize,
    pub application_name: String,
    /// Command-line options for the server's process, such as `-c work_mem=64MB`.
    pub options: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Encryption {
    Off,
    IfOffered(Tls),
    Required(Tls),
}

impl Postgres {
    pub(in crate::project) fn read(mut reader: Reader<'_>) -> Result<Self, Fault> {
        reader.take_url(&["postgresql", "postgres"], &["database"])?;
        reader.allow_options(OPTIONS)?;
        let host = reader.host()?;
        let connect_timeout = match reader.number("connect_timeout", 0)?.unwrap_or(10) {
            0 => u16::MAX,
            seconds => seconds,
        };
        Ok(Self {
            port: reader.number("port", 1)?.unwrap_or(5432),
            database: reader.word("dbname")?.map_or_else(|| reader.required("database"), Ok)?,
            schema: reader.word("schema")?,
            user: reader.required("user")?,
            password: reader.secret("password"),
            encryption: encryption(&reader, &host)?,
            connect_timeout: Duration::from_secs(connect_timeout.into()),
            max_connections: reader.number("max_connections", 1)?.unwrap_or(16).into(),
            application_name: reader.word("application_name")?.unwrap_or_else(|| "wren".into()),
            options: reader.secret("options"),
            host,
        })
    }
}

/// Unlike libpq, this verifies the server unless it is on this machine or the profile says not to.
fn encryption(reader: &Reader<'_>, host: &str) -> Result<Encryption, Fault> {
    if host.starts_with('/') {
        return Ok(Encryption::Off);
    }
    let root = reader.text("sslrootcert");
    let is_local = host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let written = ["sslmode", "ssl_mode", "sslMode"].into_iter().find_map(|it| reader.text(it));
    let default = if is_local && root.is_none() { "prefer" } else { "verify-full" };
    let mode = written.as_deref().unwrap_or(default).trim().to_lowercase().replace('_', "-");
    let authority = root.as_deref().filter(|it| *it != "system").map(|it| reader.path(it));
    // Channel binding stands against a server in the middle. Here, verification has to.
    let wants_binding = reader.text("channel_binding").is_some_and(|it| it == "require");
    let verify = match (mode.as_str(), &authority) {
        ("disable", _) => return Ok(Encryption::Off),
        ("allow" | "prefer" | "require", _) if root.is_none() && !wants_binding => Verify::Nothing,
        ("allow" | "prefer" | "require" | "verify-ca", Some(_)) if !wants_binding => Verify::Issuer,
        // Anyone can get some certificate from an issuer that the system trusts.
        ("allow" | "prefer" | "require" | "verify-ca" | "verify-full", _) => Verify::IssuerAndName,
        _ => {
            let modes = "`disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`";
            return Err(reader.fault(format!("`sslmode` must be {modes}")));
        }
    };
    let tls = Tls { verify, authority, identity: reader.identity("sslcert", "sslkey") };
    let is_optional = matches!(mode.as_str(), "allow" | "prefer") && !wants_binding;
    Ok(if is_optional { Encryption::IfOffered(tls) } else { Encryption::Required(tls) })
}
