//! The grammar of PostgreSQL and of Trino, where it is not DuckDB's.

use std::ops::Range;

use sqlparser::ast::{DataType, Expr, FunctionArguments, Ident, ObjectName, UnaryOperator};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::dialect::strength;
use super::prefix::{self, internal, keyword, text, unary};
use super::rewrite::Rewriter;
use super::tokens::{Shape, TokenId};
use super::types;
use crate::sql::{Dialect, Error, Result};

const OPERATOR_CHARACTERS: &str = "+-*/<>=~!@#%^&|?";

impl Rewriter<'_> {
    /// Rewrites what starts at `index`, and returns where that ends.
    pub(super) fn server_step(&mut self, index: usize, end: usize) -> Result<usize> {
        use Keyword::*;
        let tokens = self.tokens;
        let is_postgres = tokens.dialect() == Dialect::Postgres;
        let previous = tokens.shape(index.wrapping_sub(1));
        let after = tokens.skip(index);
        match tokens.shape(index) {
            Shape::Word(_) | Shape::Open(_)
                if !is_postgres
                    && matches!(previous, Shape::Comma | Shape::Open(_))
                    && tokens.word(after) == "->" =>
            {
                return Ok(self.arrow_lambda(index));
            }
            Shape::Open(close) if close < end => return self.bracket(index, close),
            Shape::Operator if is_symbol(tokens.word(index)) => return self.symbols(index),
            Shape::Text if is_postgres => return self.text(index),
            Shape::Word(VALUES) if !is_postgres => return self.bare_rows(index),
            Shape::Word(TABLE) if tokens.word(index + 1) != "(" => {
                self.emit(index, "SELECT * FROM");
            }
            // PostgreSQL's `EXISTS (SELECT FROM …)`.
            Shape::Word(SELECT)
                if tokens.keyword(index + 1) == FROM
                    && tokens.keyword(index.wrapping_sub(2)) == EXISTS =>
            {
                self.emit(index, "SELECT 0");
            }
            Shape::Word(TABLESAMPLE) => {
                self.emit(index, "TABLESAMPLE ( 0 )");
                return self.sample(index + 1, index);
            }
            Shape::Word(ASYMMETRIC) if previous == Shape::Word(BETWEEN) => {}
            Shape::Word(OVERLAPS) if previous == Shape::Close => self.custom(index, "OVERLAPS"),
            Shape::Word(first @ (NOT | LIKE | ILIKE)) if is_postgres => {
                let like = index + usize::from(first == NOT);
                let symbol = match (first == NOT, tokens.keyword(like)) {
                    (false, LIKE) => Some("~~"),
                    (false, ILIKE) => Some("~~*"),
                    (true, LIKE) => Some("!~~"),
                    (true, ILIKE) => Some("!~~*"),
                    _ => None,
                };
                match symbol.zip(self.quantifier(like + 1)) {
                    Some((symbol, quantifier)) => {
                        self.custom(index, &format!("{symbol} {quantifier}"));
                        return Ok(like + 2);
                    }
                    None => self.keep(index),
                }
            }
            Shape::Word(_) if tokens.is_isnull_test(index) => self.emit(index, "IS NULL"),
            _ => self.keep(index),
        }
        Ok(index + 1)
    }

    /// sqlparser cuts a run of operator characters in other places than the engines do.
    fn symbols(&mut self, index: usize) -> Result<usize> {
        let tokens = self.tokens;
        let dialect = tokens.dialect();
        let mut end = index + 1;
        while is_symbol(tokens.word(end)) && is_symbol(tokens.spelling(end - 1..end + 1)) {
            end += 1;
        }
        let written = tokens.spelling(index..end);
        let before_property = written.strip_suffix('@').filter(|_| self.properties);
        let mut rest = before_property.unwrap_or(written);
        while !rest.is_empty() {
            let symbol = first_operator(dialect, rest);
            rest = rest.get(symbol.len()..).unwrap_or_default();
            if let Some(quantifier) = self.quantifier(end).filter(|_| rest.is_empty()) {
                self.custom(index, &format!("{symbol} {quantifier}"));
                return Ok(end + 1);
            }
            let token = match symbol {
                "+" => Token::Plus,
                "-" => Token::Minus,
                "*" => Token::Mul,
                "/" => Token::Div,
                "%" => Token::Mod,
                "=" => Token::Eq,
                "<>" | "!=" => Token::Neq,
                "<" => Token::Lt,
                "<=" => Token::LtEq,
                ">" => Token::Gt,
                ">=" => Token::GtEq,
                "||" => Token::StringConcat,
                "=>" => Token::RArrow,
                _ if dialect.has_operator(symbol) => Token::CustomBinaryOperator(symbol.to_owned()),
                _ => {
                    let symbol: String = symbol.chars().take(40).collect();
                    let message = format!("`{symbol}` is not a built-in operator of {dialect}");
                    return Err(Error::invalid(message).at(tokens.bytes(index..end)));
                }
            };
            self.push(index, token);
        }
        Ok(if before_property.is_some() { self.property(end - 1) } else { end })
    }

    /// Trino's `VALUES 1, 2` and `VALUES ROW(1, 2)`.
    fn bare_rows(&mut self, values: usize) -> Result<usize> {
        let tokens = self.tokens;
        self.keep(values);
        let mut start = values + 1;
        loop {
            let end = tokens.item_end(start);
            let open = start + usize::from(tokens.keyword(start) == Keyword::ROW);
            let is_row = tokens.word(open) == "("
                && tokens.skip(open) == end
                && !matches!(tokens.keyword(open + 1), Keyword::SELECT | Keyword::WITH);
            let row: Range<usize> = if is_row { open + 1..end - 1 } else { start..end };
            self.emit(start, "(");
            self.copy(row)?;
            self.emit(start, ")");
            if tokens.shape(end) != Shape::Comma {
                return Ok(end);
            }
            self.keep(end);
            start = end + 1;
        }
    }
}

fn is_symbol(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| OPERATOR_CHARACTERS.contains(c))
}

/// An operator is the whole run, but for signs at its end. In PostgreSQL those too belong to it
/// if it has a character that standard SQL has no use for: `*-` is two operators, and `#-` is one.
fn first_operator(dialect: Dialect, run: &str) -> &str {
    let keeps_signs = dialect == Dialect::Postgres && run.contains(|c| "~!@#%^&|?".contains(c));
    match run.trim_end_matches(['+', '-']) {
        _ if keeps_signs => run,
        "" => run.get(..1).unwrap_or(run),
        unsigned => unsigned,
    }
}

/// What an expression can start with. Returns `None` to let sqlparser go on.
pub(super) fn prefix(
    parser: &mut Parser,
    dialect: Dialect,
) -> std::result::Result<Option<Expr>, ParserError> {
    use Keyword::*;
    let first = keyword(parser.peek_token_ref());
    if let Token::CustomBinaryOperator(symbol) = &parser.peek_token_ref().token {
        let op = match symbol.as_str() {
            "~" => UnaryOperator::BitwiseNot,
            "@" => UnaryOperator::PGAbs,
            "|/" => UnaryOperator::PGSquareRoot,
            "||/" => UnaryOperator::PGCubeRoot,
            _ => return Ok(None),
        };
        return unary(parser, op, strength::OTHER).map(Some);
    }
    let next = &parser.peek_nth_token_ref(1).token;
    let is_call = *next == Token::LParen;
    let is_signed = matches!(next, Token::Minus | Token::Plus)
        && matches!(parser.peek_nth_token_ref(2).token, Token::SingleQuotedString(_));
    let is_value = matches!(next, Token::SingleQuotedString(_) | Token::Number(..));
    if first == INTERVAL && (is_call || is_signed || is_value) {
        return interval(parser, dialect).map(Some);
    }

    let mut expr = prefix::parse(parser)?;
    match &mut expr {
        Some(Expr::Function(call)) if is_call => {
            let name = match (dialect, first, &mut call.args) {
                (Dialect::Postgres, EXTRACT, _) => "extract".to_owned(),
                (Dialect::Postgres, TRIM, _) if call.name.to_string() == "trim" => "btrim".into(),
                (Dialect::Trino, POSITION, _) => "strpos".to_owned(),
                // Each field has a function of its own name.
                (Dialect::Trino, EXTRACT, FunctionArguments::List(list)) => {
                    list.args.drain(..1).map(|field| field.to_string().replace('\'', "")).collect()
                }
                _ => return Ok(expr),
            };
            let span = call.name.0.first().and_then(|part| Some(part.as_ident()?.span));
            let span = span.unwrap_or(TokenId(0).span());
            call.name = ObjectName::from(vec![Ident::with_span(span, name)]);
        }
        // Unlike a cast, a literal takes its length, precision or zone from its text.
        Some(Expr::Cast { expr: value, data_type, .. }) if !matches!(first, CAST | TRY_CAST) => {
            match (dialect, types::spelling(data_type)) {
                (Dialect::Postgres, "CHAR" | "CHARACTER") => *data_type = named_type("BPCHAR"),
                (Dialect::Postgres, "BIT") => *data_type = named_type("\"bit\""),
                (Dialect::Trino, name) if name != "DATE" => {
                    return Ok(Some(internal("literal", vec![*value.clone(), text(name.into())])));
                }
                _ => {}
            }
        }
        _ => {}
    }
    Ok(expr)
}

fn named_type(name: &str) -> DataType {
    DataType::Custom(ObjectName::from(vec![Ident::new(name)]), Vec::new())
}

/// `INTERVAL '1' DAY` and `INTERVAL '1-6' YEAR TO MONTH`, and PostgreSQL's `INTERVAL '1 day'`.
fn interval(parser: &mut Parser, dialect: Dialect) -> std::result::Result<Expr, ParserError> {
    parser.advance_token();
    let is_negative = !parser.consume_token(&Token::Plus) && parser.consume_token(&Token::Minus);
    if !matches!(parser.peek_token_ref().token, Token::SingleQuotedString(_)) {
        let expected = "a quoted amount, as in `INTERVAL '1' DAY` or `n * INTERVAL '1' DAY`";
        return parser.expected_ref(expected, parser.peek_token_ref());
    }
    let mut arguments = vec![Expr::Value(parser.parse_value()?)];
    match types::interval_fields(parser)? {
        Some(fields) => arguments.push(text(fields)),
        // PostgreSQL would take `WEEK` or `DAYS` for an alias, and the amount for seconds.
        None if dialect == Dialect::Trino
            || prefix::unit(&parser.peek_token_ref().token).is_some() =>
        {
            let expected = "`YEAR`, `MONTH`, `DAY`, `HOUR`, `MINUTE` or `SECOND`";
            return parser.expected_ref(expected, parser.peek_token_ref());
        }
        None => {}
    }
    let interval = internal("interval", arguments);
    Ok(match is_negative {
        true => Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(interval) },
        false => interval,
    })
}
