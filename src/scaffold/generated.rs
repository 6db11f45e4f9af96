//! Columns that the database works out from a denied one, which lineage cannot see.

use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::files::column_name;
use super::{Denied, Draft};
use crate::engine::TableColumn;

/// Adds them to the denied columns.
pub(super) fn deny(drafts: &[Draft], denied: &mut Vec<Denied>) {
    for Draft { name: model, table } in drafts {
        let mut open = Vec::from_iter(table.columns.iter().filter(|it| it.formula.is_some()));
        if open.is_empty() {
            continue;
        }
        let own = denied.iter().filter(|it| it.model == *model);
        let mut sources = Vec::from_iter(own.map(|it| it.column.clone()));
        open.retain(|column| !sources.iter().any(|it| it == column_name(column)));
        while let Some(source) = sources.pop() {
            for column in open.extract_if(.., |column| mentions(column, &source)) {
                let reason = format!("generated from {source:?}");
                sources.push(column_name(column).into());
                denied.push(Denied {
                    model: model.clone(),
                    column: column_name(column).into(),
                    reason,
                });
            }
        }
    }
}

/// A formula that cannot be read may mention anything.
fn mentions(column: &TableColumn, name: &str) -> bool {
    let formula = column.formula.as_deref().unwrap_or_default();
    let is_it = |token: &Token| matches!(token, Token::Word(word) if word.value.trim().eq_ignore_ascii_case(name));
    Tokenizer::new(&GenericDialect, formula).tokenize().ok().is_none_or(|all| all.iter().any(is_it))
}
