//! `wren audit report`.

use std::collections::BTreeSet;
use std::fs;

use wren::audit::{Decision, Event, Request, Verdict};

use super::{Site, facts, python, record, soon};

const HOSTILE: &str = "</script><!--<img src=x onerror=alert(1)>\"'$style$\u{1e}\u{1f}\u{202e}";

#[test]
fn the_report_gives_the_verdict_and_its_scope_without_scripts() {
    let site = Site::with_requests(3);
    site.expect("report --log log --caller '<b>'", 0, "Wrote 0 records to audit-report.html");
    let page = fs::read_to_string(site.path("audit-report.html")).unwrap();
    assert!(page.contains("<h2>INTACT: 4 records") && page.contains("only caller &lt;b&gt;"));
    site.expect("report --log log -o log/audit.sqlite", 2, "already exists");

    site.edit("UPDATE records SET record = '' WHERE seq = 3");
    site.expect("report --log log -o changed.html", 1, "Wrote 4 records");
    site.edit("DROP TABLE records");
    site.expect("report --log log -o empty.html", 1, "Wrote 0 records");
    let page = fs::read_to_string(site.path("changed.html")).unwrap();
    assert!(page.contains("<h2>NOT INTACT: record 3 was changed"));
}

#[test]
fn a_filtered_report_gives_the_presets_of_its_own_versions() {
    let site = Site::new();
    let log = site.open();
    for (version, preset, caller) in [("v1", "narrow", "ana"), ("v2", "generous", "bob")] {
        let loaded =
            Event::Loaded { version: version.into(), preset: preset.into(), sources: [].into() };
        log.record(&[loaded], soon()).unwrap();
        record(&log, Request { version: version.into(), ..facts(caller) }, "SELECT 1").unwrap();
    }
    site.output("report --log log --caller ana");
    let page = fs::read_to_string(site.path("audit-report.html")).unwrap();
    assert!(page.contains(r#""preset":"narrow""#) && !page.contains("generous"));
}

#[test]
#[ignore = "needs Chromium and Playwright; .ci/audit runs it"]
fn the_report_works_in_a_browser_and_hostile_text_stays_text() {
    let site = Site::new();
    let log = site.open();
    let hostile = || String::from(HOSTILE);
    let loaded = Event::Loaded { version: hostile(), preset: hostile(), sources: [].into() };
    log.record(&[loaded], soon()).unwrap();
    // Long enough to fill several of the report's blocks.
    for number in 0..120 {
        let sql = format!("SELECT 'needle{number}x' -- {}", "padding ".repeat(6000));
        let row_count = (number > 0).then_some(1);
        let facts = Request { row_count, ..facts(["ana", "__proto__"][number % 2]) };
        record(&log, facts, &sql).unwrap();
    }
    let denied = Request {
        decision: Decision::Denied,
        rules: [(hostile(), Verdict::Violated)].into(),
        columns_denied: [(hostile(), BTreeSet::from([hostile()]))].into(),
        version: hostile(),
        ..facts(HOSTILE)
    };
    record(&log, denied, HOSTILE).unwrap();
    drop(log);
    site.output("report --log log -o intact.html");
    site.edit("UPDATE records SET request = '{}' WHERE seq = 122");
    site.expect("report --log log -o broken.html --no-text", 1, "NOT INTACT");

    let pages = ["intact.html", "broken.html"].map(|name| site.path(name));
    let run = python("tests/it/audit/browse_report.py", &[&pages[0], &pages[1]]);
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
}
