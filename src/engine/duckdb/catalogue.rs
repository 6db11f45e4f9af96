//! How to ask DuckDB about its tables.

use crate::engine::Inquiry;
use crate::engine::catalogue::quoted;

pub(super) fn sql(inquiry: Inquiry<'_>) -> String {
    match inquiry {
        Inquiry::Columns => "
            SELECT c.database_name, c.schema_name, c.table_name, t.table_oid IS NULL, t.comment,
                   c.column_name, c.data_type, NOT c.is_nullable, c.comment, c.column_default
            FROM duckdb_columns() c LEFT JOIN duckdb_tables() t USING (database_oid, table_oid)
            WHERE NOT c.internal
            ORDER BY c.database_name, c.schema_name, c.table_name, c.column_index"
            .into(),
        // A foreign key cannot leave its schema.
        Inquiry::Keys => "
            SELECT database_name, schema_name, table_name, constraint_column_names,
                   schema_name, referenced_table, referenced_column_names
            FROM duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
            ORDER BY database_name, schema_name, table_name, constraint_index"
            .into(),
        Inquiry::Describe(table) => {
            format!(
                "SELECT column_name, column_type FROM (DESCRIBE SELECT * FROM {})",
                quoted(table)
            )
        }
    }
}
