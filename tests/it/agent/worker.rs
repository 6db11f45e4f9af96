//! What the worker is told, and what becomes of its steps.

use std::fs;

use serde_json::json;

use super::{CARELESS, QUESTION, REVENUE, SAVED, Service, ask, ending};
use crate::support::{ENDLESS, Say, eventually, run};

#[test]
fn a_question_answered_at_the_first_try_makes_one_model_call() {
    let service = Service::new("");
    service.model.will([Say::answer(REVENUE)]);
    let reply = ask(&mut service.serve("full"), QUESTION);

    let direct = service.shop.serve(&[]).run_sql(REVENUE);
    assert!(direct["row_count"].as_u64() > Some(1));
    for field in ["status", "columns", "rows", "evidence"] {
        assert_eq!(reply[field], direct[field], "{reply}");
    }
    let [request] = &service.model.heard()[..] else { panic!("not one call") };
    let prompt = request.body["messages"].to_string();
    for needed in [QUESTION, "completed_sales", "exclude-test-orders", "money collected"] {
        assert!(prompt.contains(needed), "{needed} is not in {prompt}");
    }
    assert_eq!(service.steps(&reply), ["worker.answer completed", "ask_data completed"]);
    let facts = service.shop.facts_of(&reply);
    let call = json!({"model": "scripted", "input_tokens": 700, "output_tokens": 30});
    assert_eq!(facts["model_calls"], json!([call]));
    assert_eq!(facts["columns_read"], service.shop.facts_of(&direct)["columns_read"]);

    service.shop.write("../reply.json", reply.to_string());
    let verified = run(service.shop.wren(&["audit", "verify", "--receipt", "../reply.json"]));
    assert_eq!(verified.code, 0, "{verified:?}");
}

#[test]
fn a_saved_question_makes_no_model_call() {
    let service = Service::new("");
    let older =
        "version: 1\npairs:\n- {nl: 有多少客戶？, sql: SELECT count(*) AS 客戶 FROM customers}";
    service.shop.write("queries.yml", older);
    let mut client = service.serve("hidden");
    for question in [SAVED, "  how MUCH did we\nsell  each month "] {
        let reply = ask(&mut client, question);
        assert_eq!(reply["columns"], json!(["month", "c2"]), "{reply}");
        assert_eq!(service.steps(&reply), ["worker.saved_query completed", "ask_data completed"]);
    }
    assert_eq!(ask(&mut client, "有多少客戶")["rows"], json!([{"客戶": 12}]));
    assert!(service.model.heard().is_empty());
}

#[test]
fn a_saved_query_passes_the_pipeline_like_any_other() {
    let service = Service::new("");
    let save = |name: &str, sql: &str| {
        let text = format!("---\nnl: {name}\nsql: {sql}\n---\n");
        service.shop.write(format!("knowledge/sql/{name}.md"), text);
    };
    save("stale", CARELESS);
    save("nosy", "SELECT email FROM customers");
    service.model.will([Say::answer(REVENUE)]);
    let mut client = service.serve("full");

    assert_eq!(ending(&ask(&mut client, "nosy")), "denied policy_denied");
    let steps = service.steps(&ask(&mut client, "stale"));
    assert_eq!(
        steps,
        ["worker.saved_query rejected", "worker.answer completed", "ask_data completed"]
    );
}

#[test]
fn a_worker_that_errs_is_corrected_even_under_the_hidden_preset() {
    let service = Service::new("");
    let script = [
        "SELECT chanel FROM completed_sales",
        "SELECT name::INT AS n FROM customers",
        "SELECT * FROM customers",
        CARELESS,
        REVENUE,
    ];
    service.model.will(script.map(Say::answer));
    let reply = ask(&mut service.serve("hidden"), QUESTION);

    assert_eq!(reply["columns"], json!(["channel", "revenue"]), "{reply}");
    let told = ["unavailable_column", "conversion", "signed_up_on", "is_test IS NOT TRUE"];
    for (request, expected) in (1..).zip(told) {
        let text = service.model.told(request);
        assert!(text.contains(expected) && !text.contains("receipt"), "{text}");
    }
    let decisions = ["denied", "failed", "denied", "rejected", "completed"];
    assert_eq!(service.steps(&reply)[..5], decisions.map(|it| format!("worker.answer {it}")));
    assert_eq!(service.shop.facts_of(&reply)["model_calls"].as_array().unwrap().len(), 5);
}

#[test]
fn explored_rows_are_recorded_before_the_worker_sees_them() {
    let service = Service::new("");
    let log = service.shop.path(".wren/audit/audit.sqlite");
    let (sender, counted) = std::sync::mpsc::channel();
    let count_records = move || {
        let select = "SELECT count(*) FROM records WHERE record LIKE '%worker.explore%'";
        let log = rusqlite::Connection::open(log).unwrap();
        sender.send(log.query_row(select, [], |row| row.get::<_, u32>(0)).unwrap()).unwrap();
    };
    service.model.will([
        Say::call("explore", json!({"sql": "SELECT a.name FROM customers a, customers b"})),
        Say::call("read_context", json!({"ids": ["customers", "nothing"], "search": "coupon"}))
            .after(count_records),
        Say::answer(REVENUE),
    ]);
    let reply = ask(&mut service.serve("hidden"), QUESTION);

    assert_eq!((ending(&reply).as_str(), counted.recv().unwrap()), ("completed", 1));
    let (rows, context) = (service.model.told(1), service.model.told(2));
    assert!(
        rows.matches("\"name\"").count() == 30 && rows.contains("\"truncated\":true"),
        "{rows}"
    );
    for part in ["signed_up_on", "There is no `nothing`", "coupon_code"] {
        assert!(context.contains(part), "{part} is not in {context}");
    }
}

#[test]
fn malformed_tool_calls_are_explained_and_sent_back_mended() {
    let service = Service::new("");
    let broken = json!({"function": {"name": "answer", "arguments": "{\"sql\": \"SEL"}});
    let loose = json!({"function": {"name": "answer", "arguments": {"sql": REVENUE}}});
    service.model.will([
        Say::message(json!({"content": "It is 42.", "tool_calls": []})),
        Say::message(json!({"content": null, "reasoning_content": "hm", "tool_calls": [broken]})),
        Say::call("run_sql", json!({"sql": REVENUE})),
        Say::call("answer", json!({"query": REVENUE})),
        Say::answer(&format!("SELECT {}", "1 + ".repeat(5000))),
        Say::message(json!({ "tool_calls": [loose] })),
    ]);
    let reply = ask(&mut service.serve("full"), QUESTION);

    assert_eq!(ending(&reply), "completed", "{reply}");
    let heard = service.model.heard();
    let choices: Vec<_> = heard.iter().take(3).map(|it| it.body["tool_choice"].clone()).collect();
    assert_eq!(json!(choices), json!([null, "required", null]));
    let [.., asked, told] = &heard[2].body["messages"].as_array().unwrap()[..] else { panic!() };
    let call = &asked["tool_calls"][0];
    assert_eq!(
        (&asked["reasoning_content"], &call["function"]["arguments"]),
        (&json!("hm"), &json!("{}"))
    );
    assert!(call["id"].is_string() && call["id"] == told["tool_call_id"], "{call} {told}");
    for (request, expected) in [(3, "unknown variant"), (4, "missing field `sql`"), (5, "is over")]
    {
        assert!(service.model.told(request).contains(expected), "{}", service.model.told(request));
    }
}

#[test]
fn each_limit_ends_the_task() {
    let careless = || Say::answer(CARELESS);
    let reading = || Say::call("read_context", json!({"ids": ["orders"]}));
    let prose = || Say::message(json!({"content": "No."}));
    let cases: [(&str, &dyn Fn() -> Say, usize); 4] = [
        ("max_sql_attempts: 2", &careless, 2),
        ("max_turns: 4", &reading, 4),
        ("max_tool_calls: 5", &reading, 5),
        ("", &prose, 3),
    ];
    for (limit, say, calls) in cases {
        let service = Service::new(&format!("execution: {{{limit}}}"));
        service.model.will(std::iter::repeat_with(say).take(20));
        assert_eq!(ending(&ask(&mut service.serve("full"), QUESTION)), "unavailable worker");
        assert_eq!(service.model.heard().len(), calls, "{limit}");
    }
}

#[test]
fn with_a_fixed_today_the_clock_is_refused() {
    let since = |day: &str| format!("SELECT count(*) FROM customers WHERE signed_up_on < {day}");
    let days = ["current_date", "now() - INTERVAL 1 DAY", "(SELECT today())", "DATE '2024-03-01'"];
    for (settings, calls) in [("execution: {as_of: 2024-03-01}", days.len()), ("", 1)] {
        let service = Service::new(settings);
        service.model.will(days.map(|day| Say::answer(&since(day))));
        assert_eq!(ending(&ask(&mut service.serve("full"), QUESTION)), "completed");
        assert_eq!(service.model.heard().len(), calls);
    }
}

#[test]
fn the_deadline_stops_the_query() {
    let limits = "execution: {deadline_ms: 5000}\nlimits: {query_timeout_ms: 3600000}";
    let service = Service::new(limits);
    service.model.will([Say::call("explore", json!({ "sql": ENDLESS }))]);
    let reply = ask(&mut service.serve("full"), QUESTION);
    assert_eq!(ending(&reply), "unavailable timeout");
    assert_eq!(service.steps(&reply), ["worker.explore cancelled", "ask_data unavailable"]);
}

#[test]
fn an_audit_failure_in_mid_task_shows_no_rows_to_anyone() {
    for tool in ["explore", "answer"] {
        let service = Service::new("");
        let (log, aside) = (service.shop.path(".wren/audit"), service.shop.path(".wren/aside"));
        let first = Say::call(tool, json!({ "sql": REVENUE }));
        let first = first.after(move || fs::rename(log, aside).unwrap());
        service.model.will([first, Say::answer(REVENUE)]);
        let mut client = service.serve("full");
        for question in [QUESTION, SAVED] {
            let reply = ask(&mut client, question);
            assert_eq!(ending(&reply), "unavailable audit_stopped");
            assert!(reply.get("rows").is_none());
        }
        assert_eq!(service.model.heard().len(), 1);
    }
}

#[test]
fn a_changed_policy_stops_the_service_and_a_reload_takes_the_new_settings() {
    let service = Service::new("");
    let mut client = service.serve("full");
    service.shop.replace("service.yml", "scripted", "newer");
    eventually(|| ending(&ask(&mut client, SAVED)) == "unavailable context_changed");

    client.signal("HUP");
    client.await_stderr("reloaded");
    service.model.will([Say::answer(REVENUE)]);
    assert_eq!(ending(&ask(&mut client, QUESTION)), "completed");
    assert_eq!(service.model.heard()[0].body["model"], "newer");
}
