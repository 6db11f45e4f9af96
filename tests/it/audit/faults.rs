//! The writer among threads, other writers and failing files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::Instant;

use serde_json::Value;
use wren::audit::{Entry, Event, Log, Options, Unavailable};

use super::{Site, ask, facts, soon};

#[test]
fn concurrent_callers_each_get_their_own_record() {
    let site = Site::new();
    let logs = [site.open(), site.open()];
    let answered: Vec<(String, Value)> = thread::scope(|scope| {
        let caller = |number: usize| {
            let log = &logs[number % 2];
            scope.spawn(move || {
                let sql = (0..5).map(|turn| format!("SELECT {number}, {turn}"));
                sql.map(|sql| (sql.clone(), ask(log, "ana", &sql).unwrap())).collect::<Vec<_>>()
            })
        };
        let threads: Vec<_> = (0..64).map(caller).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let log = wren::audit::Reader::open(&site.file()).unwrap();
    for (sql, reply) in &answered {
        let seq = reply["receipt"]["seq"].as_u64().unwrap();
        assert_eq!(&log.get(seq).unwrap().unwrap().text(), sql);
    }
    site.expect("verify --log log", 0, "INTACT: 321 records");
}

#[test]
fn a_busy_lock_is_waited_for_and_is_no_failure() {
    let site = Site::new();
    let log = site.open();
    let late =
        || log.append(Entry { facts: facts("ana"), request: "{}", reply: b"{}" }, Instant::now());
    let other = rusqlite::Connection::open(site.file()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    thread::scope(|scope| {
        let patient = scope.spawn(|| ask(&log, "ana", "SELECT 1"));
        for _ in 0..20 {
            assert!(matches!(late(), Err(Unavailable::Busy)));
        }
        assert!(!log.stopped() && !patient.is_finished());
        other.execute_batch("COMMIT").unwrap();
        patient.join().unwrap().unwrap();
    });
    assert_eq!(late().unwrap().seq(), 3, "a request that ran out of time is still recorded");
}

#[test]
fn a_lost_or_replaced_file_stops_the_log_for_good() {
    let other = Site::with_requests(30);
    let swap = |site: &Site| {
        fs::copy(site.path("older"), site.path("twin")).unwrap();
        fs::rename(site.path("twin"), site.file()).unwrap();
    };
    type Fault<'a> = &'a dyn Fn(&Site);
    let faults: [(&str, Fault<'_>); 10] = [
        ("deleted", &|site| fs::remove_file(site.file()).unwrap()),
        ("folder deleted", &|site| fs::remove_dir_all(site.path("log")).unwrap()),
        ("wal deleted", &|site| fs::remove_file(site.path("log/audit.sqlite-wal")).unwrap()),
        ("swapped", &swap),
        ("emptied", &|site| fs::write(site.file(), "").unwrap()),
        ("scribbled on", &|site| fs::write(site.file(), [7; 4096]).unwrap()),
        ("overwritten", &|site| _ = fs::copy(other.file(), site.file()).unwrap()),
        ("tail cut", &|site| site.edit("DELETE FROM records WHERE seq > 1")),
        ("key deleted", &|site| fs::remove_dir_all(site.path("home")).unwrap()),
        ("key replaced", &|site| {
            fs::rename(site.path("home"), site.path("old home")).unwrap();
            fs::create_dir_all(site.path("home/audit-keys")).unwrap();
            let key = "home/audit-keys/1.key";
            fs::copy(other.path(key), site.path(key)).unwrap();
        }),
    ];
    // A young log is all in its write-ahead file, and an old one mostly in the main file.
    for (earlier, (name, fault)) in
        [None, Some(8)].iter().flat_map(|it| faults.map(|fault| (it, fault)))
    {
        let site = earlier.map_or_else(Site::new, Site::with_requests);
        let log = site.open();
        fs::copy(site.file(), site.path("older")).unwrap();
        ask(&log, "ana", "SELECT 1").unwrap();
        fault(&site);
        assert!(matches!(ask(&log, "ana", "SELECT 2"), Err(Unavailable::Stopped(_))), "{name}");
        assert!(log.stopped() && log.record(&[Event::started("mcp")], soon()).is_err(), "{name}");
    }
}

#[test]
fn an_older_copy_written_over_the_log_stops_it() {
    let site = Site::with_requests(5);
    fs::copy(site.file(), site.path("older")).unwrap();
    site.open().record(&vec![Event::started("mcp"); 100], soon()).unwrap();
    let log = site.open();
    ask(&log, "ana", "SELECT 1").unwrap();
    fs::copy(site.path("older"), site.file()).unwrap();
    assert!(ask(&log, "ana", "SELECT 2").is_err());
}

#[test]
fn a_missing_key_is_never_replaced_by_a_new_one() {
    let site = Site::with_requests(1);
    fs::rename(site.path("home"), site.path("backup")).unwrap();
    let error = Log::open(site.options()).unwrap_err();
    assert!(error.advice().contains("restore the key"), "{error}");
    assert!(!site.path("home/audit-keys").exists());
}

#[test]
fn files_are_private_and_the_key_is_not_beside_the_log() {
    let site = Site::new();
    let _log = Log::open(Options { mirror: Some(site.path("copy")), ..site.options() }).unwrap();
    for name in ["home/audit-keys/1.key", "log/audit.sqlite", "log/audit.sqlite-wal", "copy"] {
        assert_eq!(fs::metadata(site.path(name)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    let error = Log::open(Options { home: site.path("log/home"), ..site.options() }).unwrap_err();
    assert!(error.to_string().contains("inside the audit folder"), "{error}");
}

fn mirrored(site: &Site) -> Result<Log, wren::audit::Error> {
    Log::open(Options { mirror: Some(site.path("copy.jsonl")), ..site.options() })
}

fn copied(site: &Site) -> Vec<u64> {
    let text = fs::read_to_string(site.path("copy.jsonl")).unwrap();
    assert!(!text.contains("SELECT"), "request text cannot be erased from a shipper's store");
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.map(|line| line["record"]["seq"].as_u64().unwrap()).collect()
}

#[test]
fn the_json_lines_copy_has_each_record_once_and_in_order() {
    let site = Site::new();
    let (one, two) = (mirrored(&site).unwrap(), mirrored(&site).unwrap());
    ask(&one, "ana", "SELECT 1").unwrap();
    site.output("key rotate --log log");
    ask(&two, &"long name ".repeat(2000), "SELECT 2").unwrap();
    ask(&one, "ana", "SELECT 3").unwrap();
    assert_eq!(copied(&site), [1, 2, 3, 4, 5]);

    drop((one, two));
    let whole = fs::read(site.path("copy.jsonl")).unwrap();
    fs::write(site.path("copy.jsonl"), &whole[..whole.len() - 40]).unwrap();
    let log = mirrored(&site).unwrap();
    assert_eq!(fs::read(site.path("copy.jsonl")).unwrap(), whole, "a torn line is made whole");

    fs::rename(site.path("copy.jsonl"), site.path("copy.jsonl.1")).unwrap();
    ask(&log, "ana", "SELECT 4").unwrap();
    assert_eq!(copied(&site), [6]);

    drop(log);
    site.edit("DELETE FROM records WHERE seq = 6");
    assert!(mirrored(&site).unwrap_err().to_string().contains("lost or changed record 6"));
}

#[test]
fn a_failed_copy_stops_delivery_even_after_it_recovers() {
    let site = Site::new();
    let log = mirrored(&site).unwrap();
    fs::remove_file(site.path("copy.jsonl")).unwrap();
    fs::create_dir(site.path("copy.jsonl")).unwrap();
    assert!(ask(&log, "ana", "SELECT 1").is_err());
    fs::remove_dir(site.path("copy.jsonl")).unwrap();
    assert!(ask(&log, "ana", "SELECT 1").is_err());
    ask(&mirrored(&site).unwrap(), "ana", "SELECT 1").unwrap();
}

#[test]
fn another_file_is_not_taken_for_the_copy() {
    let site = Site::new();
    for content in ["my notes", "my notes\n", "{\"event\":\"context_loaded\"}\n"] {
        site.save("copy.jsonl", content);
        assert!(mirrored(&site).is_err());
        assert_eq!(fs::read_to_string(site.path("copy.jsonl")).unwrap(), content);
    }
}
