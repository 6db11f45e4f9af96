//! Row and column access rules.

use serde_json::json;
use wren::sql::plan::Literal;
use wren::sql::{self, ErrorKind, Properties};

use super::World;
use super::models::{RELATIONSHIPS, SCRIPT};

/// `rule` limits the rows of `staff`, and `access` its column `pay`.
fn world(rule: &str, access: &str) -> World {
    let staff = format!(
        "{{name: staff, table_reference: {{table: staff}}, primary_key: id, columns: [
            {{name: id, type: INT}}, {{name: name, type: TEXT, expression: full_name}},
            {{name: boss_id, type: INT}}, {{name: zone_id, type: INT, is_hidden: true}},
            {{name: code, type: TEXT}}, {{name: pay, type: INT, {access}}},
            {{name: senior, type: BOOL, is_calculated: true, expression: pay > 45}},
            {{name: zone, type: zones, relationship: home}}, {{name: boss, type: staff, relationship: boss}},
            {{name: place, type: TEXT, is_calculated: true, expression: zone.label}},
            {{name: boss_name, type: TEXT, is_calculated: true, expression: boss.name}}],
          row_level_access_controls: [{rule}]}}"
    );
    let zones = "{name: zones, table_reference: {table: zones}, primary_key: id, columns: [
        {name: id, type: INT}, {name: label, type: TEXT},
        {name: loud, type: TEXT, is_calculated: true, expression: upper(label)}]}";
    let deals = "{name: deals, table_reference: {table: deals}, columns: [
        {name: id, type: INT}, {name: staff_id, type: INT}, {name: seller, type: staff, relationship: seller},
        {name: by_name, type: TEXT, is_calculated: true, expression: seller.name},
        {name: by_pay, type: INT, is_calculated: true, expression: seller.pay}]}";
    World::new(
        SCRIPT,
        &[&staff, zones, deals],
        &[
            ("names", "SELECT id, name FROM staff"),
            ("pays", "SELECT pay FROM staff"),
            ("all_pays", "FROM pays"),
        ],
        RELATIONSHIPS,
    )
}

/// A row rule whose caller has the property `p`.
fn ruled(condition: &str, value: Literal) -> World {
    let properties = [json!({"name": "p", "required": true})];
    let rule = json!({"name": "r", "condition": condition, "required_properties": properties});
    World { properties: Properties::new(vec![("P".into(), value)]), ..world(&rule.to_string(), "") }
}

fn number(digits: &str) -> Literal {
    Literal::Number(digits.into())
}

#[test]
fn a_row_rule_holds_at_every_read() {
    let mut world = ruled("id > @p", number("1"));
    for (text, rows) in [
        ("SELECT count(*) FROM staff", json!([[2]])),
        ("SELECT id FROM staff WHERE id = 1 OR TRUE ORDER BY 1", json!([[2], [3]])),
        ("SELECT name FROM names ORDER BY 1", json!([["Bo"], ["Cy"]])),
        ("SELECT by_name FROM deals ORDER BY id", json!([[null], [null], ["Bo"], [null]])),
        ("SELECT boss_name FROM staff ORDER BY id", json!([[null], ["Bo"]])),
        (
            "SELECT count(*), count(s.id) FROM deals LEFT JOIN staff s ON s.id = staff_id",
            json!([[4, 1]]),
        ),
        ("SELECT count(*) FROM deals FULL JOIN staff s ON s.id = staff_id", json!([[5]])),
        ("SELECT 1 IN (SELECT id FROM staff)", json!([[false]])),
        ("SELECT count(*) FROM staff TABLESAMPLE 3 ROWS", json!([[2]])),
    ] {
        world.check(text, rows);
    }
}

#[test]
fn a_row_rule_uses_properties_hidden_columns_paths_and_subqueries() {
    let text = |value: &str| Literal::Text(value.into());
    for (condition, value, ids) in [
        ("zone_id = @p", number("2"), json!([[2]])),
        ("id = @p + 1", number("1"), json!([[2]])),
        ("@P * 2 = id OR id<@p", number("1"), json!([[2]])),
        ("id=@p", number("3"), json!([[3]])),
        ("id>@p", number("2"), json!([[3]])),
        ("id<>@p AND id<=@p AND id!=@p", number("2"), json!([[1]])),
        ("id = 1 - @p", number("-2"), json!([[3]])),
        ("id = @p::INT", text("3"), json!([[3]])),
        ("name IN (@p, '@p') -- why", text("Bo"), json!([[2]])),
        ("name = @p", text("x' OR 'a' = 'a"), json!([])),
        ("name = @p", Literal::Null, json!([])),
        ("senior AND place = @p", text("south"), json!([[2]])),
        ("zone_id IN (SELECT id FROM zones WHERE label = @p)", text("north"), json!([[1]])),
        (
            "EXISTS (FROM zones z WHERE z.id = staff.zone_id AND loud = @p)",
            text("SOUTH"),
            json!([[2]]),
        ),
        (
            "zone_id IN (SELECT id FROM (SELECT * FROM zones) WHERE loud = @p)",
            text("SOUTH"),
            json!([[2]]),
        ),
        ("zone_id IN (SELECT id FROM zones z WHERE (z).loud = @p)", text("NORTH"), json!([[1]])),
    ] {
        let mut world = ruled(condition, value);
        assert_eq!(
            world.run("SELECT id FROM staff").map(|answer| json!(answer.rows)),
            Ok(ids),
            "{condition}"
        );
        assert_eq!(world.reads("SELECT id FROM staff"), "staff.id", "{condition}");
    }
}

#[test]
fn a_property_with_no_value_refuses_the_statement() {
    let rule =
        |property| format!("{{name: r, condition: id = @p, required_properties: [{property}]}}");
    for property in ["{name: p, required: true}", "{name: p, required: false}"] {
        let mut world = world(&rule(property), "");
        for text in ["SELECT count(*) FROM staff", "FROM names", "SELECT by_name FROM deals"] {
            assert_eq!(world.refusal(text).kind, ErrorKind::MissingProperty, "{text}");
        }
        world.check("SELECT count(*) FROM deals", json!([[4]]));
    }
    world(&rule("{name: p, required: false, default_expr: '3'}"), "")
        .check("SELECT id FROM staff", json!([[3]]));
    let not_a_number = ruled("id = @p", number("1 OR TRUE")).refusal("FROM staff");
    assert_eq!(not_a_number.kind, ErrorKind::MissingProperty);
}

/// Only the hidden row has a `code` that is not a number, so a failure would give it away.
#[test]
fn nothing_of_the_callers_is_evaluated_on_a_hidden_row() {
    let mut leaks_without_the_fence = 0;
    for condition in [
        "id > @p",
        "length(regexp_replace(md5(name) || name, '.*Ann', '')) > @p",
        "id IN (SELECT id + @p FROM zones)",
        "NOT EXISTS (FROM zones WHERE zones.id = zone_id AND zones.id = @p)",
    ] {
        let mut world = ruled(condition, number("1"));
        for text in [
            "SELECT count(*) FROM staff WHERE code::INT > 0",
            "SELECT count(*) FROM staff WHERE code::INT IN (22, 33) AND ln(90 - pay) > 0",
            "SELECT count(*) FROM (SELECT code::INT AS n FROM staff) WHERE n > 0",
            "SELECT count(*) FROM staff JOIN (VALUES (22), (33)) v(n) ON code::INT = n",
            "SELECT count(*) FROM staff JOIN (VALUES ('22'), ('33')) v(n) ON code = n WHERE n::INT > 0",
            "SELECT count(*) FROM range(40) r(n) WHERE n IN (SELECT code::INT FROM staff)",
            "SELECT count(*) FROM range(40) r(n) WHERE EXISTS (FROM staff WHERE code::INT = n)",
            "SELECT count(*) FROM (SELECT id FROM staff ORDER BY code::INT LIMIT 2)",
            "SELECT count(*) FROM (SELECT code FROM staff GROUP BY 1 HAVING code::INT > 0)",
            "SELECT count(DISTINCT code::INT) FROM staff",
            "WITH p AS MATERIALIZED (FROM staff) SELECT count(*) FROM p, p q WHERE p.code::INT = q.code::INT AND p.code::INT > 0",
        ] {
            world.check(text, json!([[2]]));
            let printed = sql::print(&world.catalog, &world.plan(text).unwrap(), None);
            leaks_without_the_fence +=
                usize::from(world.direct(&printed.replace(" OFFSET 0", "")).is_err());
        }
    }
    assert!(leaks_without_the_fence > 0);
}

#[test]
fn a_column_rule_withholds_the_column_and_all_that_is_calculated_from_it() {
    for (operator, threshold, value, is_open) in [
        ("EQUALS", "3", number("3.0"), true),
        ("EQUALS", "3", Literal::Text("3".into()), false),
        ("NOT_EQUALS", "3", Literal::Text("3".into()), true),
        ("NOT_EQUALS", "3", Literal::Null, false),
        ("EQUALS", "'hr'", Literal::Text("hr".into()), true),
        ("GREATER_THAN", "3", number("3"), false),
        ("GREATER_THAN", "9", number("10"), true),
        ("GREATER_THAN_OR_EQUALS", "3", number("3"), true),
        ("LESS_THAN", "-1", number("-2"), true),
        ("LESS_THAN_OR_EQUALS", "9007199254740992", number("9007199254740993"), false),
    ] {
        let access = format!(
            "column_level_access_control: {{name: c, operator: {operator}, threshold: \"{threshold}\",
                required_properties: [{{name: p, required: true}}]}}"
        );
        let mut world = world("", &access);
        assert_eq!(world.refusal("SELECT id FROM staff").kind, ErrorKind::MissingProperty);
        world.properties = Properties::new(vec![("p".into(), value)]);
        let shown = world.run("FROM staff").unwrap().columns.join(" ");
        let guarded = if is_open { "pay senior " } else { "" };
        assert_eq!(shown, format!("id name boss_id code {guarded}place boss_name"), "{access}");
        for text in [
            "SELECT pay FROM staff",
            "SELECT 1 FROM staff WHERE senior",
            "SELECT by_pay FROM deals",
            "FROM all_pays",
        ] {
            let refusal = world.plan(text).err().map(|error| error.kind);
            assert_eq!(refusal, (!is_open).then_some(ErrorKind::UnavailableColumn), "{text}");
        }
    }
}
