//! A second project, with other names, shapes and rule options than the shop's: NULLs nearly
//! everywhere, a composite key, a model with no key, a timestamp for a date.

use wren::project::Project;

const MODELS: [(&str, &str, &str); 8] = [
    ("Riders", "rider_no", "rider_no INT, pin INT, credit BIGINT, zone INT, closed_at TIMESTAMP"),
    ("trips", "ref", "ref INT, rider INT, purpose VARCHAR, stage INT, metres BIGINT, zone INT"),
    ("legs", "[trip, seq]", "trip INT, seq INT, stop INT, seconds BIGINT"),
    ("tolls", "[]", "trip INT, stop INT, cents BIGINT"),
    ("stops", "code", "code INT, seats BIGINT, zone INT, slope REAL"),
    ("fares", "id", "id INT, rider INT, paid_at TIMESTAMP, gross DECIMAL, ccy VARCHAR"),
    ("extras", "id", "id INT, fare INT, price DECIMAL"),
    ("quotes", "[code, since]", "code VARCHAR, since DATE, factor DECIMAL, volume INT"),
];

const RELATIONSHIPS: &str = "relationships:
  - {name: a, models: [Riders, trips], join_type: ONE_TO_MANY, condition: Riders.rider_no = trips.rider}
  - {name: b, models: [legs, trips], join_type: MANY_TO_ONE, condition: legs.trip = trips.ref}
  - {name: c, models: [tolls, trips], join_type: MANY_TO_ONE, condition: tolls.trip = trips.ref}
  - {name: d, models: [legs, stops], join_type: MANY_TO_ONE, condition: legs.stop = stops.code}
  - {name: e, models: [extras, fares], join_type: MANY_TO_ONE, condition: extras.fare = fares.id}";

pub const EXCLUSION: &str =
    "{id: real, kind: exclude_rows, column: trips.purpose, exclude: [demo, drill],
    covers: {reaching: trips, via: many_to_one}}";
pub const STATUSES: &str =
    "{id: done, kind: sale_statuses, column: trips.stage, values: [2, 3], domain: [1, 2, 3, 4]}";
pub const FAN_OUT: &str = "{id: once, kind: no_fan_out}";
pub const RATES: &str = "{id: euros, kind: require_rate_join, base_currency: EUR,
    amounts: [{columns: [fares.gross, extras.price], currency: fares.ccy, dates: [fares.paid_at]}],
    rate: {model: quotes, currency: quotes.code, date: quotes.since, value: quotes.factor, match: on_or_before},
    unless: [groups_by_currency, filters_currency_literal]}";

/// The project with some rules, and with more files.
pub fn with(rules: &[&str], more: &[(&str, &str)]) -> Project {
    let declared =
        format!("---\ndenied_columns: [Riders.pin]\ndefaults: [{}]\n---\n", rules.join(", "));
    let mut files = vec![
        (
            "wren_project.yml".to_owned(),
            "{schema_version: 5, name: fleet, data_source: duckdb}".to_owned(),
        ),
        ("relationships.yml".to_owned(), RELATIONSHIPS.to_owned()),
        ("knowledge/rules/all.md".to_owned(), declared.replace("\n    ", " ")),
    ];
    for (name, key, columns) in MODELS {
        let column = |it: &str| format!("{{name: {}}}", it.replace(' ', ", type: "));
        let columns: Vec<_> = columns.split(", ").map(column).collect();
        let key = if key == "[]" { String::new() } else { format!("primary_key: {key},") };
        let model = format!(
            "{{name: {name}, table_reference: {{table: {name}}}, {key} columns: [{}]}}",
            columns.join(", ")
        );
        files.push((format!("models/{name}/metadata.yml"), model));
    }
    let files = files.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    Project::from_files(&files.chain(more.iter().copied()).collect::<Vec<_>>()).unwrap()
}
