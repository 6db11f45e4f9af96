//! Whether the first prompt holds the models that a question needs, in a project of 1,000.

use serde_json::{Value, json};

use super::{Service, ask};

const COMPANY: &str = include_str!("../../data/company.txt");
const QUESTIONS: &str = include_str!("../../data/company_questions.txt");

/// The name, description and extra column of a model and of each near copy. `*` is the model's.
const COPIES: [(&str, &str, &str); 5] = [
    ("*", "*", "source_system"),
    ("stg_*", "*, raw, as loaded into staging", "loaded_at"),
    ("*_history", "*: every change over time", "valid_from_date"),
    ("*_archive", "*, archived after seven years", "archived_at"),
    ("*_daily", "*: a snapshot of each day", "snapshot_date"),
];

fn records(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split('|').map(str::trim).collect())
}

fn column(name: &str) -> Value {
    let kind = match name.rsplit('_').next() {
        Some("id" | "count" | "quantity") => "INTEGER",
        Some("date") => "DATE",
        Some("at") => "TIMESTAMP",
        Some("flag") => "BOOLEAN",
        Some("amount" | "cost" | "price") => "DECIMAL",
        _ => "VARCHAR",
    };
    json!({"name": name, "type": kind})
}

fn company() -> Service {
    let service = Service::new("");
    for folder in ["models", "views", "cubes", "knowledge", "tests"] {
        std::fs::remove_dir_all(service.shop.path(folder)).unwrap();
    }
    let (mut relationships, mut models) = (Vec::new(), 0);
    for record in records(COMPANY) {
        let [base, description, own, parents] = record[..] else { panic!("{record:?}") };
        for (name, about, extra) in COPIES {
            let name = name.replace('*', base);
            let parents = parents.split_whitespace().chain((name != base).then_some(base));
            let keys: Vec<_> = parents.map(|parent| (parent, format!("{parent}_id"))).collect();
            relationships.extend(keys.iter().map(|(parent, key)| {
                json!({
                    "name": format!("{name}_{parent}"), "models": [name, parent],
                    "join_type": "MANY_TO_ONE", "condition": format!("{name}.{key} = {parent}.id"),
                })
            }));
            let columns = ["id", "created_at", "updated_at", extra].into_iter();
            let columns = columns.chain(own.split(' ')).chain(keys.iter().map(|it| it.1.as_str()));
            let model = json!({
                "name": name, "primary_key": "id", "columns": Vec::from_iter(columns.map(column)),
                "table_reference": {"catalog": "shop", "schema": "main", "table": name},
                "properties": {"description": about.replace('*', description)},
            });
            service.shop.write(format!("models/{name}/metadata.yml"), model.to_string());
            models += 1;
        }
    }
    assert_eq!(models, 1000);
    service.shop.write("relationships.yml", json!({ "relationships": relationships }).to_string());
    service
}

#[test]
fn the_first_prompt_holds_every_model_needed_within_its_budget() {
    let service = company();
    let mut client = service.serve("hidden");
    for (set, questions) in ["tuning", "held out"].into_iter().zip(QUESTIONS.split("\n\n")) {
        let (mut asked, mut served) = (0, 0);
        for record in records(questions) {
            service.model.will([]);
            ask(&mut client, record[0]);
            let prompt = service.model.heard()[0].body["messages"][0]["content"].take();
            // A name that is a keyword stands in quotes.
            let prompt = prompt.as_str().unwrap().replace('"', "");
            assert!(prompt.len() < 18 << 10);
            let is_missing = |model: &&str| !prompt.contains(&format!("### Model: {model}\n"));
            let missing: Vec<_> = record[1].split(' ').filter(is_missing).collect();
            if !missing.is_empty() && set == "tuning" {
                println!("{}: no {missing:?}", record[0]);
            }
            (asked, served) = (asked + 1, served + usize::from(missing.is_empty()));
        }
        println!("{set}: {served} of {asked}");
        assert!(served * 100 >= asked * 95);
    }
}
