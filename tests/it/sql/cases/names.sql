-- Aliases against columns
SELECT a AS b FROM t WHERE b = 20
SELECT a + 1 AS n FROM t WHERE n > 3
SELECT a + 1 AS n, n * 2 AS m, m + n AS k FROM t
SELECT a + 1 AS a, a * 2 AS m FROM t
SELECT -a AS a FROM t ORDER BY a
SELECT -a AS a FROM t ORDER BY (a)
SELECT -a AS a FROM t ORDER BY a + 0
SELECT -a AS a FROM t ORDER BY t.a
SELECT -a AS n FROM t ORDER BY n + 0
SELECT a AS b, b AS a FROM t ORDER BY a, b
SELECT a AS n, -a AS n FROM t ORDER BY n
SELECT a AS n, -a AS n FROM t WHERE n < 0
SELECT a, -a AS a FROM t ORDER BY a
SELECT -a AS a, a FROM t ORDER BY a
SELECT *, -a AS a FROM t ORDER BY a
SELECT a, a FROM t ORDER BY a
SELECT t.a FROM t JOIN u ON t.a = u.a ORDER BY a
SELECT b // 20 AS b, count(*) FROM t GROUP BY b
SELECT b // 20 AS n, count(*) FROM t GROUP BY n
SELECT b // 20 AS n, n + 1 AS m, count(*) FROM t GROUP BY n
SELECT b // 20 AS n, count(*) FROM t GROUP BY n HAVING n > 0
SELECT b // 20 AS b, count(*) FROM t GROUP BY 1 HAVING b > 0
SELECT b // 20 AS b, count(*) FROM t GROUP BY b HAVING b > 10
SELECT b, sum(a) AS a FROM t GROUP BY b HAVING a > 4
SELECT b, sum(a) AS a FROM t GROUP BY b HAVING sum(a) > 4
SELECT b, sum(a) AS a FROM t GROUP BY b ORDER BY a, b
SELECT b, sum(a) AS a FROM t GROUP BY b ORDER BY sum(a), b
SELECT b, sum(a) AS total, total * 2 AS twice, rank() OVER (ORDER BY total) AS r FROM t GROUP BY b
SELECT b, sum(a) AS total, total / sum(total) OVER () AS share FROM t GROUP BY b
SELECT a > 1 AND b > 10 AS n, n AND count(*) > 1 AS m FROM t GROUP BY n HAVING n AND count(*) > 0
SELECT a + 1 AS n, sum(n) AS total FROM t GROUP BY n
SELECT a, row_number() OVER (ORDER BY a DESC) AS b FROM t QUALIFY b = 20
SELECT a, row_number() OVER (ORDER BY a DESC) AS n FROM t QUALIFY n = 1
SELECT a + 1 AS n, (SELECT n * 2) AS m FROM t
SELECT a + 1 AS n FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.a = n)
SELECT (SELECT max(c) FROM u WHERE u.a = t.a) AS n FROM t WHERE n > 7
SELECT (SELECT max(c) FROM u WHERE u.a = t.a) AS n, count(*) FROM t GROUP BY n
SELECT b, sum(a) AS n FROM t GROUP BY b HAVING n > (SELECT min(a) FROM u)
SELECT count(*) AS t FROM t HAVING t > 1
SELECT a AS t FROM t WHERE t.a > 2 ORDER BY t
SELECT a + 1 AS t, t AS whole FROM t
SELECT n: a + 1, m: n * 2, "two words": b FROM t
SELECT DISTINCT n: b FROM t
SELECT a n, b "m", s AS 'text' FROM t
SELECT random() < 2 AS n FROM t ORDER BY n
SELECT s AS w FROM t ORDER BY w COLLATE nocase, a
SELECT s FROM t ORDER BY 1 COLLATE nocase

-- Inner names hide outer ones
SELECT (SELECT max(a) FROM u) AS m FROM t
SELECT (SELECT max(t.c) FROM u AS t) AS m FROM t
SELECT (SELECT max(t.c + t.b) FROM u AS t) AS m FROM t
SELECT (SELECT b FROM u LIMIT 1) AS m FROM t
SELECT (SELECT 1 AS b FROM v WHERE b = 1 LIMIT 1) AS m FROM t
SELECT (SELECT max(b) FROM (SELECT c AS b FROM u)) AS m FROM t
SELECT (SELECT v FROM v ORDER BY a LIMIT 1) AS m FROM (SELECT 1 AS v)
SELECT (SELECT sum(t.a + c) FROM u) AS m FROM t
WITH t AS (SELECT 9 AS a) SELECT * FROM t
WITH t AS (SELECT a + 1 AS a FROM t) SELECT * FROM t
WITH p AS (SELECT 1 AS n) SELECT * FROM (WITH p AS (SELECT n + 1 AS n FROM p) SELECT * FROM p), p
SELECT st.p, nested.st.q, deep.i.y FROM nested
SELECT st.p FROM nested, (SELECT 9 AS p) AS st
SELECT st.q FROM nested, (SELECT 9 AS p) AS st

-- Spelling
SELECT A, "B", T.S, "T"."D" FROM T
SELECT * FROM "Odd Table"
SELECT "mixed case", "select", "a""b", größe, c0, _t0, name, "a.b" FROM "Odd Table"
SELECT o.select, o."a.b" FROM "odd table" o
SELECT sum("Mixed Case"), sum("select"), sum("a""b"), sum(größe), max(name), max(NAME) FROM "Odd Table"
SELECT a AS "a""""b", b AS "it's", s AS "c0", d AS "_t0", x AS "--" FROM t
SELECT c0 AS c1, _t0 AS c0 FROM "Odd Table" AS _t0 ORDER BY c0
SELECT c0 + 1 AS n FROM "Odd Table" ORDER BY -c0
SELECT 1 AS from, 2 AS select, 3 AS order, 4 AS table, 5 AS end, 6 AS not, 7 AS materialized
SELECT 1 AS date, 2 AS time, 3 AS value, 4 AS key, 5 AS count, 6 AS user, 7 AS rank, 8 AS index, 9 AS interval
SELECT date, time, value, key, count, user, rank, index, text, type, year, month, first, last, range, rows, position, filter, format FROM (VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19)) p(date, time, value, key, count, user, rank, index, text, type, year, month, first, last, range, rows, position, filter, format)
SELECT a name, b value, s type, d source, x total FROM t data
SELECT top, sample, start, minus, view, sort, global FROM (SELECT 1 top, 2 AS sample, 3 AS start, 4 minus, 5 AS view, 6 sort, 7 AS global)
SELECT a AS update, b AS delete, s AS set FROM t WHERE (update > 1 OR set = 'ant')
SELECT interval, interval - 1 AS n FROM (SELECT 2 AS interval)
SELECT exclude, replace, rename FROM (SELECT 1 AS exclude, 2 AS replace, 3 AS rename)
SELECT 1 AS a$b, 2 AS 数量, 数量 + 1 AS é
SELECT a, b, FROM t
SELECT /* one /* two */ */ a FROM t -- three
select A from T where B = 20;

-- The engine's names for columns
SELECT count(*), count(), count(a), count(DISTINCT a), SUM(A), max(t.a), min("a") FROM t
SELECT count(1), count(t.*) FROM t
SELECT coalesce(a, b), ifnull(a, b), nullif(a, b), greatest(a, b), upper(s), year(d) FROM t
SELECT trim(s), substring(s, a), left(s, a), position(s IN s), if(a, a, b) FROM t
SELECT (a), ((t.b)) FROM t
SELECT st.p, (st).q, deep.i.y, st['p'] FROM nested
SELECT current_date, today() = current_date AS same
SELECT "sum(a)", "count_star()" FROM (SELECT sum(a), count(*) FROM t)

-- Positions and whole rows
SELECT #1, #3 FROM t
SELECT #2 + #7 AS n FROM t, u WHERE #1 = #6
SELECT #6 FROM t JOIN u USING (a)
SELECT b, a FROM t ORDER BY #2
SELECT t FROM t
SELECT p, p.a, (p).b, p['s'] FROM t AS p
SELECT to_json(t), row_to_json(t) FROM t
SELECT list(v ORDER BY a) AS all_rows FROM v
SELECT v, v IS NULL AS missing FROM t LEFT JOIN v USING (a)
SELECT count(v), count(DISTINCT v) FROM t LEFT JOIN v USING (a)
SELECT p FROM (SELECT 1 AS n) p
SELECT unnest(v) FROM v

-- Backticks, and an alias named as one
SELECT `Mixed Case`, o.`a"b`, `select` AS `x``y` FROM `Odd Table` AS `o`
SELECT b AS a, alias.a + 1 AS n FROM t WHERE alias.a > 10
SELECT 1 AS p, alias.p AS n FROM (SELECT {p: 5} AS alias)
