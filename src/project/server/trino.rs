//! A connection to Trino, with the names that its Python client has for the options.

use serde_json::Value as Json;
use url::Url;

use super::{Reader, Secret, Tls, Verify};
use crate::project::{ConnectionFields, Fault};

const OPTIONS: &str = "user password catalog schema http_scheme verify cert key access_token \
    source client_tags session_properties";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trino {
    /// The coordinator's scheme, host and port.
    pub origin: Url,
    /// There is one exactly if the scheme is `https`.
    pub tls: Option<Tls>,
    /// The catalog and schema of the tables that are named without one.
    pub catalog: String,
    pub schema: Option<String>,
    /// `None` leaves it to the token or the certificate.
    pub user: Option<String>,
    pub credential: Option<Credential>,
    pub source: String,
    pub client_tags: Vec<String>,
    pub session_properties: ConnectionFields,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credential {
    Password(Secret),
    Token(Secret),
}

impl Trino {
    pub(in crate::project) fn read(mut reader: Reader<'_>) -> Result<Self, Fault> {
        let schemes = ["trino", "trino+https", "trino+http"];
        let url_scheme = reader.take_url(&schemes, &["catalog", "schema"])?;
        reader.allow_options(OPTIONS)?;
        let user = reader.word("user")?;
        let credential = match (reader.word("access_token")?, reader.secret("password")) {
            (Some(token), _) => Some(Credential::Token(Secret(token))),
            (None, Some(_)) if user.is_none() => {
                return Err(reader.fault("the connection has a `password` but no `user`"));
            }
            (None, password) => password.map(Credential::Password),
        };
        let tls = tls(&reader);
        let is_identified = credential.is_some() || tls.identity.is_some();
        let port = reader.number("port", 1)?.unwrap_or(8080);
        let in_url = url_scheme.and_then(|it| it.strip_prefix("trino+").map(String::from));
        let scheme = reader.text("http_scheme").map(|it| it.trim().to_lowercase()).or(in_url);
        let is_https = match scheme.as_deref() {
            None => is_identified || port == 443 || tls.authority.is_some(),
            Some("https") => true,
            Some("http") if is_identified => {
                let fault = reader.fault("a password, token or certificate is only sent over TLS");
                return Err(fault.with_help("set `http_scheme` to `https`"));
            }
            Some("http") => false,
            Some(_) => return Err(reader.fault("`http_scheme` must be `http` or `https`")),
        };
        let host = reader.host()?;
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let origin = format!("{}://{host}:{port}", if is_https { "https" } else { "http" });
        let origin = Url::parse(&origin).ok().filter(|_| !host.starts_with('/'));
        Ok(Self {
            origin: origin.ok_or_else(|| reader.fault("`host` must be one name or address"))?,
            tls: is_https.then_some(tls),
            catalog: reader.required("catalog")?,
            schema: reader.word("trino_schema")?.or(reader.word("schema")?),
            user: user.or_else(|| (!is_identified).then(|| "wren".into())),
            credential,
            source: reader.word("source")?.unwrap_or_else(|| "wren".into()),
            client_tags: match reader.value("client_tags") {
                Some(Json::Array(tags)) => {
                    tags.iter().filter_map(Json::as_str).map(String::from).collect()
                }
                _ => reader
                    .text("client_tags")
                    .iter()
                    .flat_map(|it| it.split(','))
                    .map(String::from)
                    .collect(),
            },
            session_properties: match reader.value("session_properties") {
                Some(Json::Object(properties)) => ConnectionFields(properties.clone()),
                Some(_) => return Err(reader.fault("`session_properties` must be a map")),
                None => ConnectionFields::default(),
            },
        })
    }
}

fn tls(reader: &Reader<'_>) -> Tls {
    let (verify, authority) = match reader.text("verify") {
        Some(no) if no.eq_ignore_ascii_case("false") => (Verify::Nothing, None),
        path => {
            let path = path.filter(|yes| !yes.eq_ignore_ascii_case("true"));
            (Verify::IssuerAndName, path.map(|path| reader.path(&path)))
        }
    };
    Tls { verify, authority, identity: reader.identity("cert", "key") }
}
