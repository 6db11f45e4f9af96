SELECT * EXCLUDE (a, s) FROM t
SELECT * EXCLUDE a FROM t
SELECT * EXCLUDE (A,) FROM t
SELECT * EXCLUDE (a) FROM t, v
SELECT * EXCLUDE (t.a) FROM t, v
SELECT * EXCLUDE (a) FROM t JOIN v USING (a)
SELECT * EXCLUDE (t.a) FROM t JOIN v USING (a)
SELECT * EXCLUDE (v.a) FROM t JOIN v USING (a)
SELECT * EXCLUDE (t.a) FROM t FULL JOIN v USING (a)
SELECT * EXCLUDE (t.a, v.a) FROM t FULL JOIN v USING (a)
SELECT t.* EXCLUDE (a), v.* EXCLUDE (v.c) FROM t, v
SELECT * EXCEPT (a) FROM t
SELECT * REPLACE (a + 1 AS a, upper(s) AS S) FROM t
SELECT * REPLACE a + 1 AS a FROM t
SELECT * REPLACE (0 AS a) FROM t, v
SELECT * REPLACE (0 AS a) FROM t JOIN v USING (a)
SELECT * REPLACE (-a AS a) FROM t ORDER BY a
SELECT * REPLACE (-a AS a) FROM t WHERE a > 2
SELECT * RENAME (a AS n, b AS m) FROM t
SELECT * RENAME a AS n FROM t ORDER BY n
SELECT * RENAME (a AS n) FROM t WHERE n > 2
SELECT * RENAME (a AS b, b AS a) FROM t ORDER BY a, b
SELECT * RENAME (t.a AS n) FROM t, v
SELECT * EXCLUDE (d) REPLACE (b * 2 AS b) RENAME (s AS w) FROM t
SELECT * LIKE 'q%' FROM sales
SELECT * NOT LIKE 'q%' FROM sales
SELECT * ILIKE 'Q_' FROM sales
SELECT * GLOB 'q*' FROM sales
SELECT * SIMILAR TO 'q[0-9]' FROM sales
SELECT sales.* LIKE 'q%' FROM sales
SELECT * EXCLUDE (q1) LIKE 'q%' FROM sales
SELECT * LIKE 'q%' AS "my_\0" FROM sales
SELECT *, * FROM v
SELECT st.* FROM nested
SELECT st.* EXCLUDE (p) FROM nested
SELECT p.* FROM (SELECT {k: a, w: s} AS p FROM t)
SELECT e.* FROM nested, unnest(ls) p(e)
SELECT e.* FROM (SELECT unnest(ls) AS e FROM nested)
SELECT best.* FROM (SELECT arg_max(v, a) AS best FROM v)
SELECT (SELECT count(*) FROM (SELECT v.*)) AS n FROM v
FROM t SELECT a WHERE b = 20
FROM t WHERE b = 20 ORDER BY a DESC LIMIT 1
FROM (FROM t) SELECT DISTINCT b, a + 1
FROM t SELECT b, sum(a) GROUP BY ALL

-- COLUMNS
SELECT COLUMNS(*) FROM t
SELECT COLUMNS('q[0-9]') FROM sales
SELECT COLUMNS('^q') + 1 FROM sales
SELECT max(COLUMNS(*)) FROM t
SELECT min(COLUMNS(* EXCLUDE (s))), count(COLUMNS('a|b')) FROM t
SELECT COLUMNS(* REPLACE (a + 1 AS a)) FROM t
SELECT COLUMNS(* RENAME (a AS n)) FROM t
SELECT COLUMNS(v.*) FROM t, v
SELECT COLUMNS('a') FROM t, v
SELECT COLUMNS('a') FROM t FULL JOIN v USING (a)
SELECT COLUMNS(['s', 'a']) FROM t
SELECT COLUMNS(lambda c: NOT regexp_matches(c, '\d')) FROM sales
SELECT COLUMNS(lambda c: c NOT IN ('q1', 'q2')) FROM sales
SELECT COLUMNS(lambda c: c <> 'kind' AND NOT starts_with(c, 'q')) FROM sales
SELECT COLUMNS(lambda c: contains(c, 'i')) FROM sales
SELECT COLUMNS('q(\d)') AS "quarter_\1" FROM sales
SELECT sum(COLUMNS('q\d')) AS 'sum_\0' FROM sales
SELECT COLUMNS('q\d') AS n FROM sales
SELECT COLUMNS('q\d') * COLUMNS('q\d') FROM sales
SELECT COLUMNS('q\d')::VARCHAR FROM sales
SELECT * FROM sales WHERE COLUMNS('q\d') > 2
SELECT * FROM sales WHERE COLUMNS(*) IS NOT NULL
SELECT * FROM sales WHERE COLUMNS('q\d') > 4 OR year = 2025
SELECT * FROM sales ORDER BY COLUMNS('q\d') DESC
SELECT * FROM sales ORDER BY *
SELECT DISTINCT ON (COLUMNS('region')) region, q1 FROM sales ORDER BY region, q1
SELECT region, sum(COLUMNS('q\d')) FROM sales GROUP BY ALL
SELECT coalesce(*COLUMNS('q\d')) AS n FROM sales
SELECT greatest(0, UNPACK(COLUMNS(['q1', 'q2']))) AS n FROM sales
SELECT [*COLUMNS('q\d')] AS n FROM sales
SELECT 3 IN (*COLUMNS('q\d')) AS n FROM sales
SELECT struct_pack(*COLUMNS('q\d')) AS n FROM sales
SELECT concat_ws(',', *COLUMNS(*)) AS n FROM sales
SELECT list_value(UNPACK(COLUMNS('q\d') + 1)) AS n FROM sales
SELECT q1 FROM (SELECT max(COLUMNS(*)) FROM sales)

-- EXCEPT after a star
FROM v SELECT * EXCEPT SELECT * FROM v WHERE a = 1
FROM v SELECT * EXCEPT ALL FROM v WHERE a = 1
FROM v SELECT * EXCEPT (FROM v WHERE a = 1)
