//! The audit log's speed, as ratios taken within one run: `cargo bench --bench audit [RECORDS [DIR]]`.
//!
//! The two sides of each ratio take turns, so that a busy machine slows both. Criterion is not
//! used: it would verify the million records dozens of times. With `DIR`, the log is kept there.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ed25519_dalek::{Signer, SigningKey, Verifier};
use rayon::prelude::*;
use wren::audit::{self, Decision, Entry, Log, Options, Request, Verdict};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const WRITERS: usize = 64;
const ROUNDS: usize = 9;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|it| !it.starts_with('-'));
    let records: usize = arguments.next().map_or(Ok(1_000_000), |it| it.parse())?;
    // The system's temporary folder may be in memory, where a sync costs nothing.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = arguments.next().map_or(scratch.path().into(), PathBuf::from);
    let home = folder.join("home");
    let open =
        |name| Log::open(Options { dir: folder.join(name), home: home.clone(), mirror: None });

    let started = Instant::now();
    let small = open("small")?;
    println!("first open, making the key and the log: {:.1?}", started.elapsed());
    let large = open("large")?;
    append(&small, 1, 500)?;
    let probe = File::create(scratch.path().join("probe"))?;
    compare(
        "one request / one bare 4 KiB overwrite and sync",
        || append(&small, 1, 300),
        || timed(300, || Ok(probe.write_all_at(&[1; 4096], 0).and_then(|()| probe.sync_all())?)),
    )?;
    compare(
        "per record: one writer / 64 writers",
        || append(&large, 1, 300),
        || append(&large, WRITERS, 50),
    )?;

    append(&large, WRITERS, records.div_ceil(WRITERS))?;
    compare("append: large log / small", || append(&large, 1, 300), || append(&small, 1, 300))?;
    let paths = [small, large].map(|log| log.path().to_owned());
    let reopen = |name| timed(20, || Ok(open(name).map(drop)?));
    compare("open and close: large log / small", || reopen("large"), || reopen("small"))?;

    paths.iter().try_for_each(|log| verify(log, &home))
}

/// The time per record when `writers` threads each append `each`.
fn append(log: &Log, writers: usize, each: usize) -> Result<Duration> {
    let write = |writer: usize| -> Result<()> {
        for number in 0..each {
            let sql = format!(
                "SELECT c.region, sum(o.amount) FROM orders o JOIN customers c ON c.id = o.customer_id \
                 WHERE o.is_test IS NOT TRUE AND o.id > {} GROUP BY 1",
                number * writers + writer
            );
            let request = &format!(r#"{{"arguments":{{"sql":"{sql}"}},"tool":"run_sql"}}"#);
            let entry = Entry { facts: facts(writer), request, reply: &[b'x'; 500] };
            black_box(log.append(entry, Instant::now() + Duration::from_secs(60))?);
        }
        Ok(())
    };
    let started = Instant::now();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..writers).map(|it| scope.spawn(move || write(it))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a writer panicked")?)
    })?;
    Ok(started.elapsed() / u32::try_from(writers * each)?)
}

fn facts(writer: usize) -> Request {
    let names = |names: &[&str]| names.iter().map(ToString::to_string).collect::<BTreeSet<_>>();
    Request {
        caller: audit::Caller { id: format!("analyst-{writer}"), ..Default::default() },
        tool: "run_sql".into(),
        decision: Decision::Completed,
        policies: vec!["analysts-may-query".into(), "analysts-may-receive".into()],
        rules: ["exclude-test-orders", "no-fan-out"]
            .map(|id| (id.into(), Verdict::Satisfied))
            .into(),
        columns_read: [
            ("orders".into(), names(&["amount", "customer_id", "id", "is_test"])),
            ("customers".into(), names(&["id", "region"])),
        ]
        .into(),
        row_count: Some(4),
        version: "5f".repeat(32),
        ..Default::default()
    }
}

/// Runs `wren audit verify`, between two halves of as many bare signature checks.
fn verify(log: &Path, home: &Path) -> Result<()> {
    // Distinct messages of a statement's length, since a repeated one trains the branch predictor.
    let key = SigningKey::from_bytes(&[7; 32]);
    let messages = (0..4096).map(|number| format!("{number:0280}"));
    let signed: Vec<_> = messages.map(|it| (key.sign(it.as_bytes()), it)).collect();
    let public = key.verifying_key();
    let bare = |count: u64| {
        timed(1, || {
            let checks = (0..count as usize).into_par_iter().filter_map(|it| signed.get(it % 4096));
            Ok(checks.try_for_each(|(signature, it)| public.verify(it.as_bytes(), signature))?)
        })
    };
    let records = audit::Reader::open(log)?.last()?.map_or(0, |last| last.seq);
    let (cpu_before, first_half) = (cpu_times(), bare(records / 2)?);
    let mut peak = None;
    let full = timed(1, || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wren"));
        command.args(["audit", "verify", "--log"]).arg(log).env("WREN_HOME", home);
        let mut child = command.stdout(Stdio::null()).spawn()?;
        while child.try_wait()?.is_none() {
            peak = peak_memory(child.id()).or(peak.take());
            std::thread::sleep(Duration::from_millis(5));
        }
        if child.wait()?.success() { Ok(()) } else { Err("the log is not intact".into()) }
    })?;
    let bare = first_half + bare(records - records / 2)?;
    report(&format!("verify {records} records / their bare signature checks"), full, bare);
    if let (Some(before), Some(after), Some(peak)) = (cpu_before, cpu_times(), peak) {
        report("  the same in CPU time", after.children - before.children, after.own - before.own);
        println!("  peak memory: {peak}");
    }
    Ok(())
}

struct CpuTimes {
    own: Duration,
    children: Duration,
}

/// On Linux only.
fn cpu_times() -> Option<CpuTimes> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let ticks = stat.rsplit(')').next()?.split_whitespace().skip(11);
    let mut times = ticks.map_while(|it| Some(Duration::from_millis(10) * it.parse().ok()?));
    let mut user_and_system = || Some(times.next()? + times.next()?);
    Some(CpuTimes { own: user_and_system()?, children: user_and_system()? })
}

/// On Linux only.
fn peak_memory(process: u32) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().into()))
}

fn timed(times: u32, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    (0..times).try_for_each(|_| work())?;
    Ok(started.elapsed() / times)
}

/// Reports the median of each side.
fn compare(
    name: &str,
    left: impl Fn() -> Result<Duration>,
    right: impl Fn() -> Result<Duration>,
) -> Result<()> {
    let rounds = (0..ROUNDS).map(|_| Ok((left()?, right()?)));
    let (left, right) = rounds.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let median = |mut times: Vec<Duration>| *times.select_nth_unstable(ROUNDS / 2).1;
    report(name, median(left), median(right));
    Ok(())
}

fn report(name: &str, left: Duration, right: Duration) {
    println!("{name}: {left:.1?} / {right:.1?} = {:.2}", left.div_duration_f64(right));
}
