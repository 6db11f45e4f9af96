//! The stored format: the sample, every possible change of a cell, and records made by hand.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ed25519_dalek::pkcs8::DecodePrivateKey;
use ed25519_dalek::{Signer, SigningKey};
use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wren::audit::{Check, Log, PublicKey, verify};

use super::{Site, ask, edit, python};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("audit/samples/v1").join(name)
}

#[test]
fn the_sample_of_format_1_verifies() {
    let site = Site::new();
    for name in ["audit.sqlite", "key.pem", "checkpoint.json", "reply.json", "request.json"] {
        fs::copy(sample(name), site.path(name)).unwrap();
    }
    let command = "verify --log audit.sqlite --key key.pem --checkpoint checkpoint.json \
                   --receipt reply.json --request request.json";
    site.expect(command, 0, "INTACT");
    let events = site.output("log --log audit.sqlite --format csv");
    for event in wren::audit::kind::ALL.into_iter().filter(|kind| *kind != "request") {
        assert!(events.contains(&format!("Z,{event},")), "the sample has no {event} record");
    }
}

/// Makes every kind of change to every cell and row of `log`, and expects `first_bad` to name it.
fn every_change_is_caught(log: &Path, first_bad: impl Fn(&Path) -> Option<u64>) {
    let site = Site::new();
    let copy = site.path("copy.sqlite");
    let fresh = || {
        fs::write(&copy, fs::read(log).unwrap()).unwrap();
        let db = Connection::open(&copy).unwrap();
        db.execute_batch("PRAGMA synchronous = OFF").unwrap();
        db
    };
    let last: i64 = fresh().query_row("SELECT max(seq) FROM records", [], |it| it.get(0)).unwrap();
    assert_eq!(first_bad(&copy), None);
    let mut changes = Vec::from(
        [
            "seq = seq + 100",
            "erased_by = coalesce(erased_by + 1, 0)",
            "erased_by = NULL",
            "erased_by = 'x'",
            "salt = NULL, request = NULL",
            "salt = NULL, request = NULL, erased_by = (SELECT max(erased_by) FROM records)",
            "record = replace(record, '\"time\":\"2', '\"time\":\"1')",
        ]
        .map(String::from),
    );
    for cell in ["record", "signature", "salt", "request"] {
        changes.extend([
            format!("{cell} = coalesce({cell}, '') || ' '"),
            format!("{cell} = CAST({cell} AS BLOB)"),
            format!("{cell} = (SELECT max({cell}) FROM records other WHERE other.seq != records.seq)"),
            format!("{cell} = NULL"),
            // In base64 the last character has bits to spare.
            format!("{cell} = substr({cell}, 1, length({cell}) - 1) || char(unicode(substr({cell}, -1)) + 1)"),
        ]);
    }
    let mut caught = 0;
    for seq in 1..=last {
        let updates = changes.iter().map(|change| format!("UPDATE OR IGNORE records SET {change}"));
        // Cutting off the tail is the one change that a chain cannot show.
        for change in updates.chain((seq < last).then(|| "DELETE FROM records".into())) {
            let db = fresh();
            let sql = "SELECT quote(record) || quote(signature) || quote(salt) || quote(request) \
                       || quote(erased_by) FROM records WHERE seq = ?";
            let cells = || db.query_row(sql, [seq], |row| row.get::<_, String>(0)).ok();
            let before = cells();
            db.execute(&format!("{change} WHERE seq = ?"), [seq]).unwrap();
            let changed = cells() != before;
            drop(db);
            if changed {
                let found = first_bad(&copy);
                // Breaking an erasure record leaves an earlier row with no excuse for its loss.
                let erasure = before.unwrap().contains(r#""kind":"erasure""#);
                let seq = seq.unsigned_abs();
                let named = found.is_some_and(|found| found == seq || (erasure && found < seq));
                assert!(named, "record {seq}: {change}: blamed {found:?}");
                caught += 1;
            }
        }
    }
    assert!(caught > 15 * last);
}

/// A log with a kept request, an erased one and a change of key.
fn varied_log() -> Site {
    let site = Site::with_requests(2);
    site.output("erase --log log --record 2");
    site.output("key rotate --log log");
    site.save("reply", ask(&site.open(), "zoë \u{1f426}", "SELECT 'é'").unwrap());
    site.save("key.pem", site.output("key export --log log"));
    site
}

#[test]
fn any_changed_cell_or_removed_row_is_named() {
    let site = varied_log();
    every_change_is_caught(&site.file(), |log| site.verify_file(log).first_bad_record);
}

#[test]
fn no_damaged_byte_changes_what_an_intact_log_says() {
    let (site, mut random) = (varied_log(), fastrand::Rng::with_seed(4));
    let keys = &PublicKey::in_home(&site.path("home")).unwrap();
    let listing = |log: &Path| -> Vec<Value> {
        let log = wren::audit::Reader::open(log).unwrap();
        log.search(&Default::default()).map(|listed| listed.unwrap().to_json()).collect()
    };
    let (original, truth) = (fs::read(site.file()).unwrap(), listing(&site.file()));
    let (copy, mut refused) = (site.path("copy.sqlite"), 0);
    for round in 0..300 {
        let mut bytes = original.clone();
        // Half go to the start of a page, where its structure is.
        let span = if round % 2 == 0 { 4096 } else { 32 };
        let at = random.usize(..bytes.len() / 4096) * 4096 + random.usize(..span);
        bytes[at] ^= 1 << random.u8(..8);
        fs::write(&copy, bytes).unwrap();
        match verify(Check { log: Some(&copy), keys, ..Check::default() }) {
            Ok(result) if result.intact => assert!(truth.starts_with(&listing(&copy)), "byte {at}"),
            _ => refused += 1,
        }
    }
    assert!(refused > 50, "{refused}");
}

#[test]
#[ignore = "needs Python packages; .ci/audit runs it"]
fn the_python_verifier_agrees() {
    let files = ["audit.sqlite", "key.pem", "checkpoint.json", "reply.json"].map(sample);
    let run = python("audit/verify.py", &files.each_ref().map(PathBuf::as_path));
    assert_eq!(run.code, 0, "{run:?}");

    let site = varied_log();
    let (key, reply) = (site.path("key.pem"), site.path("reply"));
    every_change_is_caught(&site.file(), |log| {
        let run = python("audit/verify.py", &[log, &key]);
        let named = run.stdout.strip_prefix("NOT INTACT: record ");
        assert_eq!(run.code, i32::from(named.is_some()), "{run:?}");
        named.map(|rest| rest.split(' ').next().unwrap().parse().unwrap())
    });
    let code = |key: &Path| python("audit/verify.py", &[&site.file(), key, &reply]).code;
    assert_eq!([code(&key), code(&sample("key.pem"))], [0, 1]);
    let genuine = fs::read_to_string(&reply).unwrap();
    site.save("reply", genuine.replace("79.9", "79.8"));
    assert_eq!(code(&key), 1);
    site.save("reply", genuine);
    site.edit("DELETE FROM records WHERE seq = 6");
    assert_eq!(code(&key), 1);
}

impl Site {
    fn private_key(&self, generation: u32) -> SigningKey {
        let pem = fs::read_to_string(self.path(&format!("home/audit-keys/{generation}.key")));
        SigningKey::from_pkcs8_pem(&pem.unwrap()).unwrap()
    }

    /// Appends a well-linked record as `FORMAT.md` describes it, with `fields` laid over it.
    fn forge(&self, key: &SigningKey, fields: Value) {
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let db = Connection::open(self.file()).unwrap();
        let sql = "SELECT seq + 1, record FROM records ORDER BY seq DESC";
        let (seq, head): (i64, String) = db.query_row(sql, [], |row| row.try_into()).unwrap();
        let log = serde_json::from_str::<Value>(&head).unwrap()["log"].take();
        let mut record = json!({
            "data": {}, "key": hex::encode(&Sha256::digest(key.verifying_key())[..16]),
            "kind": "note", "log": log, "nonce": encode(&[0; 16]),
            "prev": encode(&Sha256::digest(&head)), "seq": seq, "time": "2020-01-01T00:00:00.000000Z",
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let hash = encode(&Sha256::digest(record.to_string()));
        let body = json!({"hash": hash, "log": record["log"], "seq": seq}).to_string();
        let kind = "application/vnd.wren.audit.statement.v1+json";
        let message = format!("DSSEv1 {} {kind} {} {body}", kind.len(), body.len());
        let row = (seq, record.to_string(), encode(&key.sign(message.as_bytes()).to_bytes()));
        db.execute("INSERT INTO records (seq, record, signature) VALUES (?, ?, ?)", row).unwrap();
    }
}

#[test]
fn a_clock_that_steps_back_breaks_nothing() {
    let site = Site::with_requests(1);
    let log = site.open();
    site.forge(&site.private_key(1), json!({"time": "2999-01-01T00:00:00.000000Z"}));
    assert_eq!(ask(&log, "ana", "SELECT 1").unwrap()["receipt"]["seq"], 4);
    drop(log);
    site.expect("verify --log log", 0, "INTACT: 4 records");
    assert_eq!(site.found("--until 2998-12"), [1, 2, 4]);
    assert_eq!(site.found("--since 2998-12"), [3]);
    site.output("report --log log");
}

#[test]
fn a_forged_head_is_never_extended() {
    let stranger = SigningKey::from_bytes(&[9; 32]);
    let public_key = BASE64_URL_SAFE_NO_PAD.encode(stranger.verifying_key());
    let forgeries: [&dyn Fn(&Site); 5] = [
        &|site| site.forge(&stranger, json!({})),
        &|site| site.forge(&stranger, json!({"key": site.verify().log.unwrap().keys[0]})),
        &|site| site.forge(&stranger, json!({"kind": "key", "data": {"public_key": public_key}})),
        &|site| {
            let data = json!({"public_key": public_key, "endorsement": "A".repeat(86)});
            site.forge(&stranger, json!({"kind": "key", "data": data}));
        },
        &|site| {
            site.edit("UPDATE records SET record = replace(record, 'ana', 'bob') WHERE seq = 2")
        },
    ];
    for (number, forge) in forgeries.iter().enumerate() {
        let site = Site::with_requests(1);
        let log = site.open();
        forge(&site);
        let before = site.found("");
        assert!(ask(&log, "ana", "SELECT 1").is_err() && log.stopped(), "forgery {number}");
        assert!(Log::open(site.options()).is_err(), "forgery {number}");
        assert_eq!(site.found(""), before);
        assert_eq!(site.verify().first_bad_record.as_ref(), before.last());
    }
}

#[test]
fn a_retired_key_signs_nothing_more() {
    let site = Site::with_requests(1);
    site.output("key rotate --log log");
    let log = site.open();
    site.forge(&site.private_key(1), json!({}));
    assert!(ask(&log, "ana", "SELECT 1").unwrap_err().to_string().contains("retired key"));
    site.expect("verify --log log", 1, "record 4 names a key that was not the log's");
}

#[test]
fn a_signed_record_must_still_link() {
    for (fields, fault) in [
        (json!({"prev": "A".repeat(43)}), "record 3 does not follow"),
        (json!({"log": "0".repeat(32)}), "record 3 belongs to another log"),
    ] {
        let site = Site::with_requests(1);
        site.forge(&site.private_key(1), fields);
        site.expect("verify --log log", 1, fault);
    }
}

#[test]
fn a_newer_format_is_neither_judged_nor_written() {
    let site = Site::with_requests(1);
    edit(&site.file(), "PRAGMA user_version = 2");
    site.expect("verify --log log", 2, "upgrade wren");
    assert!(Log::open(site.options()).is_err());
}
