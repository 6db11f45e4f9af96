//! The short text form of a cube query, as tool arguments and flags have it.

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::Value as Json;

use super::{CubeError, CubeQuery, Filter, Operator, Order, TimeDimension};

/// The parts of a cube query as they were typed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CubeArguments {
    pub cube: Option<String>,
    pub measures: Vec<String>,
    pub dimensions: Vec<String>,
    /// `NAME:GRAIN` or `NAME:GRAIN:START,END`.
    pub time_dimension: Option<String>,
    /// Each `NAME:OPERATOR` or `NAME:OPERATOR:VALUE`.
    pub filters: Vec<String>,
    /// Each `MEMBER:asc` or `MEMBER:desc`, or several of those with commas between.
    pub order_by: Vec<String>,
    pub limit: Option<u64>,
    pub offset: Option<u64>,
}

impl CubeArguments {
    pub fn parse(self) -> Result<CubeQuery, CubeError> {
        let Self { cube, measures, dimensions, time_dimension, filters, order_by, limit, offset } =
            self;
        let measures = names(&measures);
        let cube = cube.filter(|_| !measures.is_empty()).ok_or(CubeError::Incomplete)?;
        let time_dimension = time_dimension.filter(|given| !given.trim().is_empty());
        Ok(CubeQuery {
            cube,
            measures,
            dimensions: names(&dimensions),
            time_dimensions: time_dimension.iter().map(|it| time(it)).collect::<Result<_, _>>()?,
            filters: filters.iter().map(|it| filter(it)).collect::<Result<_, _>>()?,
            order_by: names(&order_by).iter().map(|it| order(it)).collect::<Result<_, _>>()?,
            limit,
            offset,
        })
    }
}

fn names(lists: &[String]) -> Vec<String> {
    lists.iter().flat_map(|list| items(list)).map(str::to_owned).collect()
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn time(given: &str) -> Result<TimeDimension, CubeError> {
    let form = "`NAME:GRAIN` or `NAME:GRAIN:START,END`";
    let (dimension, granularity, range) = parts(given, form)?;
    let date_range = range.map(|range| {
        let ends: Vec<_> = items(range).map(str::to_owned).collect();
        ends.try_into().map_err(|_| CubeError::Malformed { given: given.into(), form })
    });
    Ok(TimeDimension { dimension, granularity, date_range: date_range.transpose()? })
}

fn filter(given: &str) -> Result<Filter, CubeError> {
    let (dimension, operator, value) = parts(given, "`NAME:OPERATOR` or `NAME:OPERATOR:VALUE`")?;
    let value = match (operator, value) {
        (_, None) | (Operator::IsNull | Operator::IsNotNull, Some("")) => Json::Null,
        (Operator::In | Operator::NotIn, Some(list)) => items(list).collect(),
        (_, Some(value)) => value.into(),
    };
    Ok(Filter { dimension, operator, value })
}

fn order(given: &str) -> Result<Order, CubeError> {
    let form = "`MEMBER:asc` or `MEMBER:desc`";
    match parts(given, form)? {
        (member, direction, None) => Ok(Order { member, direction }),
        _ => Err(CubeError::Malformed { given: given.into(), form }),
    }
}

/// Splits `NAME:WORD` or `NAME:WORD:REST`, where the word is one of the variants of `W`.
fn parts<'a, W: Deserialize<'a>>(
    given: &'a str,
    form: &'static str,
) -> Result<(String, W, Option<&'a str>), CubeError> {
    let mut parts = given.splitn(3, ':');
    let Some((name, word)) = parts.next().zip(parts.next()) else {
        return Err(CubeError::Malformed { given: given.into(), form });
    };
    let word = W::deserialize(word.trim().into_deserializer());
    let word = word.map_err(|error: serde::de::value::Error| CubeError::UnknownWord {
        given: given.into(),
        cause: error.to_string().replacen("variant", "word", 1),
    })?;
    Ok((name.trim().to_owned(), word, parts.next()))
}
