//! Which column names a policy can tell apart. Filtering a schema asks about each column alone, and
//! all that no policy names get the same answer, so Cedar is asked about them once.

use std::sync::LazyLock;

use cedar_policy::PolicySet;
use foldhash::HashSet;
use serde_json::{Value, json};

static COLUMNS: LazyLock<Value> =
    LazyLock::new(|| json!({".": {"left": {"Var": "resource"}, "attr": "columns"}}));

const TESTS: [&str; 6] = ["contains", "containsAll", "containsAny", "isEmpty", "==", "!="];

/// `None` unless `resource.columns` is only ever tested against constants.
pub fn named_in(policies: &PolicySet) -> Option<HashSet<String>> {
    let mut names = HashSet::default();
    policies.policies().try_for_each(|policy| walk(&policy.to_json().ok()?, &mut names))?;
    Some(names)
}

fn walk(node: &Value, names: &mut HashSet<String>) -> Option<()> {
    match node {
        Value::Array(items) => items.iter().try_for_each(|item| walk(item, names)),
        Value::Object(fields) => fields.iter().try_for_each(|(key, field)| {
            let operands = field.as_object().into_iter().flat_map(|operands| operands.values());
            if TESTS.contains(&key.as_str()) && operands.clone().any(|it| *it == *COLUMNS) {
                operands.filter(|it| **it != *COLUMNS).try_for_each(|it| constant(it, names))
            } else if key == "attr" && field.to_string().contains("columns") {
                None
            } else {
                walk(field, names)
            }
        }),
        _ => Some(()),
    }
}

fn constant(node: &Value, names: &mut HashSet<String>) -> Option<()> {
    match node.get("Set") {
        Some(items) => items.as_array()?.iter().try_for_each(|item| constant(item, names)),
        None => node.get("Value")?.as_str().map(|name| _ = names.insert(name.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    fn named(condition: &str) -> Option<String> {
        let text = format!("forbid (principal, action, resource) when {{ {condition} }};");
        let mut names = Vec::from_iter(super::named_in(&text.parse().unwrap())?);
        names.sort();
        Some(names.join(" "))
    }

    #[test]
    fn only_tests_against_constants_are_understood() {
        for (condition, expected) in [
            (r#"resource.name == "a""#, Some("")),
            (r#"resource.columns.contains("a") || resource["columns"] == ["b"]"#, Some("a b")),
            (r#"!["a", "b"].containsAll(resource.columns)"#, Some("a b")),
            ("resource.columns.isEmpty()", Some("")),
            ("resource.columns.contains(principal.caller)", None),
            (r#"resource.columns.containsAny(["a", resource.name])"#, None),
            (r#"(if true then resource.columns else ["a"]).contains(resource.name)"#, None),
            (r#"{of: resource}.of.columns.contains("a")"#, None),
        ] {
            assert_eq!(named(condition).as_deref(), expected, "{condition}");
        }
    }
}
