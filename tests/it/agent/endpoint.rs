//! Requests to the model, and an endpoint that fails.

use std::time::Duration;

use serde_json::{Value, json};

use super::{KEY, QUESTION, REVENUE, Service, ask, ending};
use crate::support::{Client, Model, Say, eventually, run};

fn failures(service: &Service, reply: &Value) -> Value {
    let calls = service.shop.facts_of(reply)["model_calls"].take();
    calls.as_array().unwrap().iter().map(|call| call["failure"].clone()).collect()
}

#[test]
fn settings_reach_the_request_only_if_they_are_set() {
    let first_request = |settings: &str| {
        let service = Service::new(settings);
        ask(&mut service.serve("full"), QUESTION);
        service.model.heard().remove(0).body
    };
    let usual = first_request("");
    assert_eq!(Vec::from_iter(usual.as_object().unwrap().keys()), ["model", "messages", "tools"]);

    let set = first_request("execution: {max_tokens: 512, thinking: off, as_of: 2025-03-01}");
    assert_eq!((&set["max_tokens"], &set["reasoning_effort"]), (&json!(512), &json!("none")));
    assert_eq!(set["chat_template_kwargs"], json!({"enable_thinking": false}));
    assert!(set["messages"][1]["content"].as_str().unwrap().starts_with("Today is 2025-03-01."));
}

#[test]
fn a_busy_endpoint_is_tried_again_no_sooner_than_it_asks() {
    let service = Service::new("");
    let busy = Say::status(429, "slow down").with_header("retry-after", "1");
    service.model.will([busy, Say::status(500, "<html>"), Say::answer(REVENUE)]);
    let reply = ask(&mut service.serve("full"), QUESTION);

    assert_eq!(ending(&reply), "completed");
    assert_eq!(failures(&service, &reply), json!(["http_429", "http_500", null]));
    let heard = service.model.heard();
    assert!(heard[1].at - heard[0].at >= Duration::from_secs(1));
    assert!(heard[2].at - heard[1].at >= Duration::from_millis(375));
}

#[test]
fn retries_are_bounded_and_only_for_what_may_pass() {
    let service =
        Service::new("execution: {provider_max_retries: 2, provider_max_retry_delay_ms: 100}");
    let mut client = service.serve("full");
    let cases: [(fn() -> Say, Value); 7] = [
        (|| Say::status(503, ""), json!(["http_503", "http_503", "http_503"])),
        (|| Say::status(429, "").with_header("retry-after", "3600"), json!(["http_429"])),
        (|| Say::status(401, "{}"), json!(["http_401"])),
        (|| Say::status(200, "not JSON"), json!(["malformed"])),
        (|| Say::status(200, r#"{"error": {"message": "no"}}"#), json!(["malformed"])),
        (|| Say::status(200, r#"{"choices": []}"#), json!(["malformed"])),
        (|| Say::message(json!({"content": "x".repeat(3 << 20)})), json!(["malformed"])),
    ];
    for (say, expected) in cases {
        service.model.will(std::iter::repeat_with(say).take(3).chain([Say::answer(REVENUE)]));
        let reply = ask(&mut client, QUESTION);
        assert_eq!(ending(&reply), "unavailable provider");
        assert_eq!(failures(&service, &reply), expected);
    }
}

#[test]
fn a_stall_ends_at_the_deadline_and_the_client_hears_of_progress_meanwhile() {
    let service = Service::new("execution: {deadline_ms: 5000}");
    service.model.will([Say::nothing()]);
    let mut client = service.serve("hidden");
    let (arguments, meta) = (json!({ "question": QUESTION }), json!({"progressToken": "mine"}));
    client.send("tools/call", json!({"name": "ask_data", "arguments": arguments, "_meta": meta}));

    let mut progress = Vec::new();
    let reply = loop {
        let message = client.receive();
        if message["method"] != "notifications/progress" {
            break crate::support::reply_in(&message);
        }
        assert_eq!(message["params"]["progressToken"], "mine");
        progress.push(message["params"]["progress"].as_f64().unwrap());
    };
    assert!(!progress.is_empty() && progress.is_sorted_by(|a, b| a < b), "{progress:?}");
    assert_eq!(ending(&reply), "unavailable timeout");
    assert_eq!(failures(&service, &reply), json!(["stopped"]));
}

#[test]
fn a_cancelled_question_is_recorded() {
    let service = Service::new("");
    service.model.will([Say::nothing()]);
    let mut client = service.serve("hidden");
    let call = json!({"name": "ask_data", "arguments": {"question": QUESTION}});
    let id = client.send("tools/call", call);
    eventually(|| !service.model.heard().is_empty());
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually(|| service.shop.decisions() == ["cancelled"]);
}

#[test]
fn the_key_reaches_only_its_endpoint() {
    let (service, elsewhere) = (Service::new(""), Model::start());
    let mut command = service.command(&["serve", "agent"]);
    for name in ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"] {
        command.env(name, &elsewhere.url);
    }
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    command.env("OPENAI_API_KEY", "zzother").env("OPENAI_ORG_ID", "zzother");
    let mut client = Client::connect(command);

    let moved = format!("{}/chat/completions", elsewhere.url);
    service.model.will([
        Say::status(307, "").with_header("location", &moved),
        Say::status(401, format!("{KEY} is wrong")),
        Say::status(200, format!("{{\"choices\": \"{KEY}\"}}")),
    ]);
    let replies: Vec<_> = (0..3).map(|_| ask(&mut client, QUESTION)).collect();
    assert!(elsewhere.heard().is_empty());
    for heard in service.model.heard() {
        assert_eq!(heard.headers["authorization"], format!("Bearer {KEY}"));
        assert!(!format!("{:?}{}", heard.headers, heard.body).contains("zzother"));
    }
    let kept = json!([replies, service.shop.records(), client.stderr()]).to_string();
    assert!(kept.contains("[key] is wrong") && !kept.contains(KEY), "{kept}");
}

#[test]
fn the_key_may_be_in_a_dot_env_file_or_missing() {
    let service = Service::new("");
    let authorization = || {
        let mut command = service.command(&["ask", QUESTION]);
        command.env_remove("PRIVATE_MODEL_KEY").env("OPENAI_API_KEY", "zzother");
        service.model.will([Say::answer(REVENUE)]);
        assert_eq!(run(command).code, 0);
        service.model.heard()[0].headers.get("authorization").cloned()
    };
    assert_eq!(authorization(), None);
    service.shop.write(".env", "\u{feff}PRIVATE_MODEL_KEY=from-file\r\n");
    assert_eq!(authorization().unwrap(), "Bearer from-file");
}

#[test]
fn an_address_with_a_password_is_refused_without_quoting_it() {
    let service = Service::new("");
    service.shop.replace("service.yml", "http://", "http://me:zzsecret@");
    let failed = run(service.command(&["serve", "agent"]));
    assert!(failed.code == 1 && failed.stderr.contains("`base_url` must be"), "{failed:?}");
    assert!(!failed.stderr.contains("zzsecret"));
}
