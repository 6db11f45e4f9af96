name: example
properties:
  description: Say here what one row stands for.
# For DuckDB, `catalog` is the database file's name without `.duckdb`.
table_reference:
  catalog: ""
  schema: main
  table: example
primary_key: id
columns:
  - name: id
    type: INTEGER
  - name: name
    type: VARCHAR
