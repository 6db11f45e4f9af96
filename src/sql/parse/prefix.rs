//! What an expression can start with in DuckDB, where sqlparser lacks it or reads it otherwise.
//!
//! Special syntax comes out as a plain call, so the binder has one form to check. A form that no
//! function can express is a call whose name has the [`INTERNAL`] quote, which no text can spell.

use sqlparser::ast::{
    self, CastKind, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName,
    SelectItem, SelectItemQualifiedWildcardKind as Qualifier, UnaryOperator, Value,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::dialect::strength;
use super::types;

type Result<T> = std::result::Result<T, ParserError>;

pub const INTERNAL: char = '\0';

/// Whether this is a name that the parser front put in to mark a place.
pub fn is_marker(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(name) if name.quote_style == Some(INTERNAL))
}

const UNITS: &str = "year month day hour minute second millisecond microsecond week quarter \
    decade century centuries millennium millennia";

/// Returns `None` to let sqlparser go on.
pub(super) fn parse(parser: &mut Parser) -> Result<Option<Expr>> {
    Ok(Some(match &parser.peek_token_ref().token {
        Token::Word(word) => return after_word(parser, word.keyword),
        Token::Minus => unary(parser, UnaryOperator::Minus, strength::SIGN)?,
        Token::Plus => unary(parser, UnaryOperator::Plus, strength::SIGN)?,
        Token::Tilde => unary(parser, UnaryOperator::BitwiseNot, strength::BITWISE)?,
        Token::AtSign => unary(parser, UnaryOperator::PGAbs, strength::LIKE)?,
        Token::Sharp => unary(parser, UnaryOperator::Hash, strength::POSTFIX)?,
        Token::LBracket => list(parser)?,
        Token::Number(..) | Token::SingleQuotedString(_) | Token::EscapedStringLiteral(_) => {
            Expr::Value(parser.parse_value()?)
        }
        _ => return Ok(None),
    }))
}

pub(super) fn unary(parser: &mut Parser, op: UnaryOperator, strength: u8) -> Result<Expr> {
    parser.advance_token();
    Ok(Expr::UnaryOp { op, expr: Box::new(parser.parse_subexpr(strength)?) })
}

fn after_word(parser: &mut Parser, keyword: Keyword) -> Result<Option<Expr>> {
    use Keyword::*;
    let next = &parser.peek_nth_token_ref(1).token;
    let is_call = *next == Token::LParen;
    let is_value = matches!(next, Token::SingleQuotedString(_) | Token::Number(..))
        || *next == Token::Minus && unit(&parser.peek_nth_token_ref(3).token).is_some();
    Ok(Some(match keyword {
        NULL | TRUE | FALSE => Expr::Value(parser.parse_value()?),
        // Left to itself, sqlparser would hide a fault in these by trying the word as a name.
        CASE => past_word(parser).parse_case_expr()?,
        CAST => past_word(parser).parse_cast_expr(CastKind::Cast)?,
        TRY_CAST if is_call => past_word(parser).parse_cast_expr(CastKind::TryCast)?,
        EXISTS if is_call => past_word(parser).parse_exists_expr(false)?,
        NOT => unary(parser, UnaryOperator::Not, strength::NOT)?,
        VALUES if is_call => Expr::Subquery(parser.parse_query()?),

        MAP if *next == Token::LBrace => return Ok(None),
        ARRAY if *next == Token::LBracket => list(past_word(parser))?,
        ARRAY if is_call => {
            let query = past_word(parser).parse_parenthesized(Parser::parse_query)?;
            internal("array", vec![Expr::Subquery(query)])
        }
        LAMBDA => {
            parser.advance_token();
            let parameters = parser.parse_comma_separated(Parser::parse_identifier)?;
            parser.expect_token(&Token::Colon)?;
            lambda(&parameters, parser.parse_expr()?)
        }
        INTERVAL if is_call || is_value => interval(parser)?,
        EXTRACT | POSITION | SUBSTRING | TRIM | OVERLAY | COLUMNS if is_call => {
            parser.advance_token();
            let mut name = Ident::with_span(parser.get_current_token().span, "");
            let (function, arguments) = parser.parse_parenthesized(|p| special_call(p, keyword))?;
            name.value = function.to_owned();
            call(name, arguments)
        }
        LEFT | RIGHT if is_call => name_or_call(parser)?,
        _ if is_reserved(keyword) => {
            return parser.expected_ref("an expression", parser.peek_token_ref());
        }
        _ => match types::literal(parser)? {
            Some(literal) => literal,
            None => name_or_call(parser)?,
        },
    }))
}

fn past_word<'p, 'd>(parser: &'p mut Parser<'d>) -> &'p mut Parser<'d> {
    parser.advance_token();
    parser
}

fn name_or_call(parser: &mut Parser) -> Result<Expr> {
    let name = parser.parse_identifier()?;
    match parser.peek_token_ref().token {
        Token::LParen => parser.parse_function(ObjectName::from(vec![name])),
        _ => Ok(Expr::Identifier(name)),
    }
}

/// The inside of a call that has keywords between its arguments.
fn special_call(
    parser: &mut Parser,
    function: Keyword,
) -> Result<(&'static str, Vec<FunctionArgExpr>)> {
    use Keyword::*;
    let after = |parser: &mut Parser, keyword| match parser.parse_keyword(keyword)
        || parser.consume_token(&Token::Comma)
    {
        true => parser.parse_expr().map(Some),
        false => Ok(None),
    };
    let (name, arguments) = match function {
        COLUMNS => return Ok(("columns", columns(parser)?)),
        EXTRACT => {
            let part = text(parser.parse_identifier()?.value.to_ascii_lowercase());
            ("date_part", vec![Some(part), after(parser, FROM)?])
        }
        POSITION => {
            let needle = parser.parse_subexpr(strength::LIKE)?;
            if !parser.parse_keyword(IN) && !parser.consume_token(&unbracketed_in()) {
                parser.expect_token(&Token::Comma)?;
                ("position", vec![Some(needle), Some(parser.parse_expr()?)])
            } else {
                ("position", vec![Some(parser.parse_expr()?), Some(needle)])
            }
        }
        SUBSTRING => {
            let (whole, start) = (parser.parse_expr()?, after(parser, FROM)?);
            let length = after(parser, FOR)?;
            let first = || Expr::value(Value::Number("1".to_owned(), false));
            let start = if start.is_none() { after(parser, FROM)? } else { start };
            ("substring", vec![Some(whole), start.or_else(|| Some(first())), length])
        }
        OVERLAY => {
            let whole = Some(parser.parse_expr()?);
            (
                "overlay",
                vec![whole, after(parser, PLACING)?, after(parser, FROM)?, after(parser, FOR)?],
            )
        }
        _ => {
            let name = match parser.parse_one_of_keywords(&[BOTH, LEADING, TRAILING]) {
                Some(LEADING) => "ltrim",
                Some(TRAILING) => "rtrim",
                _ => "trim",
            };
            let first = if parser.peek_keyword(FROM) { None } else { Some(parser.parse_expr()?) };
            match parser.peek_keyword(FROM) {
                true => (name, vec![after(parser, FROM)?, first]),
                false => (name, vec![first, after(parser, FROM)?]),
            }
        }
    };
    Ok((name, arguments.into_iter().flatten().map(FunctionArgExpr::Expr).collect()))
}

/// The inside of `COLUMNS`: perhaps a qualifier, then a star, a selector or both.
fn columns(parser: &mut Parser) -> Result<Vec<FunctionArgExpr>> {
    let mut arguments = match parser.parse_select_item()? {
        SelectItem::UnnamedExpr(selector) => vec![FunctionArgExpr::Expr(selector)],
        SelectItem::Wildcard(options) => vec![FunctionArgExpr::WildcardWithOptions(options)],
        SelectItem::QualifiedWildcard(Qualifier::ObjectName(table), options) => vec![
            FunctionArgExpr::QualifiedWildcard(table),
            FunctionArgExpr::WildcardWithOptions(options),
        ],
        _ => return parser.expected_ref("a star, a pattern or a list", parser.get_current_token()),
    };
    if parser.consume_token(&Token::Comma) {
        arguments.push(FunctionArgExpr::Expr(parser.parse_expr()?));
    }
    Ok(arguments)
}

fn interval(parser: &mut Parser) -> Result<Expr> {
    parser.advance_token();
    let mut arguments = vec![parser.parse_prefix()?];
    if let Some(unit) = unit(&parser.peek_token_ref().token) {
        parser.advance_token();
        arguments.push(text(unit));
    }
    Ok(internal("interval", arguments))
}

pub(super) fn unit(token: &Token) -> Option<String> {
    let Token::Word(word) = token else { return None };
    let spelt = word.value.to_ascii_lowercase();
    let singular = spelt.strip_suffix('s').unwrap_or(&spelt);
    let is_unit = UNITS.split(' ').any(|unit| unit == spelt || unit == singular);
    (is_unit && word.quote_style.is_none()).then_some(spelt)
}

/// `[a, b]`, or the comprehension `[f(x) FOR x IN list IF test]`.
fn list(parser: &mut Parser) -> Result<Expr> {
    parser.expect_token(&Token::LBracket)?;
    let mut items = parser.parse_comma_separated0(Parser::parse_expr, Token::RBracket)?;
    let comprehension = items.len() == 1 && parser.parse_keyword(Keyword::FOR);
    let list = match items.pop_if(|_| comprehension) {
        Some(result) => {
            let parameters = parser.parse_comma_separated(Parser::parse_identifier)?;
            if !parser.consume_token(&unbracketed_in()) {
                parser.expect_keyword_is(Keyword::IN)?;
            }
            let mut parts = vec![parser.parse_expr()?, lambda(&parameters, result)];
            if parser.parse_keyword(Keyword::IF) {
                parts.push(lambda(&parameters, parser.parse_expr()?));
            }
            internal("comprehension", parts)
        }
        None => Expr::Array(ast::Array { elem: items, named: false }),
    };
    parser.expect_token(&Token::RBracket)?;
    Ok(list)
}

/// Stands for an `IN` that no bracket follows, which searches a list or a string.
pub(super) fn unbracketed_in() -> Token {
    Token::CustomBinaryOperator("IN".to_owned())
}

fn lambda(parameters: &[Ident], body: Expr) -> Expr {
    let parameter =
        |name: &Ident| ast::LambdaFunctionParameter { name: name.clone(), data_type: None };
    Expr::Lambda(ast::LambdaFunction {
        params: ast::OneOrManyWithParens::Many(parameters.iter().map(parameter).collect()),
        body: Box::new(body),
        syntax: ast::LambdaSyntax::LambdaKeyword,
    })
}

pub(super) fn text(value: String) -> Expr {
    Expr::value(Value::SingleQuotedString(value))
}

pub(super) fn internal(name: &str, arguments: Vec<Expr>) -> Expr {
    let name = Ident { quote_style: Some(INTERNAL), ..Ident::new(name) };
    call(name, arguments.into_iter().map(FunctionArgExpr::Expr).collect())
}

fn call(name: Ident, arguments: Vec<FunctionArgExpr>) -> Expr {
    Expr::Function(ast::Function {
        name: ObjectName::from(vec![name]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(ast::FunctionArgumentList {
            duplicate_treatment: None,
            args: arguments.into_iter().map(FunctionArg::Unnamed).collect(),
            clauses: Vec::new(),
        }),
        within_group: Vec::new(),
        filter: None,
        null_treatment: None,
        over: None,
    })
}

pub(super) fn keyword(token: &TokenWithSpan) -> Keyword {
    match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// Whether a word cannot be a name unless it is quoted.
pub(super) fn is_reserved(keyword: Keyword) -> bool {
    use Keyword::*;
    matches!(
        keyword,
        ALL | AND
            | ANTI
            | ANY
            | ARRAY
            | AS
            | ASC
            | ASOF
            | BETWEEN
            | BOTH
            | BY
            | CASE
            | CAST
            | COLLATE
            | CREATE
            | CROSS
            | DEFAULT
            | DESC
            | DISTINCT
            | ELSE
            | END
            | EXCEPT
            | FALSE
            | FETCH
            | FOR
            | FROM
            | FULL
            | GLOBAL
            | GROUP
            | HAVING
            | ILIKE
            | IN
            | INNER
            | INTERSECT
            | INTO
            | IS
            | JOIN
            | LAMBDA
            | LATERAL
            | LEADING
            | LEFT
            | LIKE
            | LIMIT
            | NATURAL
            | NOT
            | NULL
            | OFFSET
            | ON
            | OR
            | ORDER
            | OUTER
            | PIVOT
            | QUALIFY
            | RETURNING
            | RIGHT
            | SELECT
            | SEMI
            | SIMILAR
            | SOME
            | TABLE
            | TABLESAMPLE
            | THEN
            | TO
            | TRAILING
            | TRUE
            | UNION
            | UNPIVOT
            | USING
            | WHEN
            | WHERE
            | WINDOW
            | WITH
    )
}
