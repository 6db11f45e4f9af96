//! How a tool is listed, and how its arguments are read. Language models are loose about types, so
//! whatever has one clear meaning is taken.

use rmcp::model::{JsonObject, Tool, ToolAnnotations, object};
use serde_json::{Value, json};

use crate::cube::{CubeArguments, CubeQuery};

/// What a client is told of a tool.
pub struct Listing {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
}

/// A name, a type and a description.
pub struct Parameter(pub &'static str, pub Kind, pub &'static str);

#[derive(Clone, Copy)]
pub enum Kind {
    RequiredText,
    Text,
    Texts,
    /// With its default.
    Count(Option<usize>),
    Flag,
    Object(&'static [Parameter]),
}

pub const SQL: Parameter =
    Parameter("sql", Kind::RequiredText, "One query over model and view names.");

pub const ROW_LIMIT: Parameter =
    Parameter("limit", Kind::Count(None), "The most rows to return: 1000 by default, up to 10000.");

pub const QUERY_CUBE: Listing = Listing {
    name: "query_cube",
    title: "Query a cube",
    description: "Computes a cube's measures, grouped and filtered by its dimensions. Prefer it to \
        SQL of your own for a metric that a cube defines. The reply is that of `run_sql`.",
    parameters: &[
        Parameter("cube", Kind::Text, "A name from `list_cubes`. Needed."),
        Parameter("measures", Kind::Texts, "At least one."),
        Parameter("dimensions", Kind::Texts, "What to group by."),
        Parameter(
            "time_dimension",
            Kind::Text,
            "`NAME:GRAIN` or `NAME:GRAIN:START,END`, END excluded. GRAIN is year, quarter, month, \
             week, day, hour or minute.",
        ),
        Parameter(
            "filters",
            Kind::Texts,
            "Each `DIMENSION:OP:VALUE`. OP is eq, neq, gt, gte, lt, lte, contains, starts_with, in \
             or not_in (values with commas between), or is_null or is_not_null (no value).",
        ),
        Parameter("order_by", Kind::Texts, "Each `MEMBER:asc` or `MEMBER:desc`."),
        ROW_LIMIT,
        Parameter("offset", Kind::Count(None), "Rows to skip."),
        Parameter("sql_only", Kind::Flag, "Return the SQL and do not run it."),
    ],
};

impl Listing {
    pub fn tool(&self) -> Tool {
        let hints = ToolAnnotations::with_title(self.title).read_only(true).open_world(false);
        Tool::new(self.name, self.description, schema_of(self.parameters))
            .with_title(self.title)
            .with_annotations(hints)
    }
}

fn schema_of(parameters: &[Parameter]) -> JsonObject {
    let properties = parameters.iter().map(|Parameter(name, kind, description)| {
        let mut schema = object(match kind {
            Kind::RequiredText | Kind::Text => json!({"type": "string"}),
            Kind::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Count(None) => json!({"type": "integer", "minimum": 0}),
            Kind::Count(default) => json!({"type": "integer", "minimum": 0, "default": default}),
            Kind::Flag => json!({"type": "boolean", "default": false}),
            Kind::Object(fields) => schema_of(fields).into(),
        });
        schema.insert("description".into(), json!(description));
        ((*name).to_owned(), Value::from(schema))
    });
    let mut schema = object(json!({"type": "object", "properties": Value::from_iter(properties)}));
    let required = parameters.iter().filter(|it| matches!(it.1, Kind::RequiredText));
    let required: Vec<_> = required.map(|parameter| parameter.0).collect();
    schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    schema
}

/// What is wrong with a call's arguments, in words for its caller.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// An argument that is `null` counts as absent, and an unknown one is ignored.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a JsonObject);

impl<'a> Arguments<'a> {
    pub fn required(self, name: &str) -> Result<&'a str, Invalid> {
        self.text(name)?.ok_or_else(|| Invalid(format!("pass the string `{name}`")))
    }

    pub fn text(self, name: &str) -> Result<Option<&'a str>, Invalid> {
        self.read(name, "a string", Value::as_str)
    }

    /// `5`, `5.0` or `"5"`.
    pub fn count(self, name: &str) -> Result<Option<usize>, Invalid> {
        self.read(name, "a whole number, 0 or more", |value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
            (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
        })
    }

    pub fn flag(self, name: &str) -> Result<bool, Invalid> {
        let truth = |it: &Value| it.as_bool().or_else(|| it.as_str()?.to_lowercase().parse().ok());
        Ok(self.read(name, "true or false", truth)?.unwrap_or(false))
    }

    /// A list, the JSON text of one, or a single item.
    pub fn texts(self, name: &str) -> Result<Vec<String>, Invalid> {
        let texts = self.read(name, "a list of strings", |value| match value {
            Value::String(text) if text.trim_start().starts_with('[') => {
                serde_json::from_str(text).ok()
            }
            Value::String(text) if text.trim().is_empty() => Some(Vec::new()),
            Value::String(text) => Some(vec![text.clone()]),
            other => serde_json::from_value(other.clone()).ok(),
        });
        Ok(texts?.unwrap_or_default())
    }

    /// The arguments of [`QUERY_CUBE`]. A query that is to run has no `limit` of its own, so that
    /// its result can say whether more rows exist.
    pub fn cube_query(self) -> Result<CubeQuery, Invalid> {
        let rows = |name| Ok(self.count(name)?.map(|rows| rows.min(isize::MAX as usize) as u64));
        let arguments = CubeArguments {
            cube: self.text("cube")?.map(str::to_owned),
            measures: self.texts("measures")?,
            dimensions: self.texts("dimensions")?,
            time_dimension: self.text("time_dimension")?.map(str::to_owned),
            filters: self.texts("filters")?,
            order_by: self.texts("order_by")?,
            limit: if self.flag("sql_only")? { rows("limit")? } else { None },
            offset: rows("offset")?,
        };
        arguments.parse().map_err(|error| Invalid(error.to_string()))
    }

    fn read<T>(
        self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Invalid> {
        let given = self.0.get(name).filter(|value| !value.is_null());
        let wrong = || Invalid(format!("`{name}` must be {expected}"));
        given.map(|value| read(value).ok_or_else(wrong)).transpose()
    }
}
