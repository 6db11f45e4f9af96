//! A large project.

use std::error::Error;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

const MODELS: usize = 1000;
const COLUMNS: usize = 40;

/// Every column has a description, and every model a relationship to the one before it.
pub fn write_project(root: &Path) -> Result<(), Box<dyn Error>> {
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
