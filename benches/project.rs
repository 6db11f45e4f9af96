//! Loading a large project, and looking for changes to it.

use std::error::Error;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;
use std::time::Duration;

use criterion::Criterion;
use wren::project::{Project, Watch};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MODELS: usize = 1000;
const COLUMNS: usize = 40;

/// Every column has a description, and every model a relationship to the one before it.
fn write_project(root: &Path) -> Result<(), Box<dyn Error>> {
    fs::write(
        root.join("wren_project.yml"),
        "schema_version: 5\nname: large\ndata_source: duckdb\n",
    )?;
    let mut relationships = String::from("relationships:\n");
    for model in 0..MODELS {
        let mut text = format!(
            "name: m{model}\ntable_reference:\n  table: t{model}\nprimary_key: c0\ncolumns:\n"
        );
        for column in 0..COLUMNS {
            writeln!(text, "  - name: c{column}\n    type: INTEGER\n    properties:")?;
            writeln!(text, "      description: Column {column} of model {model}.")?;
        }
        let folder = root.join(format!("models/m{model}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("metadata.yml"), text)?;
        if let Some(parent) = model.checked_sub(1) {
            writeln!(relationships, "  - name: r{model}\n    models: [m{model}, m{parent}]")?;
            writeln!(
                relationships,
                "    join_type: MANY_TO_ONE\n    condition: m{model}.c1 = m{parent}.c0"
            )?;
        }
    }
    Ok(fs::write(root.join("relationships.yml"), relationships)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    write_project(folder.path())?;
    let shop = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop/project");
    Project::load(&shop)?;
    let mut watch = Watch::new(&Project::load(folder.path())?, &[]);

    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(3))
        .configure_from_args();
    criterion.bench_function("project/load the shop", |bench| bench.iter(|| Project::load(&shop)));
    criterion.bench_function("project/load 1000 models", |bench| {
        bench.iter(|| Project::load(folder.path()))
    });
    criterion.bench_function("project/watch 1000 models", |bench| bench.iter(|| watch.changed()));
    criterion.final_summary();
    Ok(())
}
