//! What only Trino's driver does. A scripted server stands in where the real one would not fail.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use wren::engine::{Cancel, Engine, ErrorClass, Query};

use super::{cell, patient, query, run};
use crate::support::{Server, engine_of};

#[test]
fn a_password_or_a_token_logs_in_over_verified_tls() {
    let Some(server) = Server::trino() else { return };
    let (facts, authority) = (&server.facts, server.file("ca.pem"));
    let with = |mut fields: Value| {
        fields["port"] = facts["tls_port"].clone();
        server.engine_with(fields, patient())
    };
    let password = &facts["password"];
    for fields in [
        json!({"password": password, "kwargs": {"verify": authority}}),
        json!({"user": null, "kwargs": {"access_token": facts["token"], "verify": authority}}),
        json!({"host": "localhost", "password": password, "kwargs": {"verify": false}}),
    ] {
        assert_eq!(cell(&with(fields), "SELECT current_user"), r#""wren""#);
    }
    for (fields, cause) in [
        (json!({"password": "s3cret", "verify": authority}), "refused the gateway's login"),
        (json!({"access_token": "s3cret", "verify": authority}), "refused the gateway's login"),
        (json!({"password": "s3cret"}), "UnknownIssuer"),
        (
            json!({"password": "s3cret", "host": "localhost", "verify": authority}),
            "not valid for name",
        ),
    ] {
        let error = run(&with(fields), "SELECT 1").unwrap_err();
        let told = format!("{error:?}");
        assert!(error.class == ErrorClass::NoConnection && told.contains(cause), "{told}");
        assert!(!told.contains("s3cret"), "{told}");
    }
}

#[test]
fn session_properties_reach_the_server() {
    let Some(server) = Server::trino() else { return };
    let fields = json!({"kwargs": {"session_properties": {"query_max_run_time": "1ms"}}});
    let sql = "SELECT max(o_orderkey) FROM tpch.sf100000.orders";
    let error = run(&server.engine_with(fields, patient()), sql).unwrap_err();
    assert!(error.detail().starts_with("EXCEEDED_TIME_LIMIT"), "{error:?}");
}

/// Gives each of `answers` to one request, and in the end tells what those were. An empty answer
/// closes the connection.
fn scripted(answers: Vec<String>) -> (Engine, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let fields = json!({
        "datasource": "trino", "host": "127.0.0.1", "port": listener.local_addr().unwrap().port(),
        "catalog": "c", "client_tags": ["team"],
    });
    let serve = move |answer: String| {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let mut head = String::new();
        while stream.read_line(&mut head).unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        stream.read_exact(&mut vec![0; length.map_or(0, |it| it.parse().unwrap())]).unwrap();
        stream.get_mut().write_all(answer.as_bytes()).unwrap();
        head
    };
    (engine_of(&fields, patient()), thread::spawn(move || answers.into_iter().map(serve).collect()))
}

fn answer(status_and_headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status_and_headers}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}

fn page(values: &[u8], next: Option<&str>) -> String {
    let columns = json!([{"name": "a", "typeSignature": {"rawType": "bigint", "arguments": []}}]);
    let data = Vec::from_iter(values.iter().map(|value| [value]));
    answer(
        "200 OK",
        &json!({"id": "q", "nextUri": next, "columns": columns, "data": data}).to_string(),
    )
}

fn request_lines(heard: JoinHandle<Vec<String>>) -> Vec<String> {
    heard.join().unwrap().iter().map(|head| head.split(" HTTP/").next().unwrap().into()).collect()
}

/// An address of ours that nothing should connect to.
struct Elsewhere(TcpListener);

impl Elsewhere {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.0.local_addr().unwrap())
    }

    fn was_visited(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        self.0.accept().is_ok()
    }
}

#[test]
fn pages_are_asked_for_again_and_only_at_the_configured_address() {
    let elsewhere = Elsewhere::new();
    let half_a_page = page(&[9], None).split_once("\"data").unwrap().0.to_owned();
    let (engine, heard) = scripted(vec![
        answer("503 Busy", ""),
        page(&[1], Some(&elsewhere.url("/v1/a?slug=x"))),
        answer("429 Slower\r\nretry-after: 0", ""),
        String::new(),
        half_a_page,
        page(&[2, 3], Some(&elsewhere.url("//v1/b"))),
        page(&[], None),
    ]);
    assert_eq!(run(&engine, "SELECT 1").unwrap().json, r#"[{"v":1},{"v":2},{"v":3}]"#);
    let expected = [&["POST /v1/statement"; 2][..], &["GET /v1/a?slug=x"; 4], &["GET //v1/b"]];
    assert_eq!(request_lines(heard), expected.concat());
    assert!(!elsewhere.was_visited());
}

#[test]
fn a_broken_result_is_a_failure_and_never_fewer_rows() {
    let elsewhere = Elsewhere::new();
    for broken in [
        answer(&format!("307 Moved\r\nlocation: {}", elsewhere.url("/")), ""),
        answer("404 Gone", ""),
        answer("200 OK", "<html>"),
        answer("200 OK", "{}"),
    ] {
        let first = page(&[1], Some(&elsewhere.url("/a")));
        let (engine, heard) = scripted(vec![first, broken, answer("204 Done", "")]);
        assert_eq!(run(&engine, "SELECT 1").unwrap_err().class, ErrorClass::NoConnection);
        assert_eq!(request_lines(heard), ["POST /v1/statement", "GET /a", "DELETE /a"]);
    }
    assert!(!elsewhere.was_visited());
}

#[test]
fn a_coordinator_that_stays_busy_is_given_up() {
    let (engine, heard) = scripted(vec![answer("503 Busy", ""); 7]);
    let error = run(&engine, "SELECT 1").unwrap_err();
    assert_eq!(error.message(), "the database is busy, starting or stopping; try again later");
    assert_eq!(request_lines(heard).len(), 7);
}

#[test]
fn the_callers_id_is_one_client_tag_whatever_it_holds() {
    let (engine, heard) = scripted(vec![page(&[], None)]);
    let query = Query { caller: Some("zoë@example.com,admin\r\n"), ..query("SELECT 1") };
    engine.run(query, &Cancel::new()).unwrap();
    let head = heard.join().unwrap().concat();
    assert!(
        head.contains("x-trino-client-tags: team,zo%C3%AB@example.com%2Cadmin%0D%0A\r\n"),
        "{head}"
    );
}
