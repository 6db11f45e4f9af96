-- One statement a line. Its printed plan must give the names and rows that its own text gives.
SELECT * FROM orders
SELECT ID, O.Amount, o."status" FROM ORDERS o WHERE Id < 5
SELECT id + 1, -amount, 7 / 2, 7 % 4, 2 - -3, 2*-3, 1+-2, 2 + 3 * 4, 7.0 / 2 FROM orders WHERE id<>-1 AND id<=+3
SELECT count(*), sum(amount), min(ordered_at), count(DISTINCT status), avg(amount) FROM orders
SELECT status, count(*) AS n FROM orders GROUP BY status HAVING count(*) > 1 ORDER BY n DESC, 1
SELECT upper(status) AS s, sum(amount) FROM orders GROUP BY 1 ORDER BY sum(amount), s
SELECT id, coupon_code FROM orders ORDER BY coupon_code DESC, id LIMIT 6
SELECT id, coupon_code FROM orders ORDER BY coupon_code, id LIMIT 6
SELECT id FROM orders ORDER BY coupon_code DESC NULLS LAST, id OFFSET 2 LIMIT 3
SELECT id FROM orders ORDER BY id OFFSET 2 ROWS FETCH FIRST 3 ROWS ONLY
SELECT id FROM orders ORDER BY id LIMIT ALL
SELECT -id AS id FROM orders ORDER BY id LIMIT 3
SELECT -id AS id FROM orders ORDER BY id + 0 LIMIT 3
SELECT -id AS id FROM orders o ORDER BY o.id LIMIT 3
SELECT -id AS id FROM orders ORDER BY row_number() OVER (ORDER BY id) LIMIT 3
SELECT customer_id, max(amount) AS id FROM orders GROUP BY customer_id, id HAVING id < 5
SELECT (SELECT max(p.id + 100) AS amount FROM products p WHERE amount > 100) AS x FROM orders
SELECT DISTINCT status, channel FROM orders ORDER BY status, channel
SELECT * FROM orders JOIN invoices USING (amount, customer_id)
SELECT * FROM invoices JOIN fx_rates USING (currency)
SELECT * FROM products p, invoices FULL JOIN fx_rates USING (currency) WHERE p.id = 1
SELECT * FROM invoices JOIN fx_rates USING (currency) JOIN (SELECT customer_id, channel FROM orders) o USING (customer_id)
SELECT * FROM (SELECT id, category FROM products) p JOIN (invoices JOIN fx_rates USING (currency)) USING (id)
SELECT c.name, o.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.amount > 100
SELECT c.name, o.id FROM orders o RIGHT JOIN customers c ON o.customer_id = c.id CROSS JOIN (SELECT 1 AS one) x
SELECT count(*) FROM customers c, orders o, order_items i JOIN products p ON p.id = i.product_id WHERE o.customer_id = c.id AND i.order_id = o.id
SELECT c.id, x.n FROM customers c, LATERAL (SELECT count(*) AS n FROM orders o WHERE o.customer_id = c.id) x
SELECT c.id, x.id AS last FROM customers c LEFT JOIN LATERAL (SELECT id FROM orders o WHERE o.customer_id = c.id ORDER BY id DESC LIMIT 1) x ON TRUE
SELECT id FROM customers c WHERE EXISTS (SELECT * FROM orders WHERE customer_id = c.id) AND NOT EXISTS (SELECT 1 FROM invoices i WHERE i.customer_id = c.id AND i.amount > 900)
SELECT id FROM customers WHERE id NOT IN (SELECT customer_id FROM orders WHERE is_test)
SELECT id FROM orders WHERE amount >= ALL (SELECT amount FROM orders) OR amount < ANY (SELECT price FROM products) OR id = ALL (SELECT 7)
SELECT id FROM orders WHERE (customer_id, status) IN (SELECT id, CAST('paid' AS VARCHAR) FROM customers)
SELECT id FROM orders WHERE (customer_id, id) > (3, 10) AND (1, 2) = ROW(1, 2)
SELECT id, (SELECT name FROM customers c WHERE c.id = o.customer_id), EXISTS (SELECT 1), (SELECT 1) FROM orders o
SELECT status, channel, sum(amount), grouping(status, channel) FROM orders GROUP BY ROLLUP (status, channel)
SELECT status, channel, count(*) FROM orders GROUP BY is_test, CUBE (status, channel)
SELECT status, count(*) FROM orders GROUP BY GROUPING SETS ((status), ())
SELECT count(*) FILTER (WHERE is_test), array_agg(id ORDER BY amount DESC, id) FROM orders
SELECT 1 AS one FROM (SELECT * FROM (SELECT count(*) AS n FROM orders) a) b
SELECT id, sum(amount) OVER w, rank() OVER (w ORDER BY amount), lag(amount, 1) OVER (ORDER BY id) FROM orders WINDOW w AS (PARTITION BY status)
SELECT id, sum(amount) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY ordered_at RANGE INTERVAL '7' DAY PRECEDING) FROM orders
SELECT id FROM orders UNION SELECT id FROM customers INTERSECT SELECT id FROM products ORDER BY id DESC LIMIT 4
SELECT customer_id FROM orders EXCEPT ALL SELECT id FROM customers
(SELECT id FROM orders ORDER BY id LIMIT 2) UNION ALL (SELECT NULL) UNION ALL SELECT 5
WITH a AS (SELECT * FROM orders), b (n) AS (SELECT count(*) FROM a) SELECT n, (SELECT max(id) FROM a) FROM b
WITH RECURSIVE t (n, m) AS (SELECT 1, 2 UNION ALL SELECT n + 1, m * 2 FROM t WHERE n < 5) SELECT n FROM t
WITH RECURSIVE s (top) AS (SELECT 3), t (n) AS (SELECT 1 UNION SELECT n + 1 FROM t, s WHERE n < top) SELECT * FROM t
VALUES (1, 'a'), (2, 'b')
SELECT * FROM (VALUES (1, 'a'), (2, NULL)) AS t (n, s)
SELECT * FROM (TABLE fx_rates) t
SELECT CASE status WHEN 'paid' THEN 1 WHEN 'shipped' THEN 2 END, CASE WHEN is_test THEN 0 ELSE amount END, coalesce(coupon_code, '-'), nullif(status, 'paid'), greatest(id, 3), least(id, NULL) FROM orders
SELECT id FROM orders WHERE NOT amount BETWEEN 50 AND 200 AND status NOT IN ('paid') OR coupon_code IS NOT DISTINCT FROM NULL AND NOT coupon_code IS NULL
SELECT name FROM customers WHERE name LIKE '%a%' AND name NOT LIKE 'A!_%' ESCAPE '!'
SELECT 'a\b' AS a, 'it''s' AS b, '\' AS c, 'a''''b' AS d, 'a\''' AS e, U&'\0041\+01F600\\' AS f, 1 AS "a""b"
SELECT 'a' || 'b' || name, length(name), substring(name FROM 2 FOR 3), substring(name, 2), position('a' IN name), trim(name), trim(LEADING 'A' FROM name), trim(BOTH 'a' FROM name), trim(TRAILING FROM name) FROM customers
SELECT extract(year FROM ordered_at), EXTRACT(DOW FROM ordered_at), date_trunc('month', ordered_at), date(ordered_at) FROM orders
SELECT DATE '2025-01-31' + INTERVAL '1' MONTH, TIMESTAMP '2025-01-31 01:02:03.123456', TIME '01:02:03', INTERVAL '1-2' YEAR TO MONTH, INTERVAL '-90' MINUTE, DECIMAL '1.50'
SELECT ordered_at AT TIME ZONE 'Europe/Berlin' FROM orders
SELECT CAST(amount AS INTEGER), CAST(id AS VARCHAR), CAST(1 AS DOUBLE PRECISION), CAST(1.239 AS DECIMAL(5, 2)), CAST('a' AS CHAR(3)), CAST(ordered_at AS TIMESTAMP(0) WITH TIME ZONE), CHAR 'abc' FROM orders
SELECT 1e3, 1.50, .5, 9223372036854775807, -9223372036854775807, TRUE, NULL, X'1f'
SELECT ARRAY[1, 2, 3], (ARRAY[4, 5])[2], cardinality(ARRAY[id]), ARRAY[ARRAY[1], ARRAY[2]] FROM products
SELECT * FROM UNNEST(ARRAY[1, 2], ARRAY['a']) WITH ORDINALITY AS t (n, s, i)
SELECT p.id, x FROM products p CROSS JOIN UNNEST(ARRAY[p.id, 0]) AS t (x)
SELECT count(*) FROM orders TABLESAMPLE BERNOULLI (100)
SELECT count(*) FROM orders o TABLESAMPLE SYSTEM (0)
SELECT current_date > DATE '2020-01-01' AS a, current_timestamp IS NULL AS b, localtimestamp IS NULL AS c, now() IS NULL AS d
SELECT 1 AS semi, anti, lambda, pivot, asof FROM (SELECT 1 anti, 2 lambda, 3 pivot, 4 asof) t
SELECT id /* a comment */ FROM products -- and another
