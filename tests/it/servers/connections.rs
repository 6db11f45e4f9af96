//! From a profile's fields to a connection. These need no server.

use serde_json::{Value, json};
use wren::project::{Connection, Credential, Encryption, Postgres, Trino, Verify};

use crate::support::connection_of;

fn read(datasource: &str, mut fields: Value) -> Result<Connection, String> {
    fields["datasource"] = datasource.into();
    let defaults = json!({"host": "db.example.com", "database": "d", "catalog": "c", "user": "u"});
    if fields.get("connection_url").is_none() {
        for (name, value) in defaults.as_object().unwrap() {
            fields.as_object_mut().unwrap().entry(name).or_insert(value.clone());
        }
    }
    let read = connection_of(&fields).map_err(|faults| format!("{faults:?}"));
    assert!(!format!("{read:?}").contains("s3cret"), "{read:?}");
    read
}

fn postgres(fields: Value) -> Postgres {
    let Ok(Connection::Postgres(server)) = read("PostgreSQL", fields) else { panic!() };
    *server
}

fn trino(fields: Value) -> Trino {
    let Ok(Connection::Trino(server)) = read("trino", fields) else { panic!() };
    *server
}

#[test]
fn a_url_says_the_same_as_fields() {
    let url =
        "postgresql://a%40b:s3cret%2F%20@[::1]:6543/my%20db?sslmode=require&connect_timeout=3";
    let fields = json!({
        "host": "::1", "port": "6543", "database": "my db", "user": "a@b", "password": "s3cret/ ",
        "kwargs": {"sslmode": "require", "connect_timeout": 3},
    });
    assert_eq!(postgres(json!({"connection_url": url})), postgres(fields));
    let by_socket =
        postgres(json!({"connection_url": "postgres:///d?host=/run/postgresql&user=u"}));
    assert_eq!((by_socket.host.as_str(), by_socket.port), ("/run/postgresql", 5432));

    let url = "trino+https://u@db.example.com:8443/c/s?verify=ca.pem";
    let fields = json!({
        "port": 8443, "trino_schema": "s", "password": "s3cret", "kwargs": {"verify": "/base/ca.pem"},
    });
    assert_eq!(trino(json!({"connection_url": url, "password": "s3cret"})), trino(fields));
}

#[test]
fn postgres_is_verified_unless_it_is_local_or_the_profile_says_otherwise() {
    for (fields, expected) in [
        (json!({}), (true, Verify::IssuerAndName)),
        (json!({"host": "localhost"}), (false, Verify::Nothing)),
        (json!({"sslmode": "require"}), (true, Verify::Nothing)),
        (json!({"sslmode": "require", "sslrootcert": "ca.pem"}), (true, Verify::Issuer)),
        (json!({"sslmode": "require", "sslrootcert": "system"}), (true, Verify::IssuerAndName)),
        (json!({"sslmode": "prefer", "channel_binding": "require"}), (true, Verify::IssuerAndName)),
        (json!({"ssl_mode": "VERIFY_CA"}), (true, Verify::IssuerAndName)),
    ] {
        let found = match postgres(fields.clone()).encryption {
            Encryption::Off => panic!("{fields}"),
            Encryption::IfOffered(tls) => (false, tls.verify),
            Encryption::Required(tls) => (true, tls.verify),
        };
        assert_eq!(found, expected, "{fields}");
    }
}

#[test]
fn a_credential_for_trino_implies_tls() {
    assert_eq!(trino(json!({"password": ""})).origin.as_str(), "http://db.example.com:8080/");
    assert_eq!(trino(json!({"port": 443})).origin.as_str(), "https://db.example.com/");
    let server = trino(json!({"kwargs": {"access_token": "s3cret\n"}}));
    assert_eq!(server.origin.scheme(), "https");
    assert!(matches!(server.credential, Some(Credential::Token(it)) if it.reveal() == "s3cret"));
}

#[test]
fn a_bad_connection_is_explained_without_its_secrets() {
    for (datasource, fields, cause) in [
        ("postgres", json!({"user": null}), "has no `user`"),
        ("postgres", json!({"port": "s3cret"}), "`port` must be a whole number from 1"),
        ("postgres", json!({"host": "u:s3cret@db:5432"}), "must be one name or address"),
        ("postgres", json!({"kwargs": {"sslmod": "require"}}), "did you mean `sslmode`?"),
        ("postgres", json!({"kwargs": {"sslcrl": "revoked.pem"}}), "`sslcrl`"),
        ("postgres", json!({"sslmode": "s3cret"}), "`sslmode` must be"),
        ("postgres", json!({"kwargs": "s3cret"}), "must be a map"),
        ("postgres", json!({"connection_url": "mysql://u:s3cret@db/d"}), "must be `postgresql://"),
        ("postgres", json!({"connection_url": "postgres://u:12/s3cret@db"}), "%2F"),
        ("postgres", json!({"connection_url": "postgres://u:12?s3cret@db/d"}), "an option"),
        ("trino", json!({"catalog": "a\r\nb"}), "control character"),
        ("trino", json!({"password": "s3cret", "user": null}), "but no `user`"),
        ("trino", json!({"password": "s3cret", "http_scheme": "http"}), "only sent over TLS"),
    ] {
        let told = read(datasource, fields).unwrap_err();
        assert!(told.contains(cause), "{told}");
    }
}
