//! The built-in operators and types of the servers. No others can be written.

use super::Dialect;

/// PostgreSQL's operators, beside those of standard SQL.
const OPERATORS: &str = "^ & | # << >> <<= >>= ~ ~* !~ !~* ~~ ~~* !~~ !~~* ^@ && @> <@ -> ->> #> \
    #>> #- ? ?| ?& @? @@ @@@ -|- &< &> <-> ## &<| |&> <<| |>> <^ >^ ?# ?- ?-| ?|| ~= @ |/ ||/";

/// A pattern against each element of an array.
const QUANTIFIED: &str = "~~ ANY,~~* ANY,!~~ ANY,!~~* ANY,~ ANY,~* ANY,!~ ANY,!~* ANY,\
    ~~ ALL,~~* ALL,!~~ ALL,!~~* ALL,~ ALL,~* ALL,!~ ALL,!~* ALL,OVERLAPS";

/// Not `regclass` and its kin, which read the catalogue, nor `xml`, whose parser has read files.
const POSTGRES_TYPES: &str = "bigint bit bool boolean box bpchar bytea char character cidr circle \
    date datemultirange daterange dec decimal double float float4 float8 inet int int2 int4 \
    int4multirange int4range int8 int8multirange int8range integer interval json jsonb jsonpath \
    line lseg macaddr macaddr8 money name numeric nummultirange numrange path point polygon real \
    smallint text time timestamp timestamptz timetz tsmultirange tsquery tsrange tstzmultirange \
    tstzrange tsvector uuid varbit varchar";

const TRINO_TYPES: &str = "array bigint boolean char date decimal double hyperloglog int integer \
    interval ipaddress json map p4hyperloglog real row setdigest smallint tdigest time timestamp tinyint \
    uuid varbinary varchar";

/// The words that Trino reserves and DuckDB does not.
pub(super) fn trino_reserves(word: &str) -> bool {
    let words = "current_catalog current_date current_path current_role current_schema \
        current_time current_timestamp current_user json_array json_exists json_object json_query \
        json_table json_value listagg localtime localtimestamp normalize skip uescape";
    words.split(' ').any(|reserved| reserved.eq_ignore_ascii_case(word))
}

impl Dialect {
    pub(in crate::sql) fn has_operator(self, symbol: &str) -> bool {
        self.operator(symbol).is_some()
    }

    /// A server's own operator, in a spelling of ours that is safe to print.
    pub(in crate::sql) fn operator(self, symbol: &str) -> Option<&'static str> {
        let mut known = OPERATORS.split(' ').chain(QUANTIFIED.split(','));
        known.find(|known| *known == symbol).filter(|_| self == Self::Postgres)
    }

    /// Whether this lower-case word starts the name of a server's type.
    pub(in crate::sql) fn has_type(self, word: &str) -> bool {
        let types = if self == Self::Postgres { POSTGRES_TYPES } else { TRINO_TYPES };
        types.split(' ').any(|known| known == word)
    }
}
