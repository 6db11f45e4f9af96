SELECT 1 AS Total, 2 AS "Total", 3 AS "TOTAL"
SELECT "A", a FROM (SELECT 1 AS "A", 2 AS a) t
SELECT upper(region) AS "Region", count(*) FROM customers GROUP BY "Region" ORDER BY "Region"
SELECT substr(region, 1, 0) AS "Region", count(*) FROM customers GROUP BY "Region"
SELECT -id AS "Id" FROM orders ORDER BY id LIMIT 3
SELECT (SELECT id FROM (SELECT 0 AS "iD") t) FROM orders
SELECT "O".id, o.id AS other FROM orders "O" JOIN customers o ON o.id = "O".customer_id
WITH "Orders" AS (SELECT 0 AS id) SELECT count(*) FROM orders, "Orders"
SELECT id % 2 AS id, count(*) FROM orders GROUP BY id
SELECT date_trunc('month', ordered_at), count(*) FROM orders GROUP BY date_trunc ORDER BY count, date_trunc
SELECT upper(status) AS s, count(*) FROM orders GROUP BY ROLLUP (s)
SELECT 1 FROM orders GROUP BY 1
SELECT DISTINCT ON (customer_id) customer_id, id FROM orders ORDER BY customer_id, ordered_at DESC, id
SELECT DISTINCT ON (c) customer_id AS c, id FROM orders ORDER BY c, id
SELECT id FROM orders ORDER BY id LIMIT 1 + 1 OFFSET (SELECT 1)
SELECT * FROM customers NATURAL JOIN (SELECT region, max(id) AS id FROM customers GROUP BY 1) m
SELECT -2 ^ 2, 2 ^ 3 ^ 2, 2 * 3 ^ 2, 1 + 2 << 3, 1 | 2 & 4, 5 # 3, ~ 1 + 2, @ -5 + 1, |/ 16 + 9, ||/ 27, 1 << 2 + 1, 6 & 3 || '0'
SELECT 'a' || 1 + 2, 'ab' ~ 'a' || 'b', 'A' ~* 'a', 'a' !~ 'b', 'a' !~* 'A', 'ab' ^@ 'a', 'ab' ~~ 'a%', 'ab' !~~* 'A%', 'a' || 'b' LIKE 'ab', 1 = 2 IS FALSE, NULL ISNULL, 1 NOTNULL
SELECT 'ab' SIMILAR TO 'a_', 'ab' SIMILAR TO 'a.', 'a%' LIKE 'a\%', 'AB' ILIKE 'a_'
SELECT status LIKE ANY (ARRAY['p%', 's%']), status NOT ILIKE ALL (ARRAY['P%']), status ~ ANY ('{ai,ip}'), id = ANY ('{1,2}'), id <> ALL (ARRAY[1, NULL]) FROM orders
SELECT is_test IS NOT TRUE, NULL IS UNKNOWN, (1, NULL) IS NULL, (1, NULL) IS NOT NULL, NOT ((1, NULL) IS NULL) FROM orders
SELECT E'a\nb\\c\'d', E'\u00e9\x41\101', $$it's \n$$, $q$a$$b$q$, N'a', 'a' /* x /* nested */ y */ || 'b'
SELECT '1'::int, '1'::int8 + 1, id::text, (id + 1)::numeric(5, 1), 'a'::character varying(3), '{1,2}'::int[], 't'::boolean, 1::float, '1'::double precision, 1::bit(3), BIT '101', CHAR 'a ' || 'b' FROM products
SELECT '2025-01-01'::timestamptz, timestamp with time zone '2025-01-01 00:00+02', '01:00'::time with time zone, interval '1 day 2 hours', '1 week'::interval * 2, CAST(CASE WHEN TRUE THEN 1 END AS text), max(id)::text FROM orders
SELECT j -> 'a' ->> 'b', j #>> '{a,b}', j #> '{l,0}', j ? 'a', j ?| ARRAY['x'], j ?& ARRAY['a'], j @> '{"l":[1]}', j #- '{a}', j - 'a', j @? '$.l[*]', j @@ '$.a.b == 1', j['a']['b'], j->'l'-> -1, (j->>'n')::int FROM (SELECT '{"a":{"b":1},"l":[1,2],"n":3}'::jsonb AS j) t
SELECT a[1][2], a[1:1][1:2], a[:1], b[2:], b && ARRAY[2], b <@ ARRAY[1,2,3], b || 4, ARRAY[]::int[] FROM (SELECT ARRAY[[1,2],[3,4]] AS a, ARRAY[1,2,3] AS b) t
SELECT int4range(1, 5) @> 3, int4range(1, 5) -|- int4range(5, 9), '10.0.0.1'::inet <<= '10.0.0.0/8', point(0, 0) <-> point(3, 4), to_tsvector('simple', 'a b') @@ to_tsquery('simple', 'a')
SELECT (DATE '2025-01-01', DATE '2025-02-01') OVERLAPS (DATE '2025-01-15', DATE '2025-03-01')
SELECT name FROM customers ORDER BY name COLLATE "C" DESC LIMIT 3
SELECT name COLLATE "C", overlay(name PLACING 'x' FROM 2 FOR 1), substring(name FROM '[a-z]+'), left(name, 2), format('%s!', name), pg_catalog.lower(name), to_char(signed_up_on, 'YYYY'), date_part('year', signed_up_on) FROM customers
SELECT make_interval(days => 3), make_interval(hours := 2), age(DATE '2025-03-01', DATE '2024-01-15'), extract(epoch FROM interval '1 hour'), extract('month' FROM DATE '2025-03-01')
SELECT string_agg(name, ', ' ORDER BY id), percentile_cont(0.5) WITHIN GROUP (ORDER BY price), mode() WITHIN GROUP (ORDER BY category), bool_or(price > 5), jsonb_object_agg(name, price) FROM products
SELECT id, sum(id) OVER (ORDER BY id GROUPS 1 PRECEDING EXCLUDE CURRENT ROW), count(*) FILTER (WHERE is_test) OVER () FROM orders
SELECT row_to_json(p), to_jsonb(p.*), to_jsonb(p) ->> 'name' FROM products p
SELECT json_agg(t ORDER BY id) FROM (SELECT id, name AS "Name" FROM products) t
SELECT c.id, count(o), count(o.*), jsonb_agg(o ORDER BY o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.is_test GROUP BY c.id
SELECT ARRAY(SELECT id FROM products ORDER BY id DESC), (ARRAY[1, 2])[1], (1, 'a'), ROW(1)
SELECT unnest(ARRAY[1, 2]), generate_series(1, 3), id FROM products
SELECT * FROM generate_series(1, 3)
SELECT g, g.g + 1 FROM generate_series(1, 3) g
SELECT * FROM generate_series(DATE '2025-01-01', DATE '2025-03-01', interval '1 month') WITH ORDINALITY AS m
SELECT *, e ->> 'a' FROM jsonb_array_elements('[{"a":1}]') e
SELECT * FROM jsonb_each_text('{"a":1}'), regexp_split_to_table('a b', ' ') AS w (word)
SELECT w FROM products, LATERAL unnest(string_to_array(name, ' ')) w
SELECT column2 FROM (VALUES (1, 'a')) t
WITH a AS MATERIALIZED (SELECT * FROM orders), b AS NOT MATERIALIZED (SELECT id FROM a) SELECT count(*) FROM b
SELECT customer_id, (SELECT count(*) FROM products WHERE price < max(o.amount)) FROM orders o GROUP BY 1
SELECT count(*) FROM orders TABLESAMPLE BERNOULLI (50) REPEATABLE (7)
SELECT current_date - current_date, 'a ' :: char(3) = 'a', 'a'::char(3) LIKE 'a'
SELECT reverse(name) AS name FROM customers ORDER BY name COLLATE "C" LIMIT 3
SELECT '1'::interval day, CAST('90' AS interval minute), '1 2:03:04'::interval day to minute
SELECT id FROM customers c WHERE EXISTS (SELECT FROM orders WHERE customer_id = c.id AND is_test)
SELECT c.*, count(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id
SELECT text(id), int4(price), (array_agg(name) OVER (ORDER BY id))[1], current_date, 'x' AS select FROM products
SELECT customer_id, -sum(amount) AS amount FROM orders GROUP BY customer_id ORDER BY sum(amount), 1 LIMIT 3
SELECT (SELECT max(x.v) FROM products p, (SELECT id AS v) x) AS v FROM orders
