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
    let cases: Vec<_> = cases.filter(|line| !line.starts_with("--")).collect();
    let headings = headings(server, direct.dialect, &cases);
    assert_eq!(headings.len(), cases.len());
    assert_none(cases.iter().zip(headings).filter_map(|(text, headings)| {
        let fault = compare(&direct, &catalog, text, &headings).err()?;
        Some(format!("{text}\n    {fault}"))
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

fn compare(
    direct: &Direct,
    catalog: &Catalog,
    text: &str,
    headings: &[String],
) -> Result<(), String> {
    let ours = direct.governed(catalog, text)?;
    let names = plan(catalog, text).unwrap().columns().to_vec();
    let theirs = direct.rows(text, names.len(), Numbers::Exact)?;
    let is_ordered = text.rsplit(')').next().unwrap().contains("ORDER BY");
    let [ours, theirs] = [ours, theirs].map(|rows| if is_ordered { rows } else { sorted(rows) });
    if ours != theirs {
        return Err(format!("rows: {ours:?}\n    not {theirs:?}"));
    }

    let is_right = |(at, own): (usize, &String)| match headings[..at].contains(own) {
        true => names[at].starts_with(&format!("{own}_")),
        false => names[at] == *own,
    };
    match headings.len() == names.len() && headings.iter().enumerate().all(is_right) {
        true => Ok(()),
        false => Err(format!("names: {names:?}\n    not {headings:?}")),
    }
}

/// The names that the server gives to each statement's columns, as another client sees them.
fn headings(server: &Server, dialect: Dialect, cases: &[&str]) -> Vec<Vec<String>> {
    if dialect == Dialect::Trino {
        let first_line = |text: &&str| server.sql(text).ok()?.lines().next().map(str::to_owned);
        let names = |text| serde_json::from_str(&first_line(text)?).ok();
        return cases.iter().map(|text| names(text).unwrap_or_default()).collect();
    }
    let script = format!("SET search_path = main;\n{}\n\\gdesc", cases.join("\n\\gdesc\n"));
    let output = server.sql(&script).unwrap();
    let names = |table: &str| {
        let rows = csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes());
        rows.into_records().map(|row| row.unwrap()[0].to_owned()).collect()
    };
    output.split("Column,Type\n").skip(1).map(names).collect()
}
