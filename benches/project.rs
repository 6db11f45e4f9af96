//! Loading a large project, and looking for changes to it.

mod support;

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use criterion::Criterion;
use wren::project::{Project, Watch};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    support::write_project(folder.path())?;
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
