//! Each table of the shop is a model just like it, so a statement also runs as it is written.

use indexmap::IndexMap;
use wren::engine::Numbers;
use wren::sql::{Catalog, Dialect};

use super::{Direct, assert_none, catalog, model, plan, sorted};
use crate::support::Server;

#[test]
fn postgres_gives_the_same_for_the_plan_as_for_the_text() {
    Server::postgres().inspect(|server| compare_all(server, include_str!("cases/postgres.sql")));
}

#[test]
fn trino_gives_the_same_for_the_plan_as_for_the_text() {
    Server::trino().inspect(|server| compare_all(server, include_str!("cases/trino.sql")));
}

fn compare_all(server: &Server, own_cases: &str) {
    let direct = Direct::new(server, "main");
    let catalog = mirror(server, &direct);
    let cases = include_str!("cases/both.sql").lines().chain(own_cases.lines());
    assert_none(cases.filter(|line| !line.starts_with("--")).filter_map(|text| {
        compare(server, &direct, &catalog, text).err().map(|fault| format!("{text}\n    {fault}"))
    }));
}

fn mirror(server: &Server, direct: &Direct) -> Catalog {
    let listing = "SELECT table_name, column_name FROM information_schema.columns \
        WHERE table_schema = 'main' ORDER BY ordinal_position";
    let rows = direct.rows(listing, 2, Numbers::Exact).unwrap();
    let mut tables: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for row in &rows {
        tables.entry(row[0].as_str().unwrap()).or_default().push(row[1].as_str().unwrap());
    }
    let models: Vec<_> = tables.iter().map(|(name, columns)| model(name, columns)).collect();
    catalog(server.name, "main", "", &models)
}

fn compare(server: &Server, direct: &Direct, catalog: &Catalog, text: &str) -> Result<(), String> {
    let ours = direct.governed(catalog, text)?;
    let names = plan(catalog, text).unwrap().columns().to_vec();
    let theirs = direct.rows(text, names.len(), Numbers::Exact)?;
    let is_ordered = text.rsplit(')').next().unwrap().contains("ORDER BY");
    let [ours, theirs] = [ours, theirs].map(|rows| if is_ordered { rows } else { sorted(rows) });
    if ours != theirs {
        return Err(format!("rows: {ours:?}\n    not {theirs:?}"));
    }

    let headings = headings(server, direct.dialect, text)?;
    let is_right = |(at, own): (usize, &String)| match headings[..at].contains(own) {
        true => names[at].starts_with(&format!("{own}_")),
        false => names[at] == *own,
    };
    match headings.iter().enumerate().all(is_right) {
        true => Ok(()),
        false => Err(format!("names: {names:?}\n    not {headings:?}")),
    }
}

/// The names that the server gives, as another client sees them.
fn headings(server: &Server, dialect: Dialect, text: &str) -> Result<Vec<String>, String> {
    if dialect == Dialect::Trino {
        let output = server.sql(text)?;
        return Ok(serde_json::from_str(output.lines().next().unwrap()).unwrap());
    }
    let output = server.sql(&format!("SET search_path = main; {text}"))?;
    let mut reader = csv::Reader::from_reader(output.as_bytes());
    Ok(reader.headers().unwrap().iter().map(str::to_owned).collect())
}
