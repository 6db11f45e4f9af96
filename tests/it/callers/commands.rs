//! `wren caller`.

use std::thread;

use serde_json::{Value, json};

use super::add;
use crate::support::{Run, Shop, run};

const HEAD: &str = "# Ours, é\nconfig_version: 2\ncaller: me  # on stdio\nproject_id: shop\n";
const TAIL: &str = "\n# The rules\npolicy: policy.cedar\n";

fn caller(shop: &Shop, args: &[&str]) -> Run {
    run(shop.wren(&[&["caller"], args].concat()))
}

fn listed(shop: &Shop) -> Vec<Value> {
    serde_json::from_str(&caller(shop, &["list", "--json"]).stdout).unwrap()
}

#[test]
fn adding_and_removing_leaves_any_layout_as_it_was() {
    let shop = Shop::new();
    let lists = [
        "callers:\n  # Sales\n  - id: a   # first\n    groups:\n    - x\n\n  # Support\n  - {id: b}\n",
        "callers:\n- id: a\n# between\n  groups: [x]\n",
        "callers:\n    -\n        id: a\n",
        "callers: [{id: é, properties: {k: '}'}}, {id: b}]  # inline\n",
        "callers:  # none yet\n",
    ];
    let json = r#"{"config_version": 2, "caller": "me", "project_id": "shop",
        "policy": "policy.cedar", "callers": []}"#;
    let files = lists.iter().flat_map(|list| {
        let middle = format!("{HEAD}{list}{TAIL}");
        let windows = format!("\u{feff}{}", middle.replace('\n', "\r\n"));
        [middle, windows, format!("{HEAD}{TAIL}{}", list.trim_end())]
    });
    for file in files.chain([json.into()]) {
        shop.write("service.yml", &file);
        add(&shop, "new --group g --property p=1");
        assert!(
            listed(&shop).iter().any(|it| it["id"] == "new" && it["has_token"] == true),
            "{file}"
        );
        assert_eq!(caller(&shop, &["rotate", "new"]).code, 0, "{file}");
        assert_eq!(caller(&shop, &["rm", "new"]).code, 0, "{file}");
        assert_eq!(shop.read("service.yml"), file);
    }
}

#[test]
fn a_removal_takes_one_caller_and_no_comment_of_another() {
    let shop = Shop::new();
    for (before, id, after) in [
        (
            "\n  - id: a\n    # own\n    groups: [x]\n  # Support\n  - id: 7",
            "a",
            "\n  # Support\n  - id: 7",
        ),
        ("\n  - id: a\n  - id: 7", "7", "\n  - id: a"),
        (" [{id: a}, {id: b, properties: {k: v}}]", "b", " [{id: a}]"),
    ] {
        shop.write("service.yml", format!("{HEAD}callers:{before}\n{TAIL}"));
        assert_eq!(caller(&shop, &["rm", id]).code, 0);
        assert_eq!(shop.read("service.yml"), format!("{HEAD}callers:{after}\n{TAIL}"));
    }
}

#[test]
fn values_keep_their_spelling_and_their_type() {
    let shop = Shop::new();
    let values = [
        ("3", json!(3)),
        ("-0.5", json!(-0.5)),
        ("true", json!(true)),
        (r#""3""#, json!("3")),
        ("a: b # c\n- d", json!("a: b # c\n- d")),
    ];
    let texts =
        ["007", "NO", "null", "1e3", "1.50", "True", "~", "2024-01-01", "", " x", "森", "1_0.5"];
    let values = Vec::from_iter(values.into_iter().chain(texts.map(|text| (text, json!(text)))));
    let flags =
        Vec::from_iter(values.iter().zip(0..).map(|(it, n)| format!("--property=p{n}={}", it.0)));
    for (id, start) in [("no", "callers: []\n"), ("a: #b", "callers: [{id: z}]\n"), ("007", "")] {
        shop.write("service.yml", format!("{HEAD}{TAIL}{start}"));
        let args = ["add", id].into_iter().chain(flags.iter().map(String::as_str));
        let added = caller(&shop, &Vec::from_iter(args));
        let expected = values.iter().zip(0..).map(|(it, n)| (format!("p{n}"), it.1.clone()));
        let first = listed(&shop).swap_remove(0);
        assert_eq!(
            [&first["id"], &first["properties"]],
            [&json!(id), &expected.collect()],
            "{added:?}"
        );
        assert_eq!(caller(&shop, &["rm", id]).code, 0);
    }
}

#[test]
fn a_refused_change_changes_nothing_and_shows_no_token() {
    let shop = Shop::new();
    let file = format!("{HEAD}callers:\n- &usual {{id: a}}\n- {{<<: *usual, id: b}}\n{TAIL}");
    shop.write("service.yml", &file);
    for (args, cause) in [
        (&["add", "a"][..], "already a caller `a`"),
        (&["add", "c", "--preset", "ful"], "`ful`"),
        (&["add", "c", "--property", "k=1", "--property", "K=2"], "given twice"),
        (&["add", "c\n"], "control characters"),
        (&["add", "c", "--service-config", "none/service.yml"], "cannot read"),
        (&["rm", "c"], "there is no caller `c`"),
        (&["rm", "a"], "cannot be edited safely"),
        (&["rotate", "a"], "has no token"),
    ] {
        let refused = caller(&shop, args);
        assert!(refused.code == 1 && refused.stderr.contains(cause), "{refused:?}");
        assert_eq!((refused.stdout, shop.read("service.yml")), (String::new(), file.clone()));
    }
}

#[test]
fn callers_added_at_the_same_time_are_all_kept() {
    let shop = Shop::new();
    thread::scope(|scope| {
        for id in ["a", "b", "c", "d", "e", "f"] {
            scope.spawn(|| add(&shop, id));
        }
    });
    assert_eq!(listed(&shop).len(), 6);
    assert_eq!(caller(&shop, &["list"]).stdout.lines().count(), 7);
}
