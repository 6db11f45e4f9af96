//! Cube queries. Each becomes one statement over the project's models, which a pipeline then
//! checks like any other.
//!
//! A caller's values become literals and its names are only looked up, so none of its text is SQL.

mod arguments;
mod members;
mod statement;

pub use arguments::CubeArguments;
pub use members::member_sql;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::project::Name;
use crate::sql;

/// A question to a cube. Its JSON form is that of `wren cube query --from`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CubeQuery {
    pub cube: String,
    #[serde(default)]
    pub measures: Vec<String>,
    #[serde(default)]
    pub dimensions: Vec<String>,
    #[serde(default, alias = "time_dimensions")]
    pub time_dimensions: Vec<TimeDimension>,
    #[serde(default)]
    pub filters: Vec<Filter>,
    #[serde(default, alias = "order_by")]
    pub order_by: Vec<Order>,
    pub limit: Option<u64>,
    pub offset: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TimeDimension {
    pub dimension: String,
    pub granularity: Grain,
    /// The start is included, and the end is not.
    #[serde(alias = "date_range")]
    pub date_range: Option<[String; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grain {
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Hour,
    Minute,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    pub dimension: String,
    pub operator: Operator,
    #[serde(default)]
    pub value: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Eq,
    Neq,
    Gt,
    Gte,
    Lt,
    Lte,
    In,
    NotIn,
    Contains,
    StartsWith,
    IsNull,
    IsNotNull,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    pub member: String,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Asc,
    Desc,
}

/// Why a cube query has no statement. The text quotes only what the caller sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, miette::Diagnostic)]
pub enum CubeError {
    #[error("name a cube and at least one measure")]
    Incomplete,
    #[error("`{given}` is not of the form {form}")]
    Malformed { given: String, form: &'static str },
    #[error("in `{given}`: {cause}")]
    UnknownWord { given: String, cause: String },
    #[error("`{0}` is not an available cube")]
    UnavailableCube(String),
    /// Unknown and withheld members get the same words.
    #[error("`{name}` is not an available {kind} of the cube `{cube}`")]
    UnavailableMember { name: String, kind: &'static str, cube: Name },
    #[error("the filter on `{dimension}` takes {takes}")]
    FilterValue { dimension: String, takes: &'static str },
    #[error("`{0}` must be selected to be ordered by; name a time dimension without its grain")]
    OrderNotSelected(String),
    #[error("`{0}` is ordered by twice")]
    OrderedTwice(String),
    #[error("{}", sql::Limit::Length)]
    TooLong,
    /// The cause may name hidden things, so it is for the operator alone.
    #[error("`{member}` has a faulty definition; `wren context validate` says why")]
    FaultyMember { member: Name, cause: sql::Error },
}
