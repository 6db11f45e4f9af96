SELECT 1 AS Total, "ID", "O".Amount FROM "Orders" o
SELECT -id AS n FROM orders ORDER BY n + 0 LIMIT 3
SELECT -id AS "N" FROM orders ORDER BY abs(n) DESC LIMIT 3
SELECT 'a' || 'b' = 'ab', - 2 * 3, 1 /* not /* nested */ + 1
SELECT * FROM (VALUES 1, 2 + 3, (4)) t (n)
SELECT * FROM (VALUES ROW(1, 'a'), ROW(2, 'b')) t (n, s)
SELECT id FROM orders WHERE id IN (VALUES 1, 2)
VALUES 1, 2
SELECT transform(ARRAY[1, 2], x -> x + id), reduce(ARRAY[1, 2], 0, (s, x) -> s + x, s -> s), filter(ARRAY[1, 2], id->id>1), any_match(ARRAY[1], x -> all_match(ARRAY[2], y -> y > x)) FROM products
SELECT map_filter(MAP(ARRAY['a', 'b'], ARRAY[1, 2]), (k, v) -> v > 1), MAP(ARRAY['a'], ARRAY[1])['a'], element_at(ARRAY[1], 5)
SELECT if(is_test, 1), if(is_test, 1, 2), try(1 / (id - 1)), TRY_CAST(status AS INTEGER), format('%s!', status), typeof(amount) FROM orders
SELECT contains(ARRAY['paid', NULL], status), contains(ARRAY[1, 2], id), contains(sequence(1, 3), id) FROM orders
SELECT r.a, r.b[1], (r).a, r[1], CAST(r AS JSON) FROM (SELECT CAST(ROW(1, ARRAY['x']) AS ROW(a INTEGER, b ARRAY(VARCHAR))) AS r) t
SELECT t.r.* FROM (SELECT CAST(ROW(1, 2) AS ROW(a INTEGER, b INTEGER)) AS r) t
SELECT CAST(JSON '{"a":1}' AS MAP(VARCHAR, INTEGER)), json_extract_scalar('{"a":1}', '$.a'), json_value('{"a":1}', 'lax $.a'), json_exists('{"a":1}', 'lax $.b'), json_query('{"a":[1]}', 'lax $.a'), json_array(1, 2)
SELECT TIMESTAMP '2025-01-01 00:00:00 Europe/Berlin', TIMESTAMP '2025-01-01', REAL '1.5', DOUBLE '2', BIGINT '3', VARCHAR 'a', UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59', INTERVAL -'2' DAY, INTERVAL '1 02' DAY TO HOUR
SELECT date_add('day', 1, ordered_at), date_diff('day', ordered_at, TIMESTAMP '2026-01-01'), date_format(ordered_at, '%Y'), year(ordered_at), extract(DAY_OF_YEAR FROM ordered_at), trim(status, 'p') FROM orders
SELECT listagg(name, ', ') WITHIN GROUP (ORDER BY id), max_by(name, price), max(price, 2), approx_distinct(category), count_if(price > 5), count(), map_agg(id, name)[1] FROM products
SELECT id, lag(coupon_code) IGNORE NULLS OVER (ORDER BY id), first_value(coupon_code) RESPECT NULLS OVER (ORDER BY id) FROM orders
SELECT k, v FROM UNNEST(MAP(ARRAY['a'], ARRAY[1])) AS t (k, v)
SELECT p.id, w FROM products p LEFT JOIN UNNEST(split(p.name, ' ')) AS t (w) ON TRUE
SELECT d FROM UNNEST(sequence(DATE '2025-01-01', DATE '2025-03-01', INTERVAL '1' MONTH)) t (d)
SELECT i.id, (SELECT max_by(rate_to_usd, rate_date) FROM fx_rates f WHERE f.currency = i.currency AND f.rate_date <= i.invoice_date) FROM invoices i
SELECT 1_000, 'a' AS x FROM products ORDER BY 'a', 1.5 LIMIT 1
