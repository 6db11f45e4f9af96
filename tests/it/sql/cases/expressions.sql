-- Literals
SELECT 1, 1.0, 1.50, .5, 5., 1e3, 1E-2, 1.5e+2, 1_000, 007, 1_0.0_1
SELECT 2147483648, -2147483648, -9223372036854775808, 170141183460469231731687303715884105727, -170141183460469231731687303715884105728
SELECT - -1, -(-1), +1, -1.5, - 1e2, -(2147483648)
SELECT 0b11
SELECT 1a
SELECT 'it''s', '''', '', 'a''''b', 'a\', 'a\''', '\n', '"', '--', '/*', ';', 'größe 数'
SELECT E'a\nb', e'it\'s', E'\\', E'\x41', E'\101', E'\t''', E'\q'
SELECT $$it's$$, $tag$a$$b$tag$
SELECT N'text'
SELECT x'41'
SELECT X'4142' AS n
SELECT true, false, NULL, 't'::BOOLEAN
SELECT DATE '2024-01-31', TIME '10:00', TIMESTAMP '2024-01-31 10:00', DATETIME '2024-01-31', UUID '00000000-0000-0000-0000-000000000001'
SELECT TIMESTAMPTZ '2024-01-31 10:00+02'::VARCHAR, TIMESTAMP WITH TIME ZONE '2024-01-31'::VARCHAR, TIMESTAMP WITHOUT TIME ZONE '2024-01-31'
SELECT DECIMAL '1.5', DOUBLE PRECISION '1.5', INT '1', JSON '{}', BLOB 'a'
SELECT DECIMAL(4, 1) '1.55'
SELECT date('2024-01-31')
SELECT current_date() = today() AS n, current_timestamp = now() AS m, localtimestamp IS NULL AS k, localtime IS NULL AS j, current_time IS NULL AS i

-- Intervals
SELECT INTERVAL 1 DAY, INTERVAL '2' MONTH, INTERVAL '3 days', INTERVAL (1 + 1) YEARS, INTERVAL 1.5 SECONDS, INTERVAL '1.5' HOUR
SELECT INTERVAL 2 WEEKS, INTERVAL 1 QUARTER, INTERVAL 1 DECADE, INTERVAL 2 CENTURIES, INTERVAL 1 MILLENNIUM, INTERVAL 5 MILLISECONDS
SELECT INTERVAL '-1' DAY, -INTERVAL 1 DAY, INTERVAL (-1) DAY, INTERVAL 1 DAY * 2, 2 * INTERVAL '1 hour'
SELECT INTERVAL '1 day' days_later
SELECT d + INTERVAL (a) DAY, d - INTERVAL '1' YEAR + INTERVAL 1 DAY, d + a * INTERVAL 1 DAY, d + 1, d - d FROM t
SELECT '1 day'::INTERVAL, (a || ' days')::INTERVAL, CAST('2' AS INTERVAL) FROM t WHERE a = 1
SELECT '1'::INTERVAL DAY

-- Casts
SELECT a::VARCHAR, CAST(x AS INT), TRY_CAST(s AS INTEGER), x::DECIMAL(4, 1), x::NUMERIC, a::DOUBLE PRECISION, a::FLOAT, a::BOOL FROM t
SELECT s::VARCHAR(2), s::CHARACTER VARYING(2), s::CHAR(2), s::TEXT, s::STRING, s::CHAR VARYING FROM t
SELECT d::TIMESTAMP, d::TIMESTAMP(0), d::TIMESTAMP_MS, d::TIMESTAMP WITH TIME ZONE::VARCHAR, d::"date" FROM t
SELECT '[1]'::INT[], '[[1]]'::INT[][], [1, 2]::INT[2], [1]::INTEGER ARRAY, {p: 1}::STRUCT(p VARCHAR), MAP {1: 2}::MAP(TEXT, TEXT)
SELECT 1::UNION(n INT, w TEXT), 'a'::ENUM('a', 'b'), (1, 2)::ROW("a b" INT, "select" INT)
SELECT -a::DOUBLE, a::VARCHAR || 'x', a::VARCHAR[1] FROM t WHERE FALSE
SELECT (a::VARCHAR)[1], a::DOUBLE / 2, a::VARCHAR::INT FROM t
SELECT try(s::INT), try(ln(a - 1)) FROM t

-- Operators
SELECT 1 + 2 * 3 - 4 / 5 % 6 // 2, 2 ^ 3 ^ 2, -2 ^ 2, 2 ** 3 ** 2, 2 ^ -1, 2 * 3 ^ 2, 7 // 2 * 2
SELECT 1 | 2 & 3, 1 << 2 + 1, 8 >> 1 | 1, ~1 + 1, ~1 & 3, 1 & 3 = 1, xor(1, 3), 1 | 2 || 3
SELECT 'a' || 1 + 2, 'a' || 'b' = 'ab', 'a' || 'b' LIKE 'a%', 1 || 2 | 4
SELECT @ -2, @ -2 + 1, 4!, 3! + 1
SELECT 1+-1, 1*-1, 1<-1, 2>=-1, 1=-1, 1<>-1, 3-+1, 5/-1
SELECT 1 == 1, 1 != 2, 1 <> 2, NOT 1 = 2, NOT NULL IS NULL, TRUE OR FALSE AND FALSE, NOT TRUE AND FALSE
SELECT a ISNULL, a NOTNULL, a NOT NULL, a IS NOT NULL, a = 1 IS NULL, a + 1 IS NULL, a IS NULL = b IS NULL FROM t
SELECT a > 2 IS TRUE, a > 2 IS NOT TRUE, a > 2 IS FALSE, a > 2 IS NOT FALSE, a > 2 IS UNKNOWN, a > 2 IS NOT UNKNOWN FROM t
SELECT a IS DISTINCT FROM 1, a IS NOT DISTINCT FROM b - 29, a IS DISTINCT FROM 1 AND b > 10, a IS DISTINCT FROM 1 OR b > 10 FROM t
SELECT a BETWEEN 2 AND 4, a NOT BETWEEN 2 AND 2 + 2, a BETWEEN 1 AND 3 AND b > 20, a BETWEEN 1 AND 3 = TRUE FROM t
SELECT a IN (1, 2), a NOT IN (1, NULL), a IN (1,), a + 1 IN (2), (a, b) IN ((1, 30), (2, 0)), a IN (1) = TRUE FROM t
SELECT a IN () FROM t
SELECT a IN [1, 2], a NOT IN [1, NULL], 'a' IN s, s IN ('ant') FROM t
SELECT 1 IN l, 1 NOT IN l, 'k' IN m FROM nested
SELECT s LIKE 'a%', s NOT LIKE '_a_', s ILIKE 'b%', s NOT ILIKE 'B%', s LIKE 'a$_%' ESCAPE '$', s LIKE 'a\_%' ESCAPE '\' FROM t
SELECT s ~~ 'a%', s !~~ 'a%', s ~~* 'b%', s !~~* 'b%', s ~~~ 'a*', s GLOB 'a*', s ^@ 'a' FROM t
SELECT s ~ 'a.*', s !~ 'a.*', s SIMILAR TO 'a.t', s NOT SIMILAR TO 'a.t', s ~ 'n' FROM t
SELECT s ~* 'b.*', s !~* 'b.*' FROM t
SELECT s LIKE 'a' || '%', s::TEXT COLLATE nocase = 'BEE', upper(s) COLLATE nocase = s FROM t
SELECT date(ts), ts BETWEEN '2024-01-01'::DATE AND '2024-01-02'::DATE FROM trades
SELECT s COLLATE nocase = 'BEE', s = 'BEE' COLLATE nocase, s COLLATE nocase.noaccent FROM t
SELECT (ts AT TIME ZONE 'Asia/Tokyo')::VARCHAR, ts AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo' + INTERVAL 1 HOUR FROM trades
SELECT l || [9], l && [1], l @> [1], [1] <@ l, [1.0, 2.0] <-> [2.0, 2.0], [1.0, 2.0] <=> [2.0, 2.0] FROM nested
SELECT j -> 'k', j ->> 'n', j -> 'k' -> 0, j->'k'->>1, j ->> '$.k[0]', j.k, j['n'], j.k[0] FROM nested
SELECT id FROM nested WHERE j ->> 'n' = 'x' AND id = 1
SELECT id FROM nested WHERE id = 1 AND j ->> 'n' = 'x'
SELECT j ->> 'n' || 'y' FROM nested
SELECT (j -> 'k' ->> 0)::INT + 1, j ->> 'n' IS NULL, j ->> 'n' IN ('x') FROM nested
SELECT (a, b) = (1, 30), (a, b) < (3, 0), ROW(a, b), (a, s) FROM t

-- CASE
SELECT CASE WHEN a > 2 THEN 'big' WHEN a > 1 THEN 'middle' END, CASE a WHEN 1 THEN 1.5 WHEN NULL THEN 0 ELSE a END FROM t
SELECT CASE d WHEN '2024-01-31' THEN 1 END, CASE a + 1 WHEN 2.0 THEN 'x' WHEN '3' THEN 'y' END FROM t
SELECT CASE (SELECT max(a) FROM u) WHEN 5 THEN 'x' WHEN 6 THEN 'y' END
SELECT CASE random() < 2 WHEN TRUE THEN 1 WHEN FALSE THEN 2 END
SELECT CASE count(*) WHEN 1 THEN 'one' WHEN 2 THEN 'two' END FROM t GROUP BY b
SELECT CASE WHEN a > 2 THEN '2020-01-01' ELSE d END, if(a > 2, '2020-01-01', d), if(a > 2, 1, 2.5), coalesce(d, '2020-01-01'), ifnull(a, 0) FROM t
SELECT CASE WHEN a > 2 THEN 1 ELSE 0 END + 1, CASE WHEN a > 2 THEN s END::TEXT, CASE WHEN TRUE THEN [a] END[1] FROM t

-- Special forms of call
SELECT extract(year FROM d), extract('month' FROM d), EXTRACT(DOW FROM d), extract(epoch FROM d), extract(days FROM d), date_part('day', d) FROM t
SELECT extract(milliseconds FROM ts), extract(quarter FROM ts + INTERVAL 100 DAYS) FROM trades
SELECT substring(s FROM 2), substring(s FROM 2 FOR 1), substring(s FOR 2), substring(s, 2, 1), substr(s, -1) FROM t
SELECT trim(' a '), trim(BOTH 'a' FROM s), trim(LEADING 'a' FROM s), trim(TRAILING FROM 'a '), trim('a' FROM s), trim(s, 'a'), trim(FROM ' a') FROM t
SELECT position('t' IN s), position('t' IN (s)), position('a' || 'n' IN s || 'x'), overlay(s PLACING 'x' FROM 2 FOR 1), overlay(s PLACING 'x' FROM 2) FROM t
SELECT left(s, 1), right(s, 1), ceil(x), floor(x), replace(s, 'a', 'b'), format('{}', a), repeat(s, 2) FROM t
SELECT main.upper(s), system.main.lower(s), "upper"(s), pg_catalog.pg_typeof(a) FROM t
SELECT s.upper(), t.s.upper().lower().concat('x'), (a + 1).abs(), ('a').upper(), s.trim(), s.left(1), s.substring(2) FROM t
SELECT 'a b'.upper(), [2, 1].list_sort()[1], st.q.upper(), l[1].abs() FROM nested
SELECT round(x, "precision" := 1) FROM t
SELECT strftime(d, '%Y'), date_diff('day', d, DATE '2025-01-01'), regexp_extract(s, '(\w)', 1), printf('%d', a) FROM t
SELECT list_aggregate(l, 'sum'), l.aggregate('string_agg', '-'), list_sort(l, 'DESC'), list_sum(l) FROM nested
SELECT concat(a, b,), greatest(a, b,) FROM t

-- Lists, structs and maps
SELECT [], [1, 2,], ARRAY[1, 2], [[1], []], ARRAY[[1], [2]], list_value(1), {'a b': 1, c: {d: [2]}}, MAP {'k': 1}, MAP {}, map([1], [2])
SELECT {'it''s': 1, "select": 2,}, struct_pack(p := 1, q => 2), row(1)
SELECT l[1], l[-1], l[id], l[1:2], l[:2], l[2:], l[:], l[1:3:2], l[id:id + 1], l[:-:-1], 'text'[2:3] FROM nested
SELECT l[3:1:-1], l[1:-:2] FROM nested
SELECT st.p, st['q'], (st).p, deep.i.z, deep['i'].y, ls[1].w, m['k'], m.k, {p: 1}.p, struct_extract(st, 'p') FROM nested
SELECT struct_pack(a, b), struct_pack(t.a, n := b), struct_insert({p: 1}, q := a), union_value(n := a) FROM t
SELECT struct_update(st, p := 9), to_json({k: id}), json_object('k', id) FROM nested
SELECT list_value(a, b), row(a, b), to_json(row(a, b)), json_array(a) FROM t
SELECT unnest(l) FROM nested
SELECT id, unnest(l) + 1 AS n, unnest([7, 8]) AS m, generate_subscripts(l, 1) AS i FROM nested
SELECT unnest(l) AS n FROM nested ORDER BY n
SELECT DISTINCT unnest([1, 1, id]) AS n FROM nested
SELECT unnest(l) AS n, n + 1 AS m FROM nested
SELECT unnest(list(a)) AS n FROM t
SELECT unnest([[1], [2, 3]], recursive := true) AS n
SELECT unnest([[[1]], [[2]]], max_depth := 2) AS n
SELECT unnest(st) FROM nested
SELECT unnest(deep) FROM nested
SELECT unnest(deep, recursive := true) FROM nested
SELECT unnest(ls) AS e FROM nested
SELECT unnest(ls).k AS n FROM nested
SELECT id, unnest(ls, recursive := true) FROM nested
SELECT unnest([{k: 1, w: 2}], recursive := true)
SELECT unnest({k: 1, w: [2]})
SELECT unnest(NULL) AS n
SELECT regexp_split_to_table(s, 'n') AS w, unnest(string_split(s, 'n')) AS z FROM t
SELECT count(*) FROM (SELECT * FROM (SELECT id, unnest(l) FROM nested))

-- Lambdas
SELECT list_transform(l, lambda n: n + id), list_filter(l, lambda n, i: i > 1), list_reduce([1, 2], lambda p, q: p + q, 10) FROM nested
SELECT list_transform(l, lambda id: id + nested.id), list_transform(ls, lambda e: e.w) FROM nested
SELECT list_transform(l, lambda n: list_transform(l, lambda m: n * m)), list_transform([[1]], lambda n: list_transform(n, lambda n: n + 1)) FROM nested
SELECT l.list_transform(lambda n: n + 1).list_filter(lambda n: n > 2 AND n < 4) FROM nested
SELECT list_transform(ls, lambda nested: nested.k) FROM nested
SELECT list_transform(list(a ORDER BY a), lambda n: n + sum(b)) FROM t
SELECT [n + 1 FOR n IN l], [n FOR n IN l IF n > 1], [n * i FOR n, i IN l], [n FOR n IN (l)], [upper(w) FOR w IN ['a']] FROM nested
SELECT list_transform(l, lambda n: struct_pack(n)) FROM nested
SELECT list_transform([j], lambda e: e ->> 'n'), list_transform([j], lambda e: e -> 'n') FROM nested

-- Rarer spellings
SELECT (1,) AS n, 1 IN (1,) AS m, abs(-1,) AS k, a BETWEEN ASYMMETRIC 1 AND 2 AS j FROM t
SELECT CAST(a AS CHAR VARYING), CAST(a AS NCHAR(2)), CAST('101' AS BIT VARYING), [a, b]::INT ARRAY[2] FROM t

-- Structs whose fields a call names
SELECT unnest(from_json(j, '{"k": ["INT"], "n": "TEXT"}')) FROM nested
SELECT unnest(from_json('[{"a b": {"c": 1}}]', '[{"a b": {"c": "INT"}}]'), recursive := true)
SELECT unnest(map_entries(histogram(b)), recursive := true) FROM t
SELECT unnest(regexp_extract(s, '(.)(.)', ['one', 'two'])), unnest(date_part(['year', 'month'], d)) FROM t
SELECT unnest(arg_max(v, a, 2), recursive := true) FROM v
SELECT p.* FROM (SELECT lag(v) OVER (ORDER BY a) AS p FROM v)
