SELECT * FROM sales PIVOT (sum(q1) FOR year IN (2023, 2024))
SELECT * FROM sales PIVOT (sum(q1) FOR year IN (2023 AS old, 2024 AS new) GROUP BY region)
SELECT * FROM sales PIVOT (sum(q1) AS total FOR year IN (2023, 2024) GROUP BY region)
SELECT * FROM sales PIVOT (sum(q1), count(*) FOR year IN (2023, 2024) GROUP BY region)
SELECT * FROM sales PIVOT (sum(q1) total, max(q2 + 1) FOR kind IN ('web', shop, NULL) GROUP BY region, year)
SELECT * FROM sales PIVOT (sum(q1) FOR (year, kind) IN ((2023, 'web'), (2024, 'shop')) GROUP BY region)
SELECT * FROM sales PIVOT (sum(q1) FOR year IN (2023, 2024) kind IN ('web', 'shop') GROUP BY region)
SELECT p.region, p."2024" FROM (SELECT region, year, q1 FROM sales) PIVOT (sum(q1) FOR year IN (2023, 2024)) AS p
SELECT * FROM (SELECT region, year, q1 FROM sales) s PIVOT (sum(q1) FOR year IN ('2023', '2024')) AS p(r, one, two)
SELECT * FROM (SELECT year, q1 FROM sales) PIVOT (count(q1) FOR year IN (2023, 1999))
SELECT * FROM (SELECT price, q1 FROM sales) PIVOT (sum(q1) FOR price IN (1.5, 2, 1.50))
SELECT * FROM (SELECT d, a FROM t) PIVOT (sum(a) FOR d IN ('2024-01-31', DATE '2024-02-29', '2024-3-15'))
SELECT * FROM (SELECT a > 2 AS big, b FROM t) PIVOT (sum(b) FOR big IN (TRUE, FALSE))
SELECT * FROM (SELECT -a AS n, b FROM t) PIVOT (sum(b) FOR n IN (-1, -2))
SELECT * FROM sales PIVOT (sum(q1) FOR year IN (2023) GROUP BY region) p JOIN sales USING (region)
PIVOT sales ON year IN (2023, 2024) USING sum(q1)
PIVOT sales ON year IN (2023, 2024) USING sum(q1) GROUP BY region ORDER BY region LIMIT 2
PIVOT sales ON year IN (2023, 2024) GROUP BY region
PIVOT sales ON year IN (2023, 2024)
PIVOT sales ON year IN (2023, 2024) USING sum(q1) AS total, avg(q2) AS mean GROUP BY region
PIVOT sales ON year IN (2023, 2024), kind IN ('web', 'shop') USING sum(q1) GROUP BY region
PIVOT sales ON year IN (2023, 2024) USING round(sum(q1) / 2, 1) GROUP BY region
PIVOT sales ON year IN (2023, 1999) USING coalesce(sum(q1), 0) GROUP BY region
PIVOT sales ON year IN (2023, 2024) USING list(q1 ORDER BY q1) GROUP BY region
PIVOT sales ON year IN (2023, 2024) USING first(kind ORDER BY kind) GROUP BY region
PIVOT sales ON upper(kind) IN ('WEB') USING sum(q1) GROUP BY region
PIVOT sales ON (region || kind) IN ('northweb') USING sum(q1)
PIVOT (SELECT region, kind, q1 FROM sales) ON kind IN ('web' AS w, 'shop' AS s) USING sum(q1)
PIVOT_WIDER sales ON year IN (2023) USING sum(q1) GROUP BY region
WITH p AS (PIVOT sales ON year IN (2023, 2024) USING sum(q1) GROUP BY region) SELECT "2023" FROM p
WITH p AS (FROM sales) PIVOT p ON year IN (2023, 2024) USING sum(q1) GROUP BY region
SELECT count(*) FROM (PIVOT sales ON year IN (2023, 2024) USING sum(q1))
SELECT * FROM sales UNPIVOT (amount FOR quarter IN (q1, q2))
SELECT * FROM sales UNPIVOT INCLUDE NULLS (amount FOR quarter IN (q1 AS first, Q2 AS 'second'))
SELECT * FROM sales UNPIVOT EXCLUDE NULLS (amount FOR quarter IN (Q1, price)) AS p
SELECT * FROM sales UNPIVOT ((one, two) FOR pair IN ((q1, q2), (q2, year) AS other))
SELECT * FROM sales UNPIVOT (amount FOR quarter IN (COLUMNS('q\d')))
SELECT * FROM sales UNPIVOT (amount FOR quarter IN ('q1', 'q2'))
SELECT quarter, sum(amount) FROM sales UNPIVOT (amount FOR quarter IN (q1, q2)) GROUP BY ALL
SELECT * FROM sales UNPIVOT (amount FOR quarter IN (q1, q2)) PIVOT (sum(amount) FOR year IN (2023, 2024) GROUP BY quarter)
UNPIVOT sales ON q1, q2
UNPIVOT sales ON q1, q2 INTO NAME quarter VALUE amount ORDER BY amount
UNPIVOT sales ON COLUMNS(* EXCLUDE (region, kind)) INTO NAME k VALUE n
UNPIVOT (SELECT q1, q2 FROM sales) ON *
UNPIVOT (SELECT region, q1, q2 FROM sales) ON * EXCLUDE (region)
UNPIVOT sales ON (q1, q2) AS pair INTO NAME k VALUES one, two
UNPIVOT sales ON q1::VARCHAR, kind
UNPIVOT sales ON q1 + 1, q2 * 2 AS twice
UNPIVOT sales ON COLUMNS(*)::VARCHAR
PIVOT_LONGER sales ON q1, q2
SELECT count(*) FROM (UNPIVOT sales ON q1, q2 INTO NAME k VALUE n)
UNPIVOT sales ON q1 AS 'one', q2 INTO NAME 'quarter' VALUE 'amount'
