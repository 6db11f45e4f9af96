//! What `wren audit verify` accepts, and what it catches.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use wren::audit::{Log, Options, PublicKey};

use super::{Site, ask, edit, request};

#[test]
fn it_says_what_was_proved_and_what_was_not() {
    let site = Site::with_requests(2);
    site.expect("verify --log log", 0, "INTACT: 3 records");
    site.expect("verify --log log", 0, "Not proved:\n  - That no records were cut off the end");
    site.save("head", site.output("checkpoint --log log"));
    ask(&site.open(), "ana", "SELECT 1").unwrap();
    let result = site.output("verify --log log --checkpoint head --json");
    let result: Value = serde_json::from_str(&result).unwrap();
    assert_eq!(
        [&result["intact"], &result["log"]["records"], &result["anchored_through"]],
        [&json!(true), &json!(4), &json!(3)]
    );
}

#[test]
fn the_first_of_several_bad_records_is_named_across_batches() {
    let site = Site::new();
    let log = site.open();
    log.record(&vec![wren::audit::Event::started("mcp"); 300], super::soon()).unwrap();
    drop(log);
    assert_eq!(site.verify().log.unwrap().records, 301);
    for seq in [290, 257, 256, 3] {
        site.edit(&format!("DELETE FROM records WHERE seq = {seq}"));
        assert_eq!(site.verify().first_bad_record, Some(seq));
    }
    site.expect("verify --log log", 1, "NOT INTACT: record 3 is missing");
}

#[test]
fn anything_added_to_the_file_fails() {
    let site = Site::with_requests(1);
    let copy = site.path("copy.sqlite");
    for change in [
        "CREATE TABLE notes (text)",
        "CREATE VIEW nice AS SELECT 1",
        "CREATE INDEX callers ON records (salt)",
        "CREATE TRIGGER mute BEFORE INSERT ON records BEGIN SELECT raise(IGNORE); END",
        "ALTER TABLE records ADD COLUMN note",
        "INSERT INTO records SELECT 0, record, signature, salt, request, NULL FROM records LIMIT 1",
        "INSERT INTO records SELECT 3, record, signature, salt, request, NULL FROM records WHERE seq = 2",
        "DELETE FROM records",
        "DROP TABLE records",
    ] {
        fs::copy(site.file(), &copy).unwrap();
        edit(&copy, change);
        assert!(!site.verify_file(&copy).intact, "{change}");
    }
}

#[test]
fn a_cut_tail_fails_against_a_checkpoint_or_receipt() {
    let site = Site::with_requests(2);
    site.save("reply", ask(&site.open(), "ana", "SELECT 1").unwrap());
    site.save("head", site.output("checkpoint --log log"));
    site.edit("DELETE FROM records WHERE seq > 2");
    site.expect("verify --log log", 0, "INTACT");
    site.expect("verify --log log --checkpoint head", 1, "record 3 is missing");
    site.expect("verify --log log --receipt reply", 1, "record 3 is missing");

    let log = site.open();
    for _ in 0..3 {
        ask(&log, "ana", "SELECT 'harmless'").unwrap();
    }
    drop(log);
    site.expect("verify --log log --checkpoint head", 1, "record 4 differs");

    fs::remove_dir_all(site.path("log")).unwrap();
    site.expect("verify --log log --receipt reply", 2, "there is no audit log");
    drop(site.open());
    site.expect("verify --log log --receipt reply", 1, "from another log");
}

#[test]
fn every_checkpoint_in_a_file_counts_and_so_does_the_json_lines_copy() {
    let site = Site::new();
    let mut heads = String::new();
    let log = Log::open(Options { mirror: Some(site.path("lines")), ..site.options() }).unwrap();
    for _ in 0..3 {
        ask(&log, "ana", "SELECT 1").unwrap();
        heads += &site.output("checkpoint --log log");
    }
    drop(log);
    site.save("heads", &heads);
    site.expect("verify --log log --checkpoint heads", 0, "3 checkpoints that the gateway signed");
    let lines = fs::read_to_string(site.path("lines")).unwrap();
    let mut shipped: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    shipped["host"] = json!("gateway-1");
    let fields = shipped["record"].as_object().unwrap().clone();
    shipped["record"] = fields.into_iter().rev().collect();
    site.save("shipped", format!("{shipped:#}"));
    site.expect("verify --log log --checkpoint shipped", 0, "Records 1 to 4: as when");
    site.save("forged", lines.replacen("ana", "bob", 1));
    site.expect("verify --log log --checkpoint forged", 1, "`forged` was changed");
    site.save("empty", "\n");
    site.expect("verify --log log --checkpoint empty", 2, "it is empty");

    // The newest checkpoint agrees with the rewritten log, and the older ones do not.
    site.edit("DELETE FROM records WHERE seq > 2");
    (0..3).for_each(|_| drop(ask(&site.open(), "ana", "SELECT 2").unwrap()));
    site.save("heads", heads + &site.output("checkpoint --log log"));
    for file in ["heads", "lines"] {
        site.expect(&format!("verify --log log --checkpoint {file}"), 1, "record 3 differs");
    }
}

#[test]
fn only_given_keys_are_trusted() {
    let (site, forger) = (Site::with_requests(1), Site::with_requests(1));
    let key = PublicKey::in_home(&site.path("home")).unwrap()[0].to_pem().unwrap();
    site.save("key.pem", format!("\u{feff}\r\n{}\r\n", key.replace('\n', "\r\n")));
    fs::copy(forger.file(), site.path("forged.sqlite")).unwrap();
    site.expect("verify --log forged.sqlite", 1, "which you do not trust");
    site.expect("checkpoint --log forged.sqlite", 2, "not signed by a trusted key");

    fs::remove_dir_all(site.path("home")).unwrap();
    site.expect("verify --log log", 2, "no trusted key");
    site.expect("verify --log log --key key.pem", 0, "INTACT");
    fs::rename(forger.path("home"), site.path("home")).unwrap();
    site.expect("verify --log forged.sqlite --key key.pem", 1, "which you do not trust");
    site.expect(
        "verify --log log --key home/audit-keys/1.key",
        2,
        "does not hold an Ed25519 public",
    );
    site.expect("verify --log key.pem --key key.pem", 2, "is not an audit log");
}

#[test]
fn a_receipt_proves_the_request_and_reply_with_no_log() {
    let site = Site::new();
    let reply = ask(&site.open(), "ana", "SELECT 1").unwrap();
    fs::remove_dir_all(site.path("log")).unwrap();
    site.save("asked", request("SELECT 1"));
    site.save("other", request("SELECT 2"));
    site.save("reply", &reply);
    site.expect("verify --receipt reply --request asked", 0, "the gateway gave to `asked`");
    site.expect("verify --receipt reply --request other", 1, "is not the request");

    let pretty = format!("\u{feff}{reply:#}\n").replace('\n', "\r\n").replace("79.9", "79.90");
    let utf16: Vec<u8> = pretty.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let wrapped = json!({"content": [{"type": "text", "text": reply.to_string()}]}).to_string();
    for saved in [pretty.into_bytes(), utf16, wrapped.into_bytes()] {
        fs::write(site.path("reply"), saved).unwrap();
        site.expect("verify --no-log --receipt reply", 0, "GENUINE");
    }

    let text = reply.to_string();
    let mut forgeries = vec![
        text.replace("79.9", "79.8"),
        text.replace("740992", "740993"),
        text.replacen('{', r#"{"rows":[],"#, 1),
        text.replacen('{', r#"{"note":"approved","#, 1),
    ];
    for (field, value) in reply["receipt"].as_object().unwrap() {
        let mut forged = reply.clone();
        forged["receipt"][field] = value.as_str().map_or(json!(1), |text| {
            json!(format!("{}{}", if text.starts_with('a') { 'b' } else { 'a' }, &text[1..]))
        });
        forgeries.push(forged.to_string());
    }
    for forged in forgeries {
        site.save("reply", &forged);
        site.expect("verify --receipt reply", 1, "was changed");
    }
    site.save("reply", "{}");
    site.expect("verify --receipt reply", 2, "has no `receipt`");
}

#[test]
fn it_writes_nothing_and_sees_records_not_yet_folded_in() {
    fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
        let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
        files.map(|file| (file.display().to_string(), fs::read(file).unwrap())).collect()
    }
    let site = Site::with_requests(1);
    let log = site.open();
    ask(&log, "ana", "SELECT 1").unwrap();
    site.expect("verify --log log", 0, "INTACT: 3 records");

    for (suffixes, records) in [(&["", "-wal", "-shm"][..], 3), (&["", "-wal"], 3), (&[""], 2)] {
        let copy = site.path(&format!("copy{}", suffixes.len()));
        fs::create_dir(&copy).unwrap();
        for name in suffixes.iter().map(|suffix| format!("audit.sqlite{suffix}")) {
            fs::copy(site.path("log").join(&name), copy.join(name)).unwrap();
        }
        let before = contents(&copy);
        let command = format!("verify --log copy{}", suffixes.len());
        site.expect(&command, 0, &format!("INTACT: {records} records"));
        assert!(before == contents(&copy), "{suffixes:?} changed");
    }
}
