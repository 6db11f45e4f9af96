//! Respells the strings and operators that sqlparser reads otherwise than DuckDB.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::rewrite::Rewriter;
use super::tokens::TokenId;
use crate::sql::{Dialect, Error, Result};

impl Rewriter<'_> {
    /// Rewrites the string at `index`, and returns where it ends.
    pub(super) fn text(&mut self, index: usize) -> Result<usize> {
        use Keyword::*;
        let tokens = self.tokens;
        let written = tokens.word(index);
        if tokens.dialect() == Dialect::DuckDb
            && written.starts_with(['e', 'E'])
            && written.replace("\\\\", "").to_ascii_lowercase().contains("\\u")
        {
            // sqlparser reads it as a code point, and DuckDB as a plain `u`.
            return Err(Error::unsupported("`\\u` in a string").at(tokens.span(TokenId(index))));
        }
        let end = self.join_lines(index);
        // A bare string would be all of a frame's bound.
        let may_be_bound = matches!(tokens.keyword(index.wrapping_sub(1)), RANGE | BETWEEN | AND);
        if may_be_bound
            && (tokens.word(end) == "::" || matches!(tokens.keyword(end), PRECEDING | FOLLOWING))
        {
            self.emit(index, "(");
            self.keep(index);
            self.emit(index, ")");
        } else {
            self.keep(index);
        }
        Ok(end)
    }

    /// A string goes on in another that starts on a later line.
    fn join_lines(&mut self, index: usize) -> usize {
        let tokens = self.tokens;
        let gap = |at: usize| {
            tokens.text().get(tokens.span(TokenId(at - 1))?.end..tokens.span(TokenId(at))?.start)
        };
        let mut end = index + 1;
        while let Some([first, .., next]) = self.input.get_mut(index..=end)
            && let (Token::SingleQuotedString(text), Token::SingleQuotedString(more)) =
                (&mut first.token, &next.token)
            && gap(end).is_some_and(|gap| gap.contains('\n'))
        {
            text.push_str(more);
            end += 1;
        }
        end
    }

    pub(super) fn quantifier(&self, index: usize) -> Option<&'static str> {
        match self.tokens.keyword(index) {
            Keyword::ANY | Keyword::SOME => Some("ANY"),
            Keyword::ALL => Some("ALL"),
            _ => None,
        }
    }

    /// Rewrites the `@name` whose sign is at `index`, and returns where it ends.
    pub(super) fn property(&mut self, index: usize) -> usize {
        self.emit(index, "(");
        self.push(index, Token::AtSign);
        self.keep(index + 1);
        self.emit(index, ")");
        index + 2
    }

    /// Rewrites the operator at `index`, and returns where it ends.
    pub(super) fn operator(&mut self, index: usize) -> Result<usize> {
        let tokens = self.tokens;
        let written = tokens.word(index);
        if written == "~"
            && ["+", "-", "*", "/", "//", "%", "^"].contains(&tokens.word(index.wrapping_sub(1)))
        {
            // DuckDB then regroups the arithmetic: to it, `1 + 2 * ~1` is `(1 + 2) * ~1`.
            let error = Error::unsupported("`~` after an arithmetic operator, without brackets,");
            return Err(error.at(tokens.span(TokenId(index))));
        }
        // With `ANY` or `ALL`, a comparison binds more tightly.
        if let Some(quantifier) = self.quantifier(index + 1) {
            self.custom(index, &format!("{written} {quantifier}"));
            return Ok(index + 2);
        }
        if self.properties && matches!(written, "@" | "<@") {
            if written == "<@" {
                self.push(index, Token::Lt);
            }
            return Ok(self.property(index));
        }
        // The open end in `list[1:-:2]`.
        if written == "-" && tokens.word(index + 1) == ":" {
            self.internal(index, "");
            return Ok(index + 1);
        }
        let (spelt, length) = match (tokens.spelling(index..index + 2), written) {
            ("**", _) => ("^", 2),
            (pair @ ("~~~" | "!~~~" | "<->"), _) => (pair, 2),
            (_, one @ ("^" | "&" | "|" | "<<" | ">>" | "&&" | "@>" | "<@" | "^@" | "<=>")) => {
                (one, 1)
            }
            (_, one @ ("->" | "->>" | "~~" | "!~~" | "~~*" | "!~~*" | "!~" | "~*" | "!~*")) => {
                (one, 1)
            }
            _ => {
                self.keep(index);
                return Ok(index + 1);
            }
        };
        self.custom(index, spelt);
        Ok(index + length)
    }
}
