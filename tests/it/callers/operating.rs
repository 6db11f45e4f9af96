//! Health, metrics, logs, TLS and stopping.

use std::net::TcpStream;
use std::sync::mpsc;
use std::{fs, thread};

use reqwest::Method;
use serde_json::{Value, json};

use super::http::send;
use super::{Company, Gateway, REGIONS};
use crate::support::{ENDLESS, Model, Say, eventually, run};

fn health(gateway: &Gateway) -> String {
    let response = gateway.monitored("/health");
    format!("{} {}", response.status, response.body)
}

#[test]
fn health_fails_while_nobody_is_answered() {
    let company = Company::new("");
    let gateway = company.serve(&[]);
    let on_main_port = |path| send(gateway.stranger("").to(Method::GET, path)).unwrap().status;
    assert_eq!(health(&gateway), r#"200 {"status":"ok"}"#);
    assert_eq!(["/health", "/metrics"].map(on_main_port), [200, 404]);

    company.shop.append("policy.cedar", "// changed\n");
    eventually(|| health(&gateway) == r#"503 {"status":"context_changed"}"#);
    gateway.reload();
    assert_eq!(gateway.metric("wren_healthy"), 1);

    fs::remove_dir_all(company.shop.path(".wren/audit")).unwrap();
    assert_eq!(gateway.guest(&company.ann).run_sql(REGIONS)["code"], "audit_stopped");
    assert_eq!(health(&gateway), r#"503 {"status":"audit_stopped"}"#);
    assert_eq!((on_main_port("/health"), gateway.metric("wren_healthy")), (503, 0));
}

#[test]
fn metrics_count_requests_and_hold_only_our_own_words() {
    let company = Company::new("");
    let gateway = company.serve(&[]);
    let ann = gateway.guest(&company.ann);
    ann.run_sql(REGIONS);
    ann.run_sql(REGIONS);
    ann.run_sql("SELECT * FROM zzmodel");
    ann.call("zztool", json!({}));
    for (series, count) in [
        (r#"wren_requests_total{tool="run_sql",status="completed",code=""}"#, 2),
        (r#"wren_requests_total{tool="run_sql",status="denied",code="unknown_model"}"#, 1),
        (r#"wren_requests_total{tool="unknown",status="rejected",code="unknown_tool"}"#, 1),
        (r#"wren_request_seconds_count{tool="run_sql"}"#, 3),
        ("wren_audit_write_seconds_count", 4),
    ] {
        assert_eq!(gateway.metric(series), count, "{series}");
    }
    let page = gateway.monitored("/metrics").body;
    assert!(["zz", "ann", "North", "customers"].iter().all(|word| !page.contains(word)), "{page}");
}

#[test]
fn every_line_of_a_json_log_is_an_object() {
    let messages = |log: &str| -> Vec<String> {
        let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let lines = lines.inspect(|line| assert!(line["timestamp"].is_string(), "{line}"));
        lines.map(|line| format!("{} {}", line["level"], line["message"])).collect()
    };
    let company = Company::new("");
    let gateway = company.serve(&["--log-format", "json"]);
    gateway.guest(&company.ann).run_sql("SELECT CAST('a\nb' AS INTEGER)");
    let log = messages(&gateway.process.stderr());
    assert!(log.iter().any(|line| line.starts_with(r#""INFO" "ready transport=http"#)), "{log:?}");
    assert!(log.last().unwrap().starts_with(r#""WARN" "a query failed"#), "{log:?}");

    company.shop.append("service.yml", "nonsense: 1\n");
    let failed = run(company.shop.server(&["--log-format", "json"]));
    assert!(failed.code == 1 && messages(&failed.stderr)[0].contains("nonsense"), "{failed:?}");
}

#[test]
fn a_drain_delivers_what_has_begun_and_takes_nothing_new() {
    let model = Model::start();
    let private_model = format!("private_model: {{id: m, base_url: {:?}}}", model.url);
    let company = Company::new(&format!("{private_model}\nlimits: {{drain_ms: 600000}}"));
    let mut command = company.shop.wren(&[&["serve", "agent"][..], &Gateway::HTTP].concat());
    command.env("PRIVATE_MODEL_KEY", "key");
    let gateway = Gateway::start(command);
    let (release, released) = mpsc::channel::<()>();
    model.will([Say::answer(REGIONS).after(move || _ = released.recv())]);
    let ann = gateway.guest(&company.ann);
    let await_end_of_stream = ann.listen();
    let answer = thread::scope(|scope| {
        let asking = scope.spawn(|| ann.call("ask_data", json!({"question": "Which region?"})));
        gateway.await_calls(1, 0);
        gateway.process.signal("TERM");
        eventually(|| health(&gateway) == r#"503 {"status":"draining"}"#);
        eventually(|| TcpStream::connect(("127.0.0.1", gateway.port)).is_err());
        drop(release);
        asking.join().unwrap()
    });
    assert_eq!(answer["rows"], json!([{"region": "North"}]));
    await_end_of_stream();
    assert!(gateway.process.close().success());
    assert!(!company.shop.path(".wren/audit/audit.sqlite-wal").exists());
    company.assert_log_verifies();
}

#[test]
fn a_second_signal_cancels_calls_and_their_callers_get_receipts() {
    let company = Company::new("limits: {drain_ms: 600000}");
    let gateway = company.serve(&[]);
    let ann = gateway.guest(&company.ann);
    let reply = thread::scope(|scope| {
        let running = scope.spawn(|| ann.run_sql(ENDLESS));
        gateway.await_calls(1, 0);
        gateway.process.signal("TERM");
        eventually(|| health(&gateway).contains("draining"));
        gateway.process.signal("TERM");
        running.join().unwrap()
    });
    assert!(gateway.process.close().success());
    assert_eq!(company.shop.facts_of(&reply)["decision"], "cancelled");
}

#[test]
fn tls_is_spoken_and_a_renewed_certificate_is_taken_up() {
    let company = Company::new("");
    let issue = || {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        company.shop.write("../cert.pem", issued.cert.pem());
        company.shop.write("../key.pem", issued.signing_key.serialize_pem());
        Some(issued.cert.pem())
    };
    let (first, flags) = (issue(), ["--tls-cert", "../cert.pem", "--tls-key", "../key.pem"]);
    let mut gateway = company.serve(&flags);
    let connects =
        |gateway: &Gateway| send(gateway.stranger("").to(Method::GET, "/health")).is_ok();
    assert!(!connects(&gateway), "plain HTTP");
    gateway.certificate = first;
    assert_eq!(gateway.guest(&company.bob).run_sql(REGIONS)["rows"], json!([{"region": "South"}]));

    let first_key = company.shop.read("../key.pem");
    let second = issue();
    gateway.reload();
    assert!(!connects(&gateway), "the old certificate");
    gateway.certificate = second;
    company.shop.write("../key.pem", first_key);
    gateway.reload();
    assert!(connects(&gateway), "a faulty pair must not replace a good one");
    let refused = run(company.shop.server(&[&Gateway::HTTP[..], &flags].concat()));
    assert!(refused.stderr.contains("does not go with the certificate"), "{refused:?}");
}

#[test]
fn only_behind_a_proxy_does_a_local_port_answer_to_other_names() {
    let company = Company::new("");
    for (flags, status) in [(&[][..], 421), (&["--behind-tls-proxy"], 401)] {
        let request = company.serve(flags);
        let named = request.stranger("").to(Method::POST, "/mcp").header("Host", "wren.example");
        assert_eq!(send(named).unwrap().status, status);
    }
}

#[test]
fn gateways_with_logs_and_keys_of_their_own_are_verified_with_one_key_file() {
    let companies = [Company::new(""), Company::new("")];
    let keys = companies.each_ref().map(|company| {
        let reply = company.serve(&[]).guest(&company.ann).run_sql(REGIONS);
        company.shop.write("../reply.json", reply.to_string());
        company.wren(&["audit", "key", "export"]).stdout
    });
    let [first, second] = &companies;
    first.shop.write("../keys.pem", keys.concat());
    let verify = |log: &Company, receipt: &Company| {
        let mut command = first.shop.wren(&["audit", "verify", "--key", "../keys.pem"]);
        command.arg("--log").arg(log.shop.path(".wren/audit/audit.sqlite"));
        command.arg("--receipt").arg(receipt.shop.path("../reply.json"));
        run(command).code
    };
    assert_eq!([verify(first, first), verify(second, second), verify(first, second)], [0, 0, 1]);
}
