//! Type names. Only built-in ones parse: a database's own enum would give away its values.
//!
//! A type comes out as text that we spelt ourselves, so it is safe to print.

use sqlparser::ast::{CastKind, DataType, Expr, Ident, ObjectName};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::dialect::Grammar;
use super::prefix::keyword;

use crate::sql::{Dialect, Limit, quote_name, quote_text};

type Result<T> = std::result::Result<T, ParserError>;

#[rustfmt::skip]
const BUILT_IN: &[&str] = &[
    "bigint", "bignum", "binary", "bit", "bitstring", "blob", "bool", "boolean", "bpchar", "bytea",
    "char", "character", "date", "datetime", "dec", "decimal", "double", "float", "float4",
    "float8", "geometry", "guid", "hugeint", "int", "int1", "int128", "int16", "int2", "int32",
    "int4", "int64", "int8", "integer", "integral", "interval", "json", "logical", "long", "nchar",
    "numeric", "nvarchar", "oid", "real", "short", "signed", "smallint", "string", "text", "time",
    "time_ns", "timestamp", "timestamp_ms", "timestamp_ns", "timestamp_s", "timestamp_us",
    "timestamptz", "timestamptz_ns", "timetz", "tinyint", "ubigint", "uhugeint", "uint128",
    "uint16", "uint32", "uint64", "uint8", "uinteger", "usmallint", "utinyint", "uuid",
    "varbinary", "varchar", "variant", "varint",
];

pub(super) fn parse(parser: &mut Parser, dialect: Dialect) -> Result<DataType> {
    let name = ObjectName::from(vec![Ident::new(spell(parser, dialect, 0)?)]);
    Ok(DataType::Custom(name, Vec::new()))
}

/// The text of a type that [`parse`] gave.
pub fn spelling(data_type: &DataType) -> &str {
    let DataType::Custom(name, _) = data_type else { return "" };
    name.0.first().and_then(|part| part.as_ident()).map_or("", |name| &name.value)
}

/// A string after a type's name, as in `DATE '2025-01-31'`.
pub(super) fn literal(parser: &mut Parser) -> Result<Option<Expr>> {
    use Keyword::*;
    let next = parser.peek_nth_token_ref(1);
    let is_text = |next: &TokenWithSpan| matches!(next.token, Token::SingleQuotedString(_));
    let is_literal = match keyword(next) {
        WITH | WITHOUT => keyword(parser.peek_nth_token_ref(2)) == TIME,
        PRECISION => keyword(parser.peek_token_ref()) == DOUBLE,
        // A precision, and perhaps a scale.
        _ if next.token == Token::LParen => [4, 6].into_iter().any(|at| {
            is_text(parser.peek_nth_token_ref(at))
                && parser.peek_nth_token_ref(at - 1).token == Token::RParen
        }),
        _ => is_text(next),
    };
    if !is_literal {
        return Ok(None);
    }
    parser.maybe_parse(|parser| {
        let data_type = parser.parse_data_type()?;
        let expr = Box::new(Expr::Value(parser.parse_value()?));
        Ok(Expr::Cast { kind: CastKind::Cast, expr, data_type, format: None })
    })
}

/// The names and types of the fields of a type such as `STRUCT(a INTEGER, b VARCHAR)`.
pub fn struct_fields(type_name: &str) -> Option<Vec<(String, String)>> {
    let grammar = Grammar::new(Dialect::DuckDb, 0);
    let mut parser = Parser::new(&grammar).try_with_sql(type_name).ok()?;
    parser.expect_one_of_keywords(&[Keyword::STRUCT, Keyword::ROW]).ok()?;
    let fields = parser.parse_parenthesized(|parser| fields(parser, Dialect::DuckDb, 0)).ok()?;
    (parser.peek_token_ref().token == Token::EOF).then_some(fields)
}

fn spell(parser: &mut Parser, dialect: Dialect, depth: usize) -> Result<String> {
    use Keyword::*;
    let name = match &parser.peek_token_ref().token {
        // PostgreSQL's `"char"` is not its `char`.
        Token::Word(word) if dialect == Dialect::DuckDb || word.quote_style.is_none() => {
            word.value.to_ascii_lowercase()
        }
        _ => String::new(),
    };
    let is_nested = matches!(name.as_str(), "struct" | "row" | "union" | "map" | "enum");
    let is_built_in = match dialect {
        Dialect::DuckDb => is_nested || BUILT_IN.contains(&name.as_str()),
        server => server.has_type(&name),
    };
    if !is_built_in {
        return parser.expected_ref("a built-in type", parser.peek_token_ref());
    }
    parser.advance_token();

    let mut spelt = name.to_ascii_uppercase();
    match name.as_str() {
        "double" if dialect == Dialect::Postgres => {
            parser.expect_keyword_is(PRECISION)?;
            spelt.push_str(" PRECISION");
        }
        "character" | "char" | "bit"
            if dialect != Dialect::DuckDb && parser.parse_keyword(VARYING) =>
        {
            spelt = if name == "bit" { "VARBIT" } else { "VARCHAR" }.to_owned();
        }
        "interval" if dialect != Dialect::DuckDb => {
            spelt.extend(interval_fields(parser)?.map(|fields| format!(" {fields}")));
        }
        "double" => _ = parser.parse_keyword(PRECISION),
        "character" | "char" | "nchar" | "bit" => _ = parser.parse_keyword(VARYING),
        _ => {}
    }
    if is_nested || parser.peek_token_ref().token == Token::LParen {
        let parts = parser.parse_parenthesized(|parser| match name.as_str() {
            "map" | "array" => parser.parse_comma_separated(|p| spell(p, dialect, depth + 1)),
            "enum" => parser.parse_comma_separated(|p| Ok(quote_text(&p.parse_literal_string()?))),
            _ if is_nested => {
                let field = |(name, of): (String, String)| format!("{} {of}", quote_name(&name));
                Ok(fields(parser, dialect, depth)?.into_iter().map(field).collect())
            }
            _ => parser.parse_comma_separated(|p| Ok(p.parse_literal_uint()?.to_string())),
        })?;
        spelt = format!("{spelt}({})", parts.join(", "));
    }
    if parser.parse_keywords(&[WITH, TIME, ZONE]) {
        spelt.push_str(" WITH TIME ZONE");
    } else if parser.parse_keywords(&[WITHOUT, TIME, ZONE]) {
        spelt.push_str(" WITHOUT TIME ZONE");
    }
    for _ in depth..Limit::BRACKETS {
        let is_array = parser.parse_keyword(ARRAY);
        if parser.consume_tokens(&[Token::LBracket, Token::RBracket]) {
            spelt.push_str("[]");
        } else if parser.consume_token(&Token::LBracket) {
            spelt = format!("{spelt}[{}]", parser.parse_literal_uint()?);
            parser.expect_token(&Token::RBracket)?;
        } else if is_array {
            spelt.push_str("[]");
        } else {
            return Ok(spelt);
        }
    }
    Err(ParserError::RecursionLimitExceeded)
}

/// `DAY`, or `DAY TO SECOND`, if such words come next.
pub(super) fn interval_fields(parser: &mut Parser) -> Result<Option<String>> {
    use Keyword::*;
    let fields = [YEAR, MONTH, DAY, HOUR, MINUTE, SECOND];
    Ok(match parser.parse_one_of_keywords(&fields) {
        Some(from) if parser.parse_keyword(TO) => {
            Some(format!("{from:?} TO {:?}", parser.expect_one_of_keywords(&fields)?))
        }
        only => only.map(|field| format!("{field:?}")),
    })
}

fn fields(parser: &mut Parser, dialect: Dialect, depth: usize) -> Result<Vec<(String, String)>> {
    parser
        .parse_comma_separated(|p| Ok((p.parse_identifier()?.value, spell(p, dialect, depth + 1)?)))
}
