FROM t JOIN u ON t.a = u.a
SELECT * FROM t LEFT JOIN u ON t.a = u.a AND u.c > 7
SELECT * FROM t RIGHT OUTER JOIN u ON t.a = u.a
SELECT * FROM t FULL JOIN u ON t.a = u.a
SELECT * FROM t CROSS JOIN v
SELECT * FROM t, u, v WHERE t.a = u.a AND u.c = v.c
SELECT * FROM t JOIN u USING (a)
SELECT * FROM t LEFT JOIN u USING (s, a)
SELECT * FROM t RIGHT JOIN u USING (a)
SELECT * FROM t FULL JOIN u USING (a)
SELECT a, t.a, u.a FROM t FULL JOIN u USING (a)
SELECT A FROM t FULL JOIN u USING (a)
SELECT t.*, u.* FROM t FULL JOIN u USING (a)
SELECT t.*, u.* FROM t RIGHT JOIN u USING (a)
SELECT * FROM t FULL JOIN u USING (a) FULL JOIN v USING (a)
SELECT * FROM t FULL JOIN u USING (a) JOIN v USING (a)
SELECT * FROM t FULL JOIN u USING (a) LEFT JOIN v USING (a)
SELECT * FROM t FULL JOIN u USING (a) RIGHT JOIN v USING (a)
SELECT * FROM t JOIN u USING (a) FULL JOIN v USING (a)
SELECT * FROM t RIGHT JOIN u USING (a) LEFT JOIN v USING (a)
SELECT * FROM t LEFT JOIN (u FULL JOIN v USING (a)) USING (a)
SELECT a, count(*) FROM t FULL JOIN u USING (a) GROUP BY a
SELECT a FROM t JOIN u USING (a) JOIN v ON u.c = v.c
SELECT * FROM t JOIN u USING (a) JOIN v ON u.c = v.c JOIN t AS p USING (a)
SELECT * FROM t NATURAL JOIN u
SELECT * FROM t NATURAL LEFT JOIN u NATURAL FULL JOIN v
SELECT * FROM t SEMI JOIN u ON t.a = u.a
SELECT * FROM t ANTI JOIN u USING (a)
SELECT * FROM t NATURAL SEMI JOIN u
SELECT a, s FROM t SEMI JOIN u USING (a) JOIN v USING (a)
SELECT * FROM t POSITIONAL JOIN v
SELECT * FROM t AS l POSITIONAL JOIN v AS r POSITIONAL JOIN u
SELECT * FROM t JOIN (u JOIN v ON u.c = v.c) ON t.a = u.a
SELECT * FROM t LEFT JOIN u JOIN v ON u.c = v.c ON t.a = u.a
SELECT * FROM t POSITIONAL JOIN u JOIN v ON u.c = v.c
SELECT * FROM t NATURAL JOIN u JOIN v ON u.c = v.c
SELECT * FROM (t JOIN u USING (a)) AS j
SELECT j.b, j.c FROM (t JOIN v ON t.a = v.a) j
SELECT * FROM t, u RIGHT JOIN v ON u.c = v.c
SELECT * FROM t CROSS JOIN u RIGHT JOIN v ON u.c = v.c
SELECT * FROM t, u JOIN v USING (a)
SELECT * FROM t AS p JOIN t AS q ON p.a < q.a
SELECT * FROM t AS p(i, j) JOIN u AS q(i) USING (i)
SELECT * FROM t JOIN u ON TRUE
SELECT * FROM t JOIN u ON t.a IS NOT DISTINCT FROM u.a
SELECT * FROM t JOIN u ON t.a BETWEEN u.a AND u.c WHERE b > 10
SELECT * FROM t JOIN u ON t.a = u.a AND c IN (SELECT c FROM v)
SELECT * FROM p: t JOIN q: u ON p.a = q.a
SELECT * FROM p: (SELECT a FROM t), q: v
SELECT * FROM ((SELECT a FROM t)) AS p
SELECT * FROM ((SELECT a FROM t) p JOIN v USING (a))
SELECT * FROM (SELECT a FROM t), (SELECT e FROM v)
SELECT * FROM (SELECT a, a, A FROM t)
SELECT a_1 FROM (SELECT * FROM t JOIN u ON t.a = u.a)
SELECT * FROM (SELECT 1::BIGINT AS a) p JOIN t USING (a)
SELECT * FROM t JOIN (SELECT 1.0 AS A) p USING (a)

-- Lateral
SELECT * FROM t, LATERAL (SELECT a + 1 AS n)
SELECT * FROM t, (SELECT t.a + 1 AS n) AS p, (SELECT p.n * 2 AS m)
SELECT * FROM t LEFT JOIN LATERAL (SELECT c FROM u WHERE u.a = t.a ORDER BY c DESC LIMIT 1) p ON TRUE
SELECT * FROM t CROSS JOIN LATERAL (SELECT count(*) AS n FROM u WHERE u.a = t.a) p
SELECT * FROM t JOIN LATERAL (SELECT b AS z FROM u) p ON z > 10
SELECT * FROM t, LATERAL (VALUES (a), (b)) AS p(n)
SELECT * FROM t, range(t.a) AS r(i)
SELECT * FROM t, LATERAL generate_series(1, a) AS g
SELECT (SELECT max(n) FROM (SELECT t.a + c AS n FROM u)) AS m FROM t
SELECT * FROM t, u JOIN LATERAL (SELECT t.b + u.c AS n) p ON TRUE

-- ASOF
SELECT * FROM trades ASOF JOIN quotes USING (symbol, ts)
SELECT * FROM trades t ASOF LEFT JOIN quotes q ON t.symbol = q.symbol AND t.ts >= q.ts
SELECT * FROM trades t ASOF JOIN quotes q ON t.symbol = q.symbol AND t.ts < q.ts
SELECT * FROM trades ASOF RIGHT JOIN quotes USING (symbol, ts)
SELECT * FROM trades ASOF FULL OUTER JOIN quotes USING (symbol, ts)
SELECT * FROM trades ASOF ANTI JOIN quotes USING (symbol, ts)
SELECT size, quotes.ts FROM trades ASOF INNER JOIN quotes USING (symbol, ts)

-- Table functions
SELECT * FROM range(3)
SELECT range FROM range(1, 10, 4)
SELECT * FROM range(3) r
SELECT r, range, r.range FROM range(3) r
SELECT r.r FROM range(3) r
SELECT i FROM generate_series(1, 3) AS g(i)
SELECT g FROM generate_series(DATE '2024-01-01', DATE '2024-03-01', INTERVAL 1 MONTH) AS g
SELECT * FROM generate_series(1, 3) AS g
SELECT * FROM range(2) WITH ORDINALITY
SELECT * FROM unnest([4, 5]) WITH ORDINALITY AS p(n, i)
SELECT * FROM unnest([4, 5])
SELECT * FROM unnest([4, 5]) AS p
SELECT p FROM unnest([4, 5]) AS p
SELECT id, n FROM nested, unnest(l) AS p(n)
SELECT id, p.unnest FROM nested, unnest(l) AS p
SELECT id, p FROM nested CROSS JOIN UNNEST(l) AS p
SELECT id, n FROM nested LEFT JOIN LATERAL unnest(l) AS p(n) ON TRUE
SELECT id, e.k FROM nested, unnest(ls) AS p(e)
SELECT * FROM nested, unnest(ls)
SELECT * FROM unnest([{k: 1, w: 2}])
SELECT nested.id, key, value FROM nested, json_each(j)
SELECT e.key FROM nested, json_each(j, '$.k') AS e
SELECT * FROM json_tree('{"a": [1]}')
SELECT * FROM range((SELECT max(a) FROM t))
SELECT * FROM (VALUES (1, 'a'), (2, NULL)) AS p(n, w)
SELECT * FROM (VALUES (1, 'a'), (2.5, 'b'))
SELECT * FROM (VALUES (1, 2)) p(n)
SELECT * FROM VALUES (1), (2) AS p(n)
VALUES (1, 2), (3, 4)
VALUES (3), (1) ORDER BY 1 LIMIT 1
TABLE v

SELECT * FROM t, v, WHERE t.a = v.a
SELECT count(*) FROM (FROM t, v,)
SELECT a FROM t SEMI JOIN u USING (a) JOIN v ON t.a < v.a
