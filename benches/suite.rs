//! What `wren policy test` adds to steps 1 to 4, on 10,000 cases made from the shop's.

use std::error::Error;
use std::path::Path;
use std::process::Command;

use criterion::{Criterion, SamplingMode};
use smol_str::format_smolstr;
use wren::gateway::{Judgement, Subject};
use wren::policy::Principal;
use wren::project::to_yaml;
use wren::suite::{Case, Suite};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop/project");
const CASES: usize = 10_000;

fn main() -> Result<(), Box<dyn Error>> {
    let project = Path::new(PROJECT);
    let suites = Suite::read_all(&[project.join("tests")])?;
    let cases = suites.iter().flat_map(|suite| &suite.cases).cycle().take(CASES).enumerate();
    // No two statements are the same, so nothing could be saved by remembering one.
    let cases = cases.map(|(number, case)| Case {
        name: format_smolstr!("{}-{number}", case.name),
        sql: format!("-- {number}\n{}", case.sql),
        ..case.clone()
    });
    let cases: Vec<_> = cases.collect();
    let folder = tempfile::tempdir()?;
    let (suite, junit) = (folder.path().join("suite.yml"), folder.path().join("junit.xml"));
    std::fs::write(&suite, to_yaml(&serde_json::json!({ "cases": cases }), &suite)?)?;

    let service_config = Some(project.join("service.yml"));
    let subject = Subject { project: project.into(), service_config, ..Subject::default() };
    let checker = subject.checker(None)?;
    let caller = checker.caller(Principal::DIRECT);

    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("10,000 cases");
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("steps 1 to 4, one thread", |b| {
        let judge = |case: &Case| checker.judge(&caller, Judgement::TOOL, &case.sql).ruling();
        wren::sql::with_stack(|| b.iter(|| cases.iter().map(judge).collect::<Vec<_>>()));
    });
    for (name, threads) in [("the command, one thread", "1"), ("the command, every core", "0")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wren"));
        command.args(["policy", "test", "--project", PROJECT, "--junit"]).args([&junit, &suite]);
        command.env("RAYON_NUM_THREADS", threads);
        group.bench_function(name, |b| {
            b.iter(|| assert!(command.output().is_ok_and(|run| run.status.success())));
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
