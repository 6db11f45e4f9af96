//! The log under the real server: kills, a full disk, lost files and several processes.

use std::fs;
use std::process::Command;
use std::thread;

use serde_json::{Value, json};

use crate::support::{Client, Run, Shop, reply_in, run};

const SQL: &str = "SELECT count(*) FROM products";

fn send(client: &mut Client, count: usize) {
    for _ in 0..count {
        client.send("tools/call", json!({"name": "run_sql", "arguments": {"sql": SQL}}));
    }
}

/// The server, run by another program.
fn serve_under(shop: &Shop, program: &str, args: &[&str]) -> Client {
    let (mut command, server) = (Command::new(program), shop.server(&[]));
    command.args(args).arg(server.get_program()).args(server.get_args());
    command.env("WREN_HOME", shop.home()).current_dir(shop.path(""));
    Client::connect(command)
}

fn verify(shop: &Shop, replies: &[Value]) -> Run {
    let mut command = shop.wren(&["audit", "verify"]);
    for (number, reply) in replies.iter().enumerate() {
        let file = format!("../replies/{number}.json");
        shop.write(&file, reply.to_string());
        command.args(["--receipt", &file]);
    }
    run(command)
}

#[track_caller]
fn assert_on_record(shop: &Shop, replies: &[Value]) {
    assert!(replies.iter().all(|reply| reply["status"] == "completed"), "{replies:?}");
    let run = verify(shop, replies);
    assert!(run.code == 0 && run.stdout.starts_with("INTACT"), "{run:?}");
}

#[track_caller]
fn assert_withheld(reply: &Value) {
    assert_eq!(reply["status"], "unavailable", "{reply}");
    assert!(reply.get("rows").is_none() && reply.get("receipt").is_none(), "{reply}");
}

#[test]
fn who_read_a_column_counts_views_but_no_refusal_or_dry_run() {
    let shop = Shop::new();
    let mut client = shop.serve(&[]);
    let through_view = "SELECT sum(amount) FROM completed_sales";
    let [planned, read, refused] = [
        client.dry_plan(through_view),
        client.run_sql(through_view),
        client.run_sql("SELECT sum(amount) FROM orders"),
    ]
    .map(|reply| reply["receipt"]["seq"].to_string());
    client.run_sql(SQL);
    let found = |filter: &str| {
        let args = ["audit", "log", "--format=csv", "--column=orders.amount", filter];
        let sheet = run(shop.wren(&args)).stdout;
        sheet
            .lines()
            .skip(1)
            .map(|line| line.split(',').next().unwrap().into())
            .collect::<Vec<String>>()
    };
    assert_eq!(found("--delivered"), [read.as_str()]);
    assert_eq!(found("--tool=dry_plan"), [planned.as_str()]);
    assert_eq!(found("--caller=shop-analyst"), [planned, read, refused]);
}

#[test]
fn a_kill_loses_no_record_whose_reply_was_sent() {
    let (shop, mut random, mut replies) = (Shop::new(), fastrand::Rng::with_seed(2), Vec::new());
    for _ in 0..5 {
        let mut client = shop.serve(&[]);
        send(&mut client, 30);
        replies.extend((0..random.usize(1..15)).map(|_| reply_in(&client.receive())));
        // Dropping the client kills the server, with requests still in flight.
        drop(client);
        assert_on_record(&shop, &replies);
    }
}

/// A kill cannot tell a synced record from one that a power cut would lose.
#[test]
#[ignore = "needs strace; .ci/audit runs it"]
fn each_lone_reply_follows_exactly_one_sync() {
    let shop = Shop::new();
    let flags = ["-f", "-s4096", "-o../calls", "-etrace=fsync,fdatasync,write,writev"];
    let mut client = serve_under(&shop, "strace", &flags);
    (0..20).for_each(|_| assert_eq!(client.run_sql(SQL)["status"], "completed"));
    assert!(client.close().success());

    let calls = shop.read("../calls");
    let steps = calls.lines().filter_map(|call| match call {
        _ if call.contains("receipt") && call.contains("completed") => Some("reply "),
        _ if call.contains("sync(") => Some("sync "),
        _ => None,
    });
    // Starting and stopping sync too.
    let steps: String = steps.collect();
    assert!(steps.contains(&"sync reply ".repeat(20)), "{steps}");
}

#[test]
fn a_kill_during_the_first_start_leaves_a_folder_that_works() {
    let shop = Shop::new();
    let stages = [
        "../home/audit-keys",
        "../home/audit-keys/1.key",
        ".wren/audit/audit.sqlite",
        ".wren/audit/audit.sqlite-wal",
    ];
    for stage in stages {
        let client = Client::spawn(shop.server(&[]));
        while !shop.path(stage).exists() && !client.stderr().contains("Error") {
            thread::yield_now();
        }
        drop(client);
        assert_on_record(&shop, &[shop.serve(&[]).run_sql(SQL)]);
        fs::remove_dir_all(shop.home())
            .and_then(|()| fs::remove_dir_all(shop.path(".wren")))
            .unwrap();
    }
}

#[test]
fn a_full_disk_stops_delivery_until_a_restart() {
    let shop = Shop::new();
    // A limit on file size fails writes as a full disk does, and needs no privileges.
    let mut client =
        serve_under(&shop, "sh", &["-c", "trap '' XFSZ; ulimit -f 200; exec \"$0\" \"$@\""]);

    let mut delivered = Vec::new();
    let replies = (0..200).map(|_| client.run_sql(SQL));
    delivered.extend(replies.take_while(|reply| reply["status"] == "completed"));
    assert!((1..200).contains(&delivered.len()));
    assert_withheld(&client.run_sql(SQL));
    assert_withheld(&client.dry_plan(SQL));
    client.await_stderr("free space");
    drop(client);

    delivered.push(shop.serve(&[]).run_sql(SQL));
    assert_on_record(&shop, &delivered);
}

#[test]
fn a_lost_log_or_key_withholds_replies_in_flight_and_putting_it_back_is_not_enough() {
    for (lost, advice) in [(".wren/audit", "put the original back"), ("../home", "restore the key")]
    {
        let shop = Shop::new();
        let mut client = shop.serve(&[]);
        let first = client.run_sql(SQL);
        // Holding the lock keeps the next requests in flight.
        let holder = rusqlite::Connection::open(shop.path(".wren/audit/audit.sqlite")).unwrap();
        holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        send(&mut client, 4);
        client.request("ping", json!({}));
        fs::rename(shop.path(lost), shop.path("../aside")).unwrap();
        holder.execute_batch("ROLLBACK").unwrap();
        (0..4).for_each(|_| assert_withheld(&reply_in(&client.receive())));
        client.await_stderr(advice);

        fs::rename(shop.path("../aside"), shop.path(lost)).unwrap();
        assert_withheld(&client.run_sql(SQL));
        drop((client, holder));
        assert_on_record(&shop, &[first, shop.serve(&[]).run_sql(SQL)]);
    }
}

#[test]
fn servers_that_start_at_once_keep_one_chain_and_one_key() {
    let shop = Shop::new();
    shop.append("service.yml", "\naudit_dir: ../trail\n");
    let mut clients: Vec<_> = (0..6).map(|_| Client::spawn(shop.server(&[]))).collect();
    for client in &mut clients {
        client.initialize();
        send(client, 8);
    }
    assert_eq!(verify(&shop, &[]).code, 0, "verifying works beside running servers");
    let replies = clients.iter_mut().flat_map(|it| (0..8).map(|_| reply_in(&it.receive())));
    let replies: Vec<_> = replies.collect();
    assert_on_record(&shop, &replies);
    assert_eq!(fs::read_dir(shop.home().join("audit-keys")).unwrap().count(), 1);

    clients.into_iter().for_each(|client| assert!(client.close().success()));
    assert_eq!(fs::read_dir(shop.path("../trail")).unwrap().count(), 1, "one file is left to copy");
}
