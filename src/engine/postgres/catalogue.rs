//! How to ask PostgreSQL about its tables.

use crate::engine::Inquiry;
use crate::engine::catalogue::quoted;
use crate::sql::quote_text;

/// The type of the column `a`. A domain's name says nothing of its values, so its base stands in.
/// A collation is named if it can make different texts equal.
const TYPE: &str = "(
    WITH RECURSIVE chain(id, modifier, depth) AS (
        SELECT a.atttypid, a.atttypmod, 0
        UNION ALL
        SELECT t.typbasetype, t.typtypmod, depth + 1
        FROM chain JOIN pg_type t ON t.oid = chain.id AND t.typtype = 'd')
    SELECT format_type(id, modifier) FROM chain ORDER BY depth DESC LIMIT 1)
    || coalesce((SELECT ' COLLATE ' || quote_ident(collname) FROM pg_collation
                 WHERE oid = a.attcollation AND NOT collisdeterministic), '')";

/// With a `schema`, only its tables are listed.
pub(super) fn sql(inquiry: Inquiry<'_>, schema: Option<&str>) -> String {
    let in_schema = match schema {
        Some(schema) => format!("n.nspname = {}", quote_text(schema)),
        None => "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'".into(),
    };
    match inquiry {
        // A partition is read through its parent, and an extension's tables are its own affair.
        Inquiry::Columns => format!(
            "SELECT current_database(), n.nspname, c.relname, c.relkind IN ('v', 'm'),
                    obj_description(c.oid, 'pg_class'),
                    a.attname, {TYPE}, a.attnotnull, col_description(c.oid, a.attnum),
                    (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                     WHERE adrelid = c.oid AND adnum = a.attnum)
             FROM pg_class c
             JOIN pg_namespace n ON n.oid = c.relnamespace
             JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
             WHERE {in_schema} AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
               AND has_schema_privilege(n.oid, 'USAGE')
               AND has_column_privilege(c.oid, a.attnum, 'SELECT')
               AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass
                               AND d.objid = c.oid AND d.deptype = 'e')
             ORDER BY n.nspname, c.relname, a.attnum"
        ),
        // A key does not hold for old rows until it is validated, nor for the rows of a child table.
        Inquiry::Keys => format!(
            "SELECT current_database(), n.nspname, c.relname, {}, tn.nspname, t.relname, {}
             FROM pg_constraint k
             JOIN pg_class c ON c.oid = k.conrelid
             JOIN pg_namespace n ON n.oid = c.relnamespace
             LEFT JOIN pg_class t ON t.oid = k.confrelid
             LEFT JOIN pg_namespace tn ON tn.oid = t.relnamespace
             WHERE {in_schema} AND k.contype IN ('p', 'f') AND k.convalidated AND k.conparentid = 0
               AND NOT EXISTS (SELECT FROM pg_class parent WHERE parent.oid IN (c.oid, t.oid)
                               AND parent.relkind = 'r' AND parent.relhassubclass)
               AND has_table_privilege(c.oid, 'SELECT')
               AND (t.oid IS NULL OR has_table_privilege(t.oid, 'SELECT'))
             ORDER BY n.nspname, c.relname, k.conname",
            names("k.conrelid", "k.conkey"),
            names("k.confrelid", "k.confkey"),
        ),
        Inquiry::Describe(table) => format!(
            "SELECT a.attname, {TYPE} FROM pg_attribute a
             WHERE a.attrelid = {}::regclass AND a.attnum > 0 AND NOT a.attisdropped
             ORDER BY a.attnum",
            quote_text(&quoted(table)),
        ),
    }
}

fn names(table: &str, numbers: &str) -> String {
    format!(
        "ARRAY(SELECT a.attname FROM unnest({numbers}) WITH ORDINALITY AS key(number, place)
               JOIN pg_attribute a ON a.attrelid = {table} AND a.attnum = key.number
               ORDER BY key.place)"
    )
}
