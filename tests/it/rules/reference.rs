//! The examples and the suites under `rules/`.

use crate::support::{Shop, run};

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/rules");

#[test]
fn each_kinds_examples_and_suite_hold() {
    let shop = Shop::new();
    let mut client = shop.serve(&[]);
    for kind in ["exclude_rows", "no_fan_out", "require_rate_join", "sale_statuses"] {
        let suite = run(shop.wren(&["policy", "test", &format!("{RULES}/{kind}/suite.yml")]));
        assert_eq!(suite.code, 0, "{}{}", suite.stdout, suite.stderr);

        let page = std::fs::read_to_string(format!("{RULES}/{kind}/README.md")).unwrap();
        let blocks = page.split("```sql\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let examples: Vec<_> = blocks.flat_map(|block| block.split("\n\n")).collect();
        assert!(examples.len() >= 4, "{kind}");
        for example in examples {
            let wanted = if example.starts_with("-- Allowed") { "completed" } else { "rejected" };
            let reply = client.run_sql(example);
            assert_eq!(reply["status"], wanted, "{example}\n{reply}");
            assert!(wanted == "completed" || reply["code"] == "rule_violation", "{reply}");
        }
    }
}
