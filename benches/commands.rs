//! Whole commands, from the start of the process to its end, beside Wren AI's if `WREN_AI` is the
//! path of its binary. The two take turns, and must give the same result. `WREN` names a binary to
//! time in place of this build's.

mod support;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::{Value, json};
use wren::engine::duckdb::Unrestricted;
use wren::sql::quote_text;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const QUERY: &str = "SELECT channel, count(*) AS sales, sum(amount) AS revenue \
    FROM orders WHERE NOT is_test GROUP BY channel ORDER BY channel";

struct Case<'a> {
    title: &'a str,
    project: &'a Path,
    args: &'a [&'a str],
    /// The file that holds the result, if it is not printed.
    result: Option<&'a str>,
    runs: usize,
}

impl Case<'_> {
    /// The time taken, and the JSON values given.
    fn run(&self, binary: &Path, home: &Path) -> Result<(Duration, Vec<Value>)> {
        let mut command = Command::new(binary);
        command.args(self.args).current_dir(self.project);
        command.env("WREN_HOME", home).env_remove("WREN_PROJECT_HOME");
        let started = Instant::now();
        let output = command.output()?;
        let taken = started.elapsed();
        if !output.status.success() {
            return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        let json = self.result.map_or(Ok(output.stdout), |it| fs::read(self.project.join(it)))?;
        let values = serde_json::Deserializer::from_slice(&json).into_iter();
        Ok((taken, values.collect::<serde_json::Result<_>>()?))
    }

    fn report(&self, binaries: &[PathBuf], home: &Path) -> Result<()> {
        let mut times = vec![Vec::new(); binaries.len()];
        let mut first_result = None;
        for _ in 0..self.runs {
            for (binary, times) in binaries.iter().zip(&mut times) {
                let (taken, result) = self.run(binary, home)?;
                if *first_result.get_or_insert_with(|| result.clone()) != result {
                    return Err(format!("{}: the results differ", self.title).into());
                }
                times.push(taken.as_secs_f64() * 1000.0);
            }
        }
        let medians = times.iter_mut().filter_map(|times| {
            times.sort_by(f64::total_cmp);
            times.get(self.runs / 2).copied()
        });
        let Self { title, runs, .. } = self;
        match *medians.collect::<Vec<_>>() {
            [ours, theirs] => println!(
                "{title}: {ours:.0} ms, Wren AI {theirs:.0} ms, {:.0}× (medians of {runs})",
                theirs / ours
            ),
            [ours, ..] => println!("{title}: {ours:.0} ms (median of {runs})"),
            [] => {}
        }
        Ok(())
    }
}

/// A copy of the shop, and a home whose active profile is its database.
fn write_shop(project: &Path, home: &Path) -> Result<()> {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop");
    for entry in walkdir::WalkDir::new(example.join("project")) {
        let entry = entry?;
        let copy = project.join(entry.path().strip_prefix(example.join("project"))?);
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(copy)?,
            false => drop(fs::copy(entry.path(), copy)?),
        }
    }
    fs::create_dir_all(home)?;
    // Wren AI's DuckDB is older than ours.
    let file = quote_text(&home.join("shop.duckdb").to_string_lossy());
    let seed = fs::read_to_string(example.join("seed.sql"))?;
    let script = format!("ATTACH {file} (STORAGE_VERSION 'v1.0.0'); USE shop; {seed}");
    Unrestricted::in_memory()?.execute(&script)?;
    let profile = json!({"datasource": "duckdb", "format": "duckdb", "url": home});
    let profiles = json!({"active": "shop", "profiles": {"shop": profile}});
    Ok(fs::write(home.join("profiles.yml"), profiles.to_string())?)
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [shop, large, home] = ["shop", "large", "home"].map(|name| folder.path().join(name));
    write_shop(&shop, &home)?;
    fs::create_dir(&large)?;
    support::write_project(&large)?;

    let ours = env::var_os("WREN").unwrap_or(env!("CARGO_BIN_EXE_wren").into());
    let mut binaries = vec![fs::canonicalize(ours)?];
    binaries.extend(env::var_os("WREN_AI").map(fs::canonicalize).transpose()?);
    let build = |title, project, runs| Case {
        title,
        project,
        args: &["context", "build"],
        result: Some("target/mdl.json"),
        runs,
    };
    let query = Case {
        title: "query, the shop",
        project: &shop,
        args: &["query", "-q", "-o", "json", "-s", QUERY],
        result: None,
        runs: 9,
    };
    let cases = [
        build("context build, the shop", &shop, 9),
        query,
        build("context build, 1,000 models of 40 columns", &large, 3),
    ];
    cases.iter().try_for_each(|case| case.report(&binaries, &home))
}
