//! What a statement reads once unused parts are gone, and that their going changes no row.

use super::{TABLES, World};

const VIEWS: [(&str, &str); 7] = [
    ("wide", "SELECT a, b + 1 AS n, upper(s) AS w FROM t WHERE x > 0"),
    ("on_wide", "SELECT n * 2 AS m, w, c FROM wide JOIN u USING (a)"),
    ("once", "SELECT DISTINCT b, s FROM t"),
    ("totals", "SELECT sum(a) AS total, 1 AS one FROM t"),
    ("per_b", "SELECT b, sum(a) AS total, max(s) AS w FROM t GROUP BY ALL"),
    ("spread", "SELECT id, unnest(l) AS n, j FROM nested"),
    ("stacked", "SELECT a, b FROM t UNION ALL SELECT a, c FROM u"),
];

#[test]
fn only_unused_ctes_view_outputs_and_inner_stars_are_pruned() {
    let mut world = World::mirroring(TABLES, &VIEWS);
    for (name, statement) in VIEWS {
        world.database.execute(&format!("CREATE VIEW {name} AS {statement}")).unwrap();
    }
    for (text, reads) in [
        ("SELECT count(*) FROM t", ""),
        ("SELECT * EXCLUDE (s, d, x) FROM t", "t.a t.b"),
        ("SELECT * REPLACE (0 AS e) FROM v", "v.a v.c"),
        ("SELECT a FROM t WHERE b > 1 ORDER BY s, 1", "t.a t.b t.s"),
        ("SELECT b FROM t NATURAL JOIN u", "t.a t.b t.s u.a u.s"),
        ("SELECT count(v) FROM v", "v.a v.c v.e"),
        ("SELECT #2 FROM t", "t.b"),
        ("WITH p AS (SELECT s FROM t) SELECT a FROM u", "u.a"),
        ("WITH p AS (FROM t), q AS (SELECT b FROM p) SELECT a FROM p", "t.a"),
        ("SELECT a FROM (FROM (SELECT * FROM t))", "t.a"),
        ("SELECT a FROM (SELECT a, s FROM t)", "t.a t.s"),
        ("SELECT a FROM (SELECT COLUMNS('a|b') FROM t)", "t.a t.b"),
        ("SELECT 1 FROM t WHERE EXISTS (SELECT * FROM u WHERE c > b)", "t.b u.c"),
        ("SELECT a FROM (SELECT DISTINCT * FROM v)", "v.a v.c v.e"),
        ("SELECT a FROM (SELECT DISTINCT ON (c) * FROM v)", "v.a v.c"),
        ("SELECT a FROM (SELECT * FROM v GROUP BY ALL)", "v.a v.c v.e"),
        ("SELECT a FROM (FROM v ORDER BY ALL LIMIT 1)", "v.a v.c v.e"),
        ("SELECT a FROM (FROM v ORDER BY 3 LIMIT 1)", "v.a v.e"),
        ("SELECT c FROM (FROM u UNION ALL FROM v)", "u.c v.c"),
        ("SELECT c FROM (FROM u UNION ALL BY NAME FROM t)", "u.c"),
        ("SELECT c FROM (FROM u EXCEPT ALL FROM v)", "u.a u.c u.s v.a v.c v.e"),
        ("SELECT n FROM wide", "t.b t.x"),
        ("SELECT m FROM on_wide", "t.a t.b t.x u.a"),
        ("SELECT p.n, q.w FROM wide p, wide q", "t.b t.s t.x"),
        ("SELECT b FROM once", "t.b t.s"),
        ("SELECT one FROM totals", ""),
        ("SELECT count(*) FROM totals", ""),
        ("SELECT total FROM per_b", "t.a t.b"),
        ("SELECT id FROM spread", "nested.id nested.l"),
        ("SELECT b FROM stacked", "t.b u.c"),
        ("SELECT count(*) FROM stacked", ""),
    ] {
        assert_eq!(world.reads(text), reads, "{text}");
        assert_eq!(
            world.run(text).unwrap().sorted().rows,
            world.direct(text).unwrap().sorted().rows,
            "{text}"
        );
    }
}
