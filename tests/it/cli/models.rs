//! What models mean, in the places where Wren AI 0.17.0 gives a wrong answer or none.

use wren::engine::duckdb::create_database;

use super::Desk;

const DATA: &str = "
    CREATE TABLE people AS FROM (VALUES (1, 'Ada', NULL, 20, 'p1'), (2, 'Bo', 1, 10, 'p2'))
        t(id, name, boss_id, team_id, pin);
    CREATE TABLE teams AS FROM (VALUES (10, 'Red'), (20, 'Blue'), (30, 'None')) t(id, name);";

const PEOPLE: &str = "
name: people
table_reference: {catalog: staff, schema: main, table: people}
primary_key: id
columns:
  - {name: id, type: INT}
  - {name: name, type: TEXT}
  - {name: boss_id, type: INT}
  - {name: team_id, type: INT}
  - {name: pin, type: TEXT, isHidden: true}
  - {name: boss, type: people, relationship: reports}
  - {name: team, type: teams, relationship: plays}
  - {name: boss_name, type: TEXT, is_calculated: true, expression: boss.name}
  - {name: team_key, type: INT, is_calculated: true, expression: team.id}
  - {name: team_name, type: TEXT, is_calculated: true, expression: team.name}
  - {name: shout, type: TEXT, is_calculated: true, expression: upper(team_name) || length(pin)}
";

const TEAMS: &str = "
name: teams
ref_sql: SELECT id, name, id // 20 AS league FROM staff.main.teams
primary_key: id
columns:
  - {name: id, type: INT}
  - {name: name, type: TEXT}
  - {name: league, type: INT}
  - {name: members, type: people, relationship: plays}
  - {name: size, type: INT, is_calculated: true, expression: count(members.id)}
";

fn staff() -> Desk {
    let desk = Desk::new();
    create_database(&desk.path("../data/staff.duckdb"), DATA).unwrap();
    desk.write("models/people/metadata.yml", PEOPLE);
    desk.write("models/teams/metadata.yml", TEAMS);
    for (name, other, condition) in
        [("reports", "people", "boss_id = people.id"), ("plays", "teams", "team_id = teams.id")]
    {
        let rest = format!("join_type: MANY_TO_ONE, condition: people.{condition}");
        desk.append(
            "relationships.yml",
            &format!("  - {{name: {name}, models: [people, {other}], {rest}}}\n"),
        );
    }
    desk
}

#[test]
fn paths_keep_to_their_own_model_and_may_use_any_column() {
    assert_eq!(
        staff().csv("SELECT id, name, boss_name, team_key, shout FROM people ORDER BY id"),
        "id,name,boss_name,team_key,shout\n1,Ada,,20,BLUE2\n2,Bo,Ada,10,RED2\n"
    );
}

#[test]
fn a_to_many_path_never_multiplies_rows() {
    let desk = staff();
    let rows = "id,name,league,size\n10,Red,0,1\n20,Blue,1,1\n30,None,1,0\n";
    assert_eq!(desk.csv("FROM teams ORDER BY id"), rows);
    let column = "  - {name: who, type: TEXT, is_calculated: true, expression: members.name}\n";
    desk.append("models/teams/metadata.yml", column);
    desk.refuses("SELECT who FROM teams", "`wren context validate` says why");
    assert!(desk.ok("context validate -v").contains("column `teams.who` cannot be used"));
}

#[test]
fn a_view_on_a_view() {
    let desk = staff();
    desk.write(
        "views/a/metadata.yml",
        "name: outermost\nstatement: SELECT max(name) AS m FROM led",
    );
    desk.write("views/b/metadata.yml", "name: led\nstatement: FROM people WHERE boss_id = 1");
    assert_eq!(desk.csv("FROM outermost"), "m\nBo\n");
}

#[test]
fn a_qualified_name_is_a_model_or_nothing() {
    let desk = staff();
    assert_eq!(desk.csv("FROM wren.public.people ORDER BY 1"), desk.csv("FROM people ORDER BY 1"));
    desk.refuses("SELECT pin FROM public.people", "not available");
    desk.refuses("SELECT raw.pin FROM teams, staff.main.people raw", "not an available model");
}

#[test]
fn a_format_is_never_dropped() {
    staff().refuses("SELECT to_char(DATE '2024-01-02', 'YYYY')", "`to_char` is not an available");
}

#[test]
fn a_row_rule_with_no_value_is_never_skipped() {
    let desk = staff();
    let rule = "row_level_access_controls:\n  - {name: own, condition: id = @me, \
        required_properties: [{name: me, required: false}]}\n";
    desk.append("models/people/metadata.yml", rule);
    desk.refuses("SELECT name FROM people", "default_expr");
    desk.replace("models/people/metadata.yml", "required: false", "default_expr: '2'");
    assert_eq!(desk.csv("SELECT name FROM people"), "name\nBo\n");
}
