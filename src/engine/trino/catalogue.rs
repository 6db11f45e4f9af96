//! How to ask Trino about its tables. It has every name in lower case.

use crate::engine::Inquiry;
use crate::engine::catalogue::quoted;
use crate::project::Trino;
use crate::sql::{PhysicalTable, quote_name, quote_text};

/// Lists the connection's catalog, or just its schema if it has one.
pub(super) fn sql(inquiry: Inquiry<'_>, server: &Trino) -> String {
    let text = |name: &str| quote_text(&name.to_lowercase());
    match inquiry {
        Inquiry::Columns => {
            let wanted = match &server.schema {
                Some(schema) => format!("= {}", text(schema)),
                None => "<> 'information_schema'".into(),
            };
            format!(
                "SELECT table_catalog, table_schema, table_name, t.table_type = 'VIEW', note.comment,
                        c.column_name, c.data_type, c.is_nullable = 'NO', c.remark, CAST(NULL AS varchar)
                 FROM (SELECT *, comment AS remark FROM information_schema.columns) c
                 JOIN information_schema.tables t USING (table_catalog, table_schema, table_name)
                 LEFT JOIN (SELECT schema_name AS table_schema, table_name, comment
                            FROM system.metadata.table_comments
                            WHERE catalog_name = {} AND schema_name {wanted}) note
                 USING (table_schema, table_name)
                 WHERE table_schema {wanted}
                 ORDER BY table_schema, table_name, c.ordinal_position",
                text(&server.catalog),
            )
        }
        // Trino has none.
        Inquiry::Keys => "SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE false".into(),
        Inquiry::Describe(physical) => {
            let (catalog, schema, table) = match physical {
                PhysicalTable::Table { catalog, schema, table } => {
                    (catalog.as_deref().unwrap_or(&server.catalog), schema.as_str(), table.as_str())
                }
                PhysicalTable::File(path) => (server.catalog.as_str(), "", path.as_str()),
            };
            // The last condition is there to fail if the table is missing.
            format!(
                "SELECT column_name, data_type FROM {}.information_schema.columns
                 WHERE table_schema = {} AND table_name = {}
                   AND NOT EXISTS (SELECT 1 FROM {} WHERE false)
                 ORDER BY ordinal_position",
                quote_name(catalog),
                text(schema),
                text(table),
                quoted(physical),
            )
        }
    }
}
