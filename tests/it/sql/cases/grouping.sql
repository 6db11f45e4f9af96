SELECT count(*), sum(a), avg(x), min(s) FROM t
SELECT count(*) FROM t WHERE FALSE
SELECT 1 AS n FROM t HAVING count(*) > 1
SELECT 1 AS n FROM t HAVING TRUE
SELECT 1 AS n FROM t ORDER BY count(*)
SELECT 1 AS n FROM t GROUP BY ()
SELECT count(*) FROM t WHERE FALSE GROUP BY ()
SELECT count(*)
SELECT count(*) FROM (SELECT * FROM (SELECT sum(a) FROM t WHERE FALSE))
SELECT EXISTS (SELECT count(*) FROM t WHERE FALSE) AS n
SELECT (SELECT count(*) FROM u WHERE u.a = t.a) AS n FROM t
SELECT (SELECT count(*) FROM u WHERE u.a = t.a GROUP BY ()) AS n FROM t
SELECT (SELECT count(*) + 1 FROM u WHERE u.a = t.a HAVING count(*) < 2) AS n FROM t
SELECT a FROM t WHERE EXISTS (SELECT max(c) FROM u WHERE u.a = t.a)
SELECT b, count(*) FROM t GROUP BY b
SELECT count(*) FROM t GROUP BY b, s
SELECT b, s, count(*) FROM t GROUP BY 2, 1
SELECT b, s, count(*) FROM t GROUP BY (b, s)
SELECT b, count(*) FROM t GROUP BY b, b, 1, t.b,
SELECT b + 1 AS n, (b + 1) * 2 AS m FROM t GROUP BY b + 1
SELECT 'k' AS k, 7 AS n, count(*) FROM t GROUP BY k, n
SELECT 'k' AS k, count(*) FROM t WHERE FALSE GROUP BY 1
SELECT count(*) FROM t GROUP BY 'k'
SELECT count(*) FROM t GROUP BY NULL
SELECT count(*) FROM t GROUP BY 1 + 1
SELECT CASE b WHEN 10 THEN 'low' ELSE 'high' END AS n, count(*) FROM t GROUP BY CASE b WHEN 10 THEN 'low' ELSE 'high' END
SELECT list_transform(l, lambda n: n + 1) AS p FROM nested GROUP BY list_transform(l, lambda n: n + 1)
SELECT (SELECT max(c) FROM u WHERE u.a = t.a) AS p, count(*) FROM t GROUP BY (SELECT max(c) FROM u WHERE u.a = t.a)
SELECT a IN (SELECT a FROM u) AS p, count(*) FROM t GROUP BY a IN (SELECT a FROM u) ORDER BY a IN (SELECT a FROM u)
SELECT CASE WHEN a IN (SELECT a FROM u) THEN 'in' ELSE 'out' END || '!' AS p, count(*) FROM t GROUP BY CASE WHEN a IN (SELECT a FROM u) THEN 'in' ELSE 'out' END
SELECT st.p, count(*) FROM nested GROUP BY st.p
SELECT st.p, count(*) FROM nested GROUP BY st
SELECT date_trunc('year', d) AS y, count(*) FROM t GROUP BY date_trunc('year', d) ORDER BY date_trunc('year', d)
SELECT extract(year FROM d) AS y, count(*) FROM t GROUP BY extract(YEAR FROM d)
SELECT a::INT AS y, count(*) FROM t GROUP BY CAST(a AS INTEGER)
SELECT b, (SELECT count(*) FROM u WHERE c < b) AS n FROM t GROUP BY b

-- GROUP BY ALL
SELECT b, s, count(*) FROM t GROUP BY ALL
SELECT b FROM t GROUP BY ALL
SELECT * FROM u GROUP BY ALL
SELECT count(*) FROM t WHERE FALSE GROUP BY ALL
SELECT 1 AS n, count(*) FROM t WHERE FALSE GROUP BY ALL
SELECT 1 AS n FROM t GROUP BY ALL
SELECT 'k' AS n, b, count(*) FROM t GROUP BY ALL
SELECT b, sum(a) AS total, total + 1 AS n FROM t GROUP BY ALL
SELECT b + 1 AS n, n + 1 AS m, count(*) FROM t GROUP BY ALL
SELECT b, sum(a), rank() OVER (ORDER BY sum(a)) AS r FROM t GROUP BY ALL
SELECT (SELECT max(c) FROM u) AS n, count(*) FROM t WHERE FALSE GROUP BY ALL
SELECT (SELECT max(c) FROM u) AS n FROM t GROUP BY ALL
SELECT (SELECT max(c) FROM u WHERE u.a = t.a) AS n, count(*) FROM t GROUP BY ALL
SELECT a IN (SELECT a FROM u) AS n, count(*) FROM t GROUP BY ALL
SELECT b, count(*) / (SELECT count(*) FROM t) AS share FROM t GROUP BY ALL
SELECT random() < 2 AS n, count(*) FROM t WHERE FALSE GROUP BY ALL
SELECT (SELECT t.a + count(*) FROM u WHERE FALSE GROUP BY ALL) AS n FROM t
SELECT * FROM t, LATERAL (SELECT t.a AS k, count(*) FROM u WHERE u.a = t.a GROUP BY ALL)
SELECT b, count(*) FROM t GROUP BY ALL HAVING b > 10 ORDER BY ALL
SELECT b, sum(a) AS a FROM t GROUP BY ALL HAVING a > 4
SELECT b, count(*) FROM t GROUP BY *
SELECT count(*) FROM (SELECT * FROM t GROUP BY ALL)

-- Grouping sets
SELECT region, year, sum(q1) FROM sales GROUP BY ROLLUP (region, year)
SELECT region, year, sum(q1) FROM sales GROUP BY CUBE (region, year)
SELECT region, year, kind, sum(q1) FROM sales GROUP BY CUBE (region, year, kind)
SELECT region, year, kind, sum(q1) FROM sales GROUP BY kind, ROLLUP ((region, year))
SELECT region, year, kind, sum(q1) FROM sales GROUP BY ROLLUP (region), CUBE (year, kind)
SELECT region, year, sum(q1) FROM sales GROUP BY GROUPING SETS ((region, year), (region), year, ())
SELECT region, sum(q1) FROM sales GROUP BY GROUPING SETS ((region), (region))
SELECT count(*) FROM sales GROUP BY GROUPING SETS ((), ())
SELECT region, year, sum(q1) FROM sales GROUP BY GROUPING SETS (ROLLUP (region, year), CUBE (year))
SELECT region, year, sum(q1) FROM sales GROUP BY GROUPING SETS (region, GROUPING SETS (year, ()))
SELECT region, year, grouping(region), grouping_id(region, year), count(*) FROM sales GROUP BY ROLLUP (1, 2)
SELECT upper(region) AS r, grouping(r) AS g, count(*) FROM sales GROUP BY ROLLUP (r)
SELECT coalesce(region, 'all') AS region, count(*) FROM sales GROUP BY ROLLUP (region) ORDER BY grouping(region), region, 2
SELECT region, region AS again, count(*) FROM sales GROUP BY ROLLUP (region)
SELECT region, region AS again, count(*) FROM sales GROUP BY ROLLUP (1, 2)
SELECT 'k' AS k, k AS again, 'k' AS same, count(*) FROM sales GROUP BY ROLLUP (k)
SELECT region, count(*) FROM sales GROUP BY ROLLUP (region) HAVING grouping(region) = 1
SELECT year + 1 AS n, count(*) FROM sales GROUP BY ROLLUP (year), year + 1

-- Forms of aggregate
SELECT sum(a) FILTER (WHERE b > 10) AS n, count(*) FILTER (b = 10) AS m FROM t
SELECT string_agg(s, '|' ORDER BY a DESC NULLS FIRST) AS n, list(DISTINCT b ORDER BY b) AS m FROM t
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY a) AS n, percentile_disc([0.25, 0.5]) WITHIN GROUP (ORDER BY a DESC) AS m FROM t
SELECT mode() WITHIN GROUP (ORDER BY s) AS n, quantile_cont(a, 0.5) AS m, median(x) FROM t
SELECT first(s ORDER BY a DESC) AS n, arg_max(s, a), max(a, 2) AS m, count(ALL a) AS k FROM t
SELECT count(DISTINCT (a, c)) AS n, count_if(a > 1) AS m, wavg(a, c) FROM u
SELECT a.sum() AS n, t.b.max() AS m FROM t
SELECT list(a ORDER BY 1) AS n FROM v

-- Windows
SELECT a, row_number() OVER (PARTITION BY b ORDER BY a DESC NULLS LAST) AS n FROM t
SELECT a, sum(a) OVER () AS n, count(*) OVER (PARTITION BY b, s) AS m FROM t
SELECT a, sum(a) OVER (ORDER BY a ROWS 1 PRECEDING) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY a ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY a ROWS BETWEEN 1 + 1 PRECEDING AND coalesce(a, 0) FOLLOWING) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY b RANGE BETWEEN 10 PRECEDING AND CURRENT ROW) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY d RANGE BETWEEN INTERVAL 30 DAYS PRECEDING AND INTERVAL '1 month' FOLLOWING) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY d RANGE BETWEEN INTERVAL '30' DAY PRECEDING AND CURRENT ROW) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY d RANGE '30 days'::INTERVAL PRECEDING) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY b GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY b RANGE UNBOUNDED PRECEDING EXCLUDE TIES) AS n FROM t
SELECT a, sum(a) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW) AS n FROM t
SELECT a, sum(a) OVER (ORDER BY a ROWS 1 PRECEDING EXCLUDE NO OTHERS) AS n FROM t
SELECT a, sum(a) OVER w AS n, rank() OVER w AS m FROM t WINDOW w AS (ORDER BY b)
SELECT a, sum(a) OVER w AS n FROM t WINDOW w AS (ORDER BY a ROWS 2 PRECEDING EXCLUDE CURRENT ROW)
SELECT a, sum(a) OVER (w ORDER BY a) AS n, sum(a) OVER (W) AS m FROM t WINDOW w AS (PARTITION BY b)
SELECT a, sum(a) OVER (w ROWS 1 PRECEDING EXCLUDE CURRENT ROW) AS n FROM t WINDOW w AS (ORDER BY a)
SELECT a, sum(a) OVER z AS n FROM t WINDOW w AS (PARTITION BY b), z AS (w ORDER BY a)
SELECT a, lag(b, 1, 0) OVER (ORDER BY a) AS n, lead(b IGNORE NULLS) OVER (ORDER BY a) AS m FROM t
SELECT a, last_value(b IGNORE NULLS) OVER (ORDER BY a) AS n, nth_value(b, 2 RESPECT NULLS) OVER (ORDER BY a) AS m FROM t
SELECT a, first_value(b ORDER BY a DESC IGNORE NULLS) OVER () AS n, row_number(ORDER BY a DESC) OVER () AS m FROM t
SELECT a, first(b IGNORE NULLS) OVER (ORDER BY a) AS n, last(b) OVER (ORDER BY a) AS m FROM t
SELECT a, count(DISTINCT b) OVER () AS n, sum(a) FILTER (b > 10) OVER (ORDER BY a) AS m FROM t
SELECT a, list(a ORDER BY a DESC) OVER (PARTITION BY b) AS n, ntile(2) OVER (ORDER BY a) AS m FROM t
SELECT b, sum(sum(a)) OVER (ORDER BY b) AS n FROM t GROUP BY b
SELECT sum(count(*)) OVER () AS n FROM t
SELECT rank() OVER (ORDER BY count(*)) AS n FROM t
SELECT a, sum(a) OVER (PARTITION BY 1 ORDER BY 1) AS n FROM t
SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY b ORDER BY a) = 1
SELECT b, count(*) FROM t GROUP BY b HAVING b > 0 QUALIFY rank() OVER (ORDER BY count(*) DESC) = 1
SELECT count(*) FROM (SELECT * FROM (SELECT a, rank() OVER (ORDER BY b) AS r FROM t QUALIFY r = 1))

-- Aggregates that belong to an outer block
SELECT (SELECT sum(t.a)) AS n FROM t
SELECT (SELECT sum(t.a)) AS n FROM t WHERE FALSE
SELECT (VALUES (sum(t.a))) AS n, count(*) FROM t
SELECT (SELECT count(*) FROM range(max(t.a))) AS n FROM t
SELECT b, (SELECT s FROM t i WHERE i.b = o.b AND i.a = max(o.a)) AS n FROM t o GROUP BY b
SELECT b, (SELECT count(*) FROM u WHERE c > sum(t.a)) AS n, min(s) FROM t WHERE a > 1 GROUP BY 1 ORDER BY n, 1 LIMIT 2
SELECT b, (SELECT count(*) FROM u WHERE c > sum(t.a)) AS n FROM t GROUP BY ROLLUP (b) ORDER BY grouping(b), b
SELECT b // 20 AS k FROM t GROUP BY k HAVING EXISTS (FROM u WHERE c < sum(t.a)) AND count(*) > 1
SELECT b FROM t GROUP BY b HAVING b / 10 IN (SELECT a FROM u WHERE a <= max(t.a))
SELECT b FROM t GROUP BY b ORDER BY (SELECT count(*) FROM u WHERE c > sum(t.a)), b
SELECT b, sum(a) AS total, (SELECT count(*) FROM u WHERE c > total) AS n FROM t GROUP BY b
SELECT b, count(*) AS total, (SELECT count(*) FROM u WHERE a > total) AS n FROM t GROUP BY b
SELECT b, (SELECT max(t.a) + count(*) FROM u) AS n, rank() OVER (ORDER BY sum(a), b) AS r FROM t GROUP BY b QUALIFY r < 4
SELECT b, (SELECT max(c) FROM (SELECT c FROM u JOIN v USING (c) WHERE c > min(t.a) + t.b // 5 UNION SELECT t.b // 10)) AS n FROM t GROUP BY b
SELECT b, (SELECT (SELECT max(u.c) + max(t.a)) FROM u) AS n FROM t GROUP BY b
SELECT (SELECT (SELECT max(u.c + t.a)) FROM u) AS n FROM t
SELECT DISTINCT (SELECT count(t.a)) AS n, 'k' AS k FROM t GROUP BY b, k
SELECT (SELECT sum((SELECT t.a)) FROM u) AS n FROM t
SELECT a AS k, sum(b) AS a FROM t GROUP BY ALL HAVING a = 20

-- Counting the rows of one table
SELECT t.a, count(u.*) AS n FROM t LEFT JOIN u USING (a) GROUP BY t.a
SELECT count(t.*) AS n, count(v.*) AS m, count(v.*) FILTER (b > 10) AS k FROM t FULL JOIN v USING (a)
SELECT count(p.*) OVER () AS n FROM u AS p(i) RIGHT JOIN t ON i = a
SELECT count(p.*) AS n FROM t LEFT JOIN (SELECT a, c FROM u) p USING (a)
SELECT count(p.*) AS n FROM (SELECT a, c FROM u) p LEFT JOIN t USING (a)
