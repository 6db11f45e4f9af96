//! What a project declares about right answers. Proving it is the job of [`crate::rules`].

use std::fmt;

use super::{ColumnRef, ModelId, Name, Place, RelationshipId, ViewId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub id: Name,
    /// `when: aggregated`.
    pub only_aggregated: bool,
    pub on_violation: OnViolation,
    /// The models of `except_models` and of `covers.except_models`.
    pub except_models: Vec<ModelId>,
    pub kind: RuleKind,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnViolation {
    #[default]
    Reject,
    /// Run the smallest fix instead.
    Apply,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleKind {
    ExcludeRows(ExcludeRows),
    SaleStatuses(SaleStatuses),
    RequireRateJoin(RateJoin),
    NoFanOut(NoFanOut),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExcludeRows {
    pub column: ColumnRef,
    pub exclude: Excluded,
    /// `covers.reaching`, by default the model of `column`.
    pub anchor: ModelId,
    /// The relationships to follow where several paths reach the anchor.
    pub through: Vec<RelationshipId>,
    pub unless_addresses_column: bool,
    /// SQL predicates, with columns written `model.column`.
    pub unless_filtered_by: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Excluded {
    Values(Vec<Scalar>),
    NotNull,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SaleStatuses {
    pub column: ColumnRef,
    /// Members of `domain`, spelt as they are there.
    pub values: Vec<Scalar>,
    pub domain: Vec<Scalar>,
    pub overridable_by_caller: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RateJoin {
    pub amounts: Vec<Amount>,
    pub rate: Rate,
    /// `match: single`.
    pub single: bool,
    pub base_currency: Option<Name>,
    pub unless_groups_by_currency: bool,
    pub unless_filters_currency_literal: bool,
}

impl RateJoin {
    /// The declaration that lists `column` as an amount.
    pub fn amount(&self, column: ColumnRef) -> Option<&Amount> {
        self.amounts.iter().find(|amount| amount.columns.contains(&column))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amount {
    pub columns: Vec<ColumnRef>,
    pub currency: ColumnRef,
    pub dates: Vec<ColumnRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub model: ModelId,
    pub currency: ColumnRef,
    pub date: ColumnRef,
    pub value: ColumnRef,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoFanOut {
    /// Empty means every model.
    pub models: Vec<ModelId>,
}

/// A declared value, in the type of the column that it is compared with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool(bool),
    /// Decimal digits with no exponent and no needless zero, so equal numbers have equal text.
    Number(Name),
    Text(Name),
}

impl Scalar {
    /// Readers of JSON take a number as a double, so one that this would change stays text.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(truth) => (*truth).into(),
            Self::Text(text) => text.as_str().into(),
            Self::Number(digits) => {
                let survives = |it: f64| ryu_js::Buffer::new().format(it) == digits.as_str();
                let number = digits.parse().ok().filter(|_| digits.parse().is_ok_and(survives));
                number.unwrap_or_else(|| digits.as_str().into())
            }
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Number(text) | Self::Text(text) => f.write_str(text),
        }
    }
}

/// A caveat that cannot be checked, reported whenever one of its models or views is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Semantic {
    pub id: Name,
    pub models: Vec<ModelId>,
    pub views: Vec<ViewId>,
    pub note: String,
    pub place: Place,
}

/// A function of the database's own that callers may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedFunction {
    pub name: Name,
    pub kind: FunctionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Scalar,
    Aggregate,
    Window,
    Table,
}
