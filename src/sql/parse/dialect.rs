//! A dialect's grammar, as sqlparser's hooks let us state it.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::{DataType, Expr};
use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::rewrite::find;
use super::{TokenId, prefix, server, types};
use crate::sql::Dialect::{self as Engine, DuckDb, Postgres, Trino};

/// Binding strengths, weakest first. Every binary operator groups to the left.
pub(super) mod strength {
    pub const OR: u8 = 5;
    pub const AND: u8 = 10;
    pub const NOT: u8 = 15;
    pub const IS: u8 = 17;
    pub const COMPARISON: u8 = 19;
    pub const LIKE: u8 = 20;
    pub const OTHER: u8 = 22;
    pub const BITWISE: u8 = 24;
    pub const SUM: u8 = 30;
    pub const PRODUCT: u8 = 40;
    pub const POWER: u8 = 42;
    pub const COLLATE: u8 = 44;
    pub const AT_TIME_ZONE: u8 = 46;
    pub const SIGN: u8 = 48;
    pub const POSTFIX: u8 = 50;
}

#[derive(Debug)]
pub(super) struct Grammar {
    engine: Engine,
    /// sqlparser backtracks. This bounds its work by the length of the statement.
    attempts_left: Cell<usize>,
    /// In order.
    pub brackets: Vec<(TokenId, Bracket)>,
}

/// What a bracket holds, where sqlparser would take it for a plain expression.
#[derive(Clone, Copy, Debug)]
pub(super) enum Bracket {
    /// A query that starts with another bracket.
    Query,
    /// `(a,)`.
    Single,
}

impl Grammar {
    pub(super) fn new(engine: Engine, tokens: usize) -> Self {
        Self { engine, attempts_left: Cell::new(tokens * 8 + 10_000), brackets: Vec::new() }
    }
}

macro_rules! supports {
    ($($feature:ident),* $(,)?) => {
        $(fn $feature(&self) -> bool { true })*
    };
}

impl Dialect for Grammar {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    supports!(
        support_map_literal_syntax,
        supports_aggregate_order_by_with_empty_args,
        supports_bitwise_shift_operators,
        supports_cte_materialization,
        supports_dictionary_syntax,
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_in_empty_list,
        supports_named_fn_args_with_assignment_operator,
        supports_notnull_operator,
        supports_numeric_literal_underscores,
        supports_order_by_all,
        supports_parens_around_table_factor,
        supports_select_expr_star,
        supports_select_wildcard_exclude,
        supports_select_wildcard_rename,
        supports_select_wildcard_replace,
        supports_tilde_like_match_operator,
        supports_values_as_table_factor,
        supports_window_function_null_treatment_arg,
    );

    fn supports_factorial_operator(&self) -> bool {
        self.engine == DuckDb
    }

    fn supports_trailing_commas(&self) -> bool {
        self.engine == DuckDb
    }

    fn supports_nested_comments(&self) -> bool {
        self.engine != Trino
    }

    fn supports_string_escape_constant(&self) -> bool {
        self.engine != Trino
    }

    fn supports_unicode_string_literal(&self) -> bool {
        self.engine != DuckDb
    }

    /// In `a JOIN b JOIN c ON … ON …`, the second join is inside the first.
    fn supports_left_associative_joins_without_parens(&self) -> bool {
        false
    }

    fn supports_string_literal_column_alias(&self, explicit: bool) -> bool {
        explicit
    }

    fn supports_string_literal_table_alias(&self, explicit: bool) -> bool {
        explicit
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        matches!(c, '"' | '`')
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_ascii_alphabetic() || c == '_' || !(c.is_ascii() || c.is_whitespace())
    }

    fn is_identifier_part(&self, c: char) -> bool {
        self.is_identifier_start(c) || c.is_ascii_digit() || c == '$'
    }

    /// sqlparser asks this after a comma, to tell a trailing one.
    fn is_column_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        use Keyword::*;
        !matches!(
            keyword,
            SELECT
                | FROM
                | WHERE
                | GROUP
                | HAVING
                | WINDOW
                | QUALIFY
                | ORDER
                | LIMIT
                | OFFSET
                | FETCH
                | UNION
                | INTERSECT
                | EXCEPT
                | FOR
        )
    }

    fn is_table_factor(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        self.is_column_alias(keyword, parser)
    }

    fn is_select_item_alias(&self, explicit: bool, keyword: &Keyword, _: &mut Parser) -> bool {
        explicit || !prefix::is_reserved(*keyword)
    }

    fn is_table_factor_alias(&self, explicit: bool, keyword: &Keyword, _: &mut Parser) -> bool {
        explicit || !prefix::is_reserved(*keyword)
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let Some(left) = self.attempts_left.get().checked_sub(1) else {
            return Some(Err(ParserError::RecursionLimitExceeded));
        };
        self.attempts_left.set(left);
        let next = parser.peek_token_ref();
        let bracket = TokenId::of(next.span).filter(|_| next.token == Token::LParen);
        match bracket.and_then(|bracket| find(&self.brackets, bracket)) {
            Some(Bracket::Query) => {
                Some(parser.parse_parenthesized(Parser::parse_query).map(Expr::Subquery))
            }
            Some(Bracket::Single) => Some(
                parser
                    .parse_parenthesized(|p| p.parse_comma_separated(Parser::parse_expr))
                    .map(Expr::Tuple),
            ),
            None if self.engine == DuckDb => prefix::parse(parser).transpose(),
            None => server::prefix(parser, self.engine).transpose(),
        }
    }

    fn parse_data_type(&self, parser: &mut Parser) -> Option<Result<DataType, ParserError>> {
        Some(types::parse(parser, self.engine))
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::UnaryNot => strength::NOT,
            Precedence::Between | Precedence::Like => strength::LIKE,
            // A colon is no operator here, so a subscript's bound is any expression.
            Precedence::Colon => 0,
            _ => strength::SIGN,
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        use Keyword::*;
        use strength as s;
        let following = || prefix::keyword(parser.peek_nth_token_ref(1));
        Some(Ok(match &parser.peek_token_ref().token {
            Token::Word(word) => match word.keyword {
                OR => s::OR,
                AND => s::AND,
                IS | NOTNULL => s::IS,
                NOT if following() == NULL => s::IS,
                NOT if matches!(following(), IN | BETWEEN | LIKE | ILIKE | SIMILAR) => s::LIKE,
                IN | BETWEEN | LIKE | ILIKE | SIMILAR => s::LIKE,
                COLLATE if self.engine == Postgres => s::AT_TIME_ZONE + 1,
                COLLATE => s::COLLATE,
                AT if following() == TIME => s::AT_TIME_ZONE,
                _ => 0,
            },
            Token::Eq | Token::DoubleEq | Token::Neq => s::COMPARISON,
            Token::Lt | Token::LtEq | Token::Gt | Token::GtEq => s::COMPARISON,
            Token::Tilde => s::LIKE,
            Token::StringConcat => s::OTHER,
            Token::Plus | Token::Minus => s::SUM,
            Token::Mul | Token::Div | Token::DuckIntDiv | Token::Mod => s::PRODUCT,
            Token::DoubleColon | Token::ExclamationMark => s::POSTFIX,
            Token::CustomBinaryOperator(operator) => match operator.as_str() {
                "^" => s::POWER,
                _ if self.engine != DuckDb => s::OTHER,
                "&" | "|" | "<<" | ">>" => s::BITWISE,
                text if text.contains('~') || text.ends_with("IN") => s::LIKE,
                _ => s::OTHER,
            },
            _ => 0,
        }))
    }
}
