//! Type names. Only built-in ones parse: a database's own enum would give away its values.
//!
//! A type comes out as text that we spelt ourselves, so it is safe to print.

use sqlparser::ast::{CastKind, DataType, Expr, Ident, ObjectName};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::dialect::DuckDb;
use super::prefix::keyword;

use crate::sql::{Limit, quote_name, quote_text};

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

pub(super) fn parse(parser: &mut Parser) -> Result<DataType> {
    let name = ObjectName::from(vec![Ident::new(spell(parser, 0)?)]);
    Ok(DataType::Custom(name, Vec::new()))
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
        let data_type = parse(parser)?;
        let expr = Box::new(Expr::Value(parser.parse_value()?));
        Ok(Expr::Cast { kind: CastKind::Cast, expr, data_type, format: None })
    })
}

/// The names and types of the fields of a type such as `STRUCT(a INTEGER, b VARCHAR)`.
pub fn struct_fields(type_name: &str) -> Option<Vec<(String, String)>> {
    let dialect = DuckDb::for_tokens(0);
    let mut parser = Parser::new(&dialect).try_with_sql(type_name).ok()?;
    parser.expect_keyword_is(Keyword::STRUCT).ok()?;
    let fields = parser.parse_parenthesized(|parser| fields(parser, 0)).ok()?;
    (parser.peek_token_ref().token == Token::EOF).then_some(fields)
}

fn spell(parser: &mut Parser, depth: usize) -> Result<String> {
    use Keyword::*;
    let name = match &parser.peek_token_ref().token {
        Token::Word(word) => word.value.to_ascii_lowercase(),
        _ => String::new(),
    };
    let is_nested = matches!(name.as_str(), "struct" | "row" | "union" | "map" | "enum");
    if !is_nested && !BUILT_IN.contains(&name.as_str()) {
        return parser.expected_ref("a built-in type", parser.peek_token_ref());
    }
    parser.advance_token();

    let mut spelt = name.to_ascii_uppercase();
    match name.as_str() {
        "double" => _ = parser.parse_keyword(PRECISION),
        "character" | "char" | "nchar" | "bit" => _ = parser.parse_keyword(VARYING),
        _ => {}
    }
    if is_nested || parser.peek_token_ref().token == Token::LParen {
        let parts = parser.parse_parenthesized(|parser| match name.as_str() {
            "map" => parser.parse_comma_separated(|parser| spell(parser, depth + 1)),
            "enum" => parser.parse_comma_separated(|p| Ok(quote_text(&p.parse_literal_string()?))),
            _ if is_nested => {
                let field = |(name, of): (String, String)| format!("{} {of}", quote_name(&name));
                Ok(fields(parser, depth)?.into_iter().map(field).collect())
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

fn fields(parser: &mut Parser, depth: usize) -> Result<Vec<(String, String)>> {
    parser.parse_comma_separated(|p| Ok((p.parse_identifier()?.value, spell(p, depth + 1)?)))
}
