schema_version: 5
name: my_project
version: "1.0"

# The namespace of the models. Neither is a name in the database.
catalog: wren
schema: public

# `wren context set-profile NAME` sets this, and adds `profile`.
data_source: duckdb
