CREATE TABLE t (a INTEGER, b INTEGER, s VARCHAR, d DATE, x DECIMAL(8, 2));
INSERT INTO t VALUES
  (1, 30, 'ant', '2024-01-31', 1.50), (2, 20, 'Bee', '2024-02-29', 2.25),
  (3, 20, 'cat', '2024-03-15', NULL), (4, NULL, NULL, NULL, -4.00),
  (5, 10, 'a_t%', '2025-12-01', 10.00), (NULL, 10, 'ant', '2023-07-04', 0.00);

CREATE TABLE u (a INTEGER, c INTEGER, s VARCHAR);
INSERT INTO u VALUES (1, 7, 'ant'), (1, 8, 'elk'), (3, 7, 'cat'), (6, 9, NULL), (NULL, NULL, 'fox');

CREATE TABLE v (a INTEGER, c INTEGER, e VARCHAR);
INSERT INTO v VALUES (1, 7, 'p'), (6, 9, 'q'), (8, 2, 'r');

CREATE TABLE nested (
  id INTEGER, l INTEGER[], st STRUCT(p INTEGER, q VARCHAR), m MAP(VARCHAR, INTEGER), j JSON,
  ls STRUCT(k INTEGER, w VARCHAR)[], deep STRUCT(i STRUCT(y INTEGER, z INTEGER), n INTEGER)
);
INSERT INTO nested VALUES
  (1, [3, 1, 2], {p: 1, q: 'one'}, MAP {'k': 1}, '{"k": [1, 2], "n": "x"}',
   [{k: 1, w: 'a'}, {k: 2, w: 'b'}], {i: {y: 1, z: 2}, n: 3}),
  (2, [], {p: 2, q: NULL}, MAP {'k': 2, 'z': 3}, '{"k": [], "n": null}', [], {i: NULL, n: 4}),
  (3, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE sales (region VARCHAR, year INTEGER, kind VARCHAR, q1 INTEGER, q2 INTEGER, price DECIMAL(6, 2));
INSERT INTO sales VALUES
  ('north', 2023, 'web', 1, 2, 1.50), ('north', 2024, 'web', 3, NULL, 2.00),
  ('north', 2024, 'shop', 5, 6, 1.50), ('south', 2023, 'shop', 7, 8, 2.00),
  (NULL, 2025, NULL, NULL, NULL, NULL);

CREATE TABLE trades (symbol VARCHAR, ts TIMESTAMP, size INTEGER);
INSERT INTO trades VALUES
  ('A', '2024-01-01 10:00', 5), ('A', '2024-01-01 12:00', 6), ('B', '2024-01-01 09:00', 7);

CREATE TABLE quotes (symbol VARCHAR, ts TIMESTAMP, bid DOUBLE);
INSERT INTO quotes VALUES
  ('A', '2024-01-01 09:30', 1.5), ('A', '2024-01-01 12:00', 2.5), ('B', '2024-01-01 09:30', 3.5);

CREATE TABLE "Odd Table" (
  "Mixed Case" INTEGER, "select" INTEGER, "a""b" INTEGER, größe INTEGER, c0 INTEGER, _t0 INTEGER,
  "Name" VARCHAR, "a.b" INTEGER
);
INSERT INTO "Odd Table" VALUES (1, 2, 3, 4, 5, 6, 'n', 7), (8, 7, 6, 5, 4, 3, 'm', 2);
