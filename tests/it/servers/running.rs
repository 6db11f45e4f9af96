//! Limits, deadlines and cancellation.

use std::ops::ControlFlow;
use std::process::Command;
use std::thread;

use serde_json::{Value, json};
use wren::engine::{Cancel, Engine, ErrorClass, MAX_RESULT_BYTES, Query};

use super::{cell, limited, query, run};
use crate::support::{self, Server, Shop, eventually};

/// A statement that the server can be asked about.
struct Marked {
    sql: String,
    running: String,
}

impl Marked {
    /// Selects `value` from more rows than it could ever read. `n` is a number of each.
    fn endless(server: &Server, value: &str, rest: &str) -> Self {
        let (rows, queries) = match server.name {
            "postgres" => (
                "(SELECT generate_series(1, 1e15::int8) n)",
                "pg_stat_activity WHERE state = 'active'",
            ),
            _ => (
                "(SELECT o_orderkey n FROM tpch.sf100000.orders)",
                "system.runtime.queries WHERE \"end\" IS NULL",
            ),
        };
        let mark = fastrand::u64(..);
        Self {
            sql: format!("SELECT /* {mark} */ {value} FROM {rows} t {rest}"),
            running: format!("SELECT count(*) FROM {queries} AND query LIKE 'SELECT /* {mark} %'"),
        }
    }

    fn is_running(&self, engine: &Engine) -> bool {
        cell(engine, &self.running) != "0"
    }
}

/// A table of the numbers from 0 to `last`.
fn numbers(server: &Server, last: usize) -> String {
    match server.name {
        "postgres" => format!("generate_series(0, {last})"),
        _ => format!("UNNEST(sequence(0, {last}))"),
    }
}

#[test]
fn a_row_limit_ends_the_query_on_the_server() {
    for server in Server::both() {
        let (engine, endless) = (server.engine(), Marked::endless(&server, "n", ""));
        let rows = run(&engine, &endless.sql).unwrap();
        assert_eq!((rows.count, rows.truncated), (1000, true));
        eventually(|| !endless.is_running(&engine));

        for (limit, truncated) in [(0, false), (1000, false), (1001, true)] {
            let rows = run(&engine, &format!("{} LIMIT {limit}", endless.sql)).unwrap();
            assert_eq!((rows.count, rows.truncated), (limit.min(1000), truncated));
        }
    }
}

#[test]
fn a_result_stops_at_its_limit_of_bytes() {
    for server in Server::both() {
        let engine = server.engine();
        let wide = "SELECT rpad(CAST(n AS varchar), 20000, 'x')";
        let rows = run(&engine, &format!("{wide} FROM {} t(n)", numbers(&server, 900))).unwrap();
        assert!(rows.truncated && rows.json.len() <= MAX_RESULT_BYTES && rows.count > 800);
        assert_eq!(serde_json::from_str::<Vec<Value>>(&rows.json).unwrap().len(), rows.count);
    }
}

#[test]
fn a_stream_gives_every_row_in_order_until_the_sink_has_enough() {
    for server in Server::both() {
        let engine = server.engine();
        let numbers = numbers(&server, 499);
        let sql = format!("SELECT a * 500 + b FROM {numbers} s(a), {numbers} t(b) ORDER BY 1");
        let mut next = 0;
        let all = Query { max_rows: usize::MAX, ..query(&sql) };
        let streamed = engine.stream(all, &Cancel::new(), &mut |part| {
            for row in serde_json::from_str::<Vec<Value>>(&part.json).unwrap() {
                assert_eq!(row["v"], next);
                next += 1;
            }
            ControlFlow::Continue(())
        });
        assert_eq!(streamed.map(|()| next).unwrap(), 250_000);

        let endless = Marked::endless(&server, "n", "");
        let all = Query { max_rows: usize::MAX, ..query(&endless.sql) };
        engine.stream(all, &Cancel::new(), &mut |_| ControlFlow::Break(())).unwrap();
        eventually(|| !endless.is_running(&engine));
    }
}

#[test]
fn a_cancelled_query_ends_on_the_server() {
    for server in Server::both() {
        // The server's own limit is too far off to be what ends it.
        let engine = server.engine_with(json!({}), limited(600_000));
        let (endless, cancel) = (Marked::endless(&server, "max(n)", ""), Cancel::new());
        thread::scope(|scope| {
            let running = scope.spawn(|| engine.run(query(&endless.sql), &cancel));
            eventually(|| endless.is_running(&engine));
            cancel.cancel();
            assert_eq!(running.join().unwrap().unwrap_err().class, ErrorClass::Cancelled);
        });
        eventually(|| !endless.is_running(&engine));
    }
}

#[test]
fn a_query_past_its_deadline_fails() {
    for server in Server::both() {
        let (engine, endless) = (server.engine(), Marked::endless(&server, "max(n)", ""));
        let error = run(&server.engine_with(json!({}), limited(300)), &endless.sql).unwrap_err();
        assert_eq!(error.message(), "the query ran past its time limit of 300ms; narrow it");
        eventually(|| !endless.is_running(&engine));
    }
}

/// A shop with the model `endless`, and a statement that counts the server's queries on it.
fn endless_shop(server: &Server) -> (Shop, String) {
    let (shop, endless) = (server.shop(), Marked::endless(server, "max(n) AS n", ""));
    let mark = fastrand::u64(..);
    let model = json!({
        "name": "endless", "ref_sql": format!("{} WHERE 'mark{mark}' <> ''", endless.sql),
        "columns": [{"name": "n", "type": "BIGINT"}],
    });
    shop.write("models/endless/metadata.yml", model.to_string());
    let (queries, _) = endless.running.split_once(" LIKE ").unwrap();
    (shop, format!("{queries} LIKE '%mark' || '{mark}%'"))
}

#[test]
fn the_server_keeps_the_deadline_if_the_gateway_is_killed() {
    for server in Server::both() {
        let ((shop, running), engine) = (endless_shop(&server), server.engine());
        shop.append("service.yml", "limits: {query_timeout_ms: 8000}\n");
        let mut client = shop.serve(&[]);
        let arguments = json!({"sql": "SELECT n FROM endless"});
        client.send("tools/call", json!({"name": "run_sql", "arguments": arguments}));
        eventually(|| cell(&engine, &running) != "0");
        drop(client);
        eventually(|| cell(&engine, &running) == "0");
    }
}

#[test]
fn interrupting_the_query_command_ends_the_query_on_the_server() {
    for server in Server::both() {
        let ((shop, running), engine) = (endless_shop(&server), server.engine());
        assert_eq!(support::run(shop.wren(&["context", "build"])).code, 0);
        let mut command = shop.wren(&["query", "--sql", "SELECT n FROM endless"]).spawn().unwrap();
        eventually(|| cell(&engine, &running) != "0");
        let kill = format!("kill -s INT {}", command.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(command.wait().unwrap().code(), Some(130));
        eventually(|| cell(&engine, &running) == "0");
    }
}
