//! Writes DuckDB's rows as JSON.

use super::ffi::{Chunk, Stream};
use super::vector::{Column, Integers, Texts, Values};
use crate::engine::json::{Json, NANOS_PER_DAY};
use crate::engine::rows::RowWriter;
use crate::engine::{EngineError, Query, Rows, Sink};

type Result<T> = std::result::Result<T, EngineError>;

/// `TIMETZ` keeps this number minus its offset in the low bits, and microseconds above them.
const LARGEST_OFFSET: i64 = 16 * 3600 - 1;
const OFFSET_BITS: u32 = 24;

/// Reads `first` and the chunks after it, no further than the limits of `query` need.
pub fn read_rows<'c>(
    mut stream: Stream<'c>,
    first: Option<Chunk<'c>>,
    query: Query<'_>,
    sink: Option<&mut Sink<'_>>,
) -> Result<Rows> {
    let mut writer = RowWriter::new(query, stream.column_names()?.len(), sink)?;
    let mut next = first;
    while let Some(mut chunk) = next {
        let row_count = chunk.row_count()?;
        let columns = chunk.columns(stream.casts, query.numbers)?;
        for row in 0..row_count {
            if !writer.push(|json, column| write(json, at(&columns, column)?, row))? {
                return writer.finish();
            }
        }
        next = stream.next_chunk()?;
    }
    writer.finish()
}

fn write(json: &mut Json, column: &Column<'_>, row: usize) -> Result<()> {
    if column.is_null(row) {
        json.raw("null");
        return Ok(());
    }
    match &column.values {
        Values::Null => json.raw("null"),
        Values::Boolean(values) => json.raw(if *at(values, row)? == 0 { "false" } else { "true" }),
        Values::Exact(unscaled, scale) => exact(json, unscaled, row, *scale)?,
        Values::Float(values) => json.double((*at(values, row)?).into())?,
        Values::Double(values) => json.double(*at(values, row)?)?,
        Values::Text(texts) => json.string(text(texts, row)?)?,
        Values::Digits(texts) => json.digits(text(texts, row)?)?,
        Values::Date(days) => match *at(days, row)? {
            days if days.unsigned_abs() == i32::MAX.unsigned_abs() => infinity(json, days < 0),
            days => json.date(days.into())?,
        },
        Values::Time { ticks, nanos_per_tick } => {
            json.time(at(ticks, row)?.saturating_mul(*nanos_per_tick), None);
        }
        Values::TimeWithZone(values) => {
            let bits = *at(values, row)?;
            let micros = (bits >> OFFSET_BITS).cast_signed();
            let offset = LARGEST_OFFSET - (bits % (1 << OFFSET_BITS)).cast_signed();
            json.time(micros * 1000, Some(offset));
        }
        Values::Timestamp { ticks, nanos_per_tick, zoned } => match *at(ticks, row)? {
            ticks if ticks.unsigned_abs() == i64::MAX.unsigned_abs() => infinity(json, ticks < 0),
            ticks => {
                let per_day = NANOS_PER_DAY / nanos_per_tick;
                let nanos = ticks.rem_euclid(per_day) * nanos_per_tick;
                json.timestamp(ticks.div_euclid(per_day), nanos, zoned.then_some(0))?;
            }
        },
        Values::Interval(values) => {
            let value = at(values, row)?;
            json.interval(value.months.into(), value.days.into(), i128::from(value.micros) * 1000)?;
        }
        Values::List(entries, elements) => {
            let entry = at(entries, row)?;
            list(json, elements, entry.offset as usize, entry.length as usize)?;
        }
        Values::Array(length, elements) => list(json, elements, row * length, *length)?,
        Values::Struct(keys, fields) => {
            json.object(keys, |json, field| write(json, at(fields, field)?, row))?;
        }
        Values::Tuple(fields) => json.array(fields, |json, field| write(json, field, row))?,
        Values::Union(tags, members) => write(json, at(members, (*at(tags, row)?).into())?, row)?,
    }
    Ok(())
}

fn exact(json: &mut Json, unscaled: &Integers<'_>, row: usize, scale: u8) -> Result<()> {
    let value: i64 = match unscaled {
        Integers::I8(values) => (*at(values, row)?).into(),
        Integers::I16(values) => (*at(values, row)?).into(),
        Integers::I32(values) => (*at(values, row)?).into(),
        Integers::I64(values) => *at(values, row)?,
        Integers::U8(values) => (*at(values, row)?).into(),
        Integers::U16(values) => (*at(values, row)?).into(),
        Integers::U32(values) => (*at(values, row)?).into(),
        Integers::U64(values) => return json.integer(*at(values, row)?),
        Integers::I128(values) => {
            let value = at(values, row)?;
            return json.decimal(i128::from(value.upper) << 64 | i128::from(value.lower), scale);
        }
        Integers::U128(values) => {
            let value = at(values, row)?;
            return json.integer(u128::from(value.upper) << 64 | u128::from(value.lower));
        }
    };
    json.decimal(value, scale)
}

fn list(json: &mut Json, elements: &Column<'_>, first: usize, length: usize) -> Result<()> {
    json.array((first..).take(length), |json, element| write(json, elements, element))
}

fn infinity(json: &mut Json, negative: bool) {
    json.raw(if negative { "\"-infinity\"" } else { "\"infinity\"" });
}

fn text<'a>(texts: &'a Texts<'_>, row: usize) -> Result<&'a str> {
    str::from_utf8(texts.get(row).ok_or_else(too_short)?).map_err(EngineError::other)
}

#[inline]
fn at<T>(values: &[T], index: usize) -> Result<&T> {
    values.get(index).ok_or_else(too_short)
}

#[cold]
fn too_short() -> EngineError {
    EngineError::other("a vector has fewer values than its rows need")
}
