//! Sees DuckDB's vectors as typed slices.
#![allow(unsafe_code, reason = "this is the edge of DuckDB's C API")]

use std::{mem, ptr, slice};

use libduckdb_sys::v2::{self as sys, DUCKDB_V2_LOGICAL_TYPE_ID as Id};
use smol_str::SmolStr;

use super::ffi::{Casts, Chunk, Owned, call, get, text};
use crate::engine::json::Keys;
use crate::engine::{EngineError, Numbers};

type Result<T> = std::result::Result<T, EngineError>;

/// One flat vector.
pub struct Column<'a> {
    /// A bit for each row, clear if it is NULL. Empty if no row is.
    validity: &'a [u64],
    pub values: Values<'a>,
    /// The owner of `values`, if they are the result of a cast.
    _cast: Option<Owned<sys::_duckdb_v2_data_chunk>>,
}

pub enum Values<'a> {
    Null,
    Boolean(&'a [u8]),
    /// Integers and decimals: the unscaled values, and the scale.
    Exact(Integers<'a>, u8),
    Float(&'a [f32]),
    Double(&'a [f64]),
    Text(Texts<'a>),
    /// Integers of any size, in decimal.
    Digits(Texts<'a>),
    Date(&'a [i32]),
    Time {
        ticks: &'a [i64],
        nanos_per_tick: i64,
    },
    TimeWithZone(&'a [u64]),
    Timestamp {
        ticks: &'a [i64],
        nanos_per_tick: i64,
        zoned: bool,
    },
    Interval(&'a [sys::duckdb_v2_interval_t]),
    List(&'a [sys::duckdb_v2_list_entry], Box<Column<'a>>),
    /// Lists that all have this length.
    Array(usize, Box<Column<'a>>),
    Struct(Keys, Vec<Column<'a>>),
    Tuple(Vec<Column<'a>>),
    /// Each row's tag, and the members.
    Union(&'a [u8], Vec<Column<'a>>),
}

pub enum Integers<'a> {
    I8(&'a [i8]),
    I16(&'a [i16]),
    I32(&'a [i32]),
    I64(&'a [i64]),
    I128(&'a [sys::duckdb_v2_hugeint_t]),
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    U64(&'a [u64]),
    U128(&'a [sys::duckdb_v2_uhugeint_t]),
}

pub struct Texts<'a> {
    validity: &'a [u64],
    entries: &'a [sys::duckdb_v2_bytes],
}

impl Texts<'_> {
    /// `None` for a NULL, whose entry may point anywhere.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        let entry = &self.entries.get(row).filter(|_| is_valid(self.validity, row))?.value;
        // SAFETY: both forms start with the length, which tells them apart; a valid row's bytes
        // live as long as its vector.
        unsafe {
            let length = entry.inlined.length;
            let start = if length <= sys::DUCKDB_V2_BYTES_INLINE_LENGTH {
                entry.inlined.inlined.as_ptr()
            } else {
                entry.pointer.ptr.cast_const()
            };
            Some(slice::from_raw_parts(start.cast(), length as usize))
        }
    }
}

impl Column<'_> {
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        !is_valid(self.validity, row)
    }
}

#[inline]
fn is_valid(validity: &[u64], row: usize) -> bool {
    validity.get(row / 64).is_none_or(|word| word >> (row % 64) & 1 == 1)
}

impl Chunk<'_> {
    pub fn row_count(&self) -> Result<usize> {
        // SAFETY: the handle is live.
        Ok(unsafe { get!(duckdb_v2_data_chunk_get_size(self.0.0)) }? as usize)
    }

    /// Takes `&mut`, since flattening a vector ends any earlier view of it.
    pub fn columns<'a>(
        &'a mut self,
        casts: &'a Casts,
        numbers: Numbers,
    ) -> Result<Vec<Column<'a>>> {
        let reader = Reader { casts, numbers };
        // SAFETY: the vectors belong to this chunk, which the columns borrow.
        unsafe {
            (0..get!(duckdb_v2_data_chunk_get_vector_count(self.0.0))?)
                .map(|index| reader.column(get!(duckdb_v2_data_chunk_get_vector(self.0.0, index))?))
                .collect()
        }
    }
}

/// Each method needs a `vector` that stays live and unchanged for `'a`.
struct Reader<'a> {
    casts: &'a Casts,
    numbers: Numbers,
}

impl<'a> Reader<'a> {
    unsafe fn column(&self, vector: sys::duckdb_v2_vector_handle) -> Result<Column<'a>> {
        // SAFETY: each arm reads the layout that `duckdb_v2.h` gives for its type.
        unsafe {
            let of = Type::of(vector)?;
            let view = View::of(vector)?;
            let integer = |values| Values::Exact(values, 0);
            let time = |nanos_per_tick| Values::Time { ticks: view.data(), nanos_per_tick };
            let timestamp = |nanos_per_tick, zoned| Values::Timestamp {
                ticks: view.data(),
                nanos_per_tick,
                zoned,
            };
            let child = |index| get!(duckdb_v2_vector_get_child(vector, index));

            let values = match of.id()? {
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_SQLNULL => Values::Null,
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_BOOLEAN => Values::Boolean(view.data()),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TINYINT => integer(Integers::I8(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_SMALLINT => integer(Integers::I16(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_INTEGER => integer(Integers::I32(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_BIGINT => integer(Integers::I64(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_HUGEINT => integer(Integers::I128(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_UTINYINT => integer(Integers::U8(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_USMALLINT => integer(Integers::U16(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_UINTEGER => integer(Integers::U32(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_UBIGINT => integer(Integers::U64(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_UHUGEINT => integer(Integers::U128(view.data())),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_DECIMAL => {
                    let unscaled = match of.number::<u8>(0)? {
                        ..=4 => Integers::I16(view.data()),
                        5..=9 => Integers::I32(view.data()),
                        10..=18 => Integers::I64(view.data()),
                        19.. => Integers::I128(view.data()),
                    };
                    Values::Exact(unscaled, of.number(1)?)
                }
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_FLOAT => Values::Float(view.data()),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_DOUBLE => Values::Double(view.data()),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR => Values::Text(view.texts()),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_DATE => Values::Date(view.data()),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIME => time(1000),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIME_NS => time(1),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIME_TZ => Values::TimeWithZone(view.data()),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_SEC => timestamp(1_000_000_000, false),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_MS => timestamp(1_000_000, false),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP => timestamp(1000, false),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_NS => timestamp(1, false),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ => timestamp(1000, true),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ_NS => timestamp(1, true),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_INTERVAL => Values::Interval(view.data()),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_LIST => {
                    Values::List(view.data(), Box::new(self.column(child(0)?)?))
                }
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_ARRAY => {
                    Values::Array(of.number(1)?, Box::new(self.column(child(0)?)?))
                }
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_MAP => {
                    let entries = child(0)?;
                    View::of(entries)?;
                    let values = Values::Tuple(self.children(entries, 0)?);
                    Values::List(
                        view.data(),
                        Box::new(Column { validity: &[], values, _cast: None }),
                    )
                }
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_STRUCT => {
                    Values::Struct(Keys::new(&of.names()?, self.numbers), self.children(vector, 0)?)
                }
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_TUPLE => Values::Tuple(self.children(vector, 0)?),
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_UNION => {
                    Values::Union(View::of(child(0)?)?.data(), self.children(vector, 1)?)
                }
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_BIGNUM => {
                    return self.cast(vector, &self.casts.varchar, Values::Digits);
                }
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_VARIANT => {
                    return self.cast(vector, &self.casts.json, Values::Text);
                }
                _ => return self.cast(vector, &self.casts.varchar, Values::Text),
            };
            Ok(Column { validity: view.validity, values, _cast: None })
        }
    }

    unsafe fn children(
        &self,
        vector: sys::duckdb_v2_vector_handle,
        first: u64,
    ) -> Result<Vec<Column<'a>>> {
        // SAFETY: a child lives as long as its parent.
        unsafe {
            (first..get!(duckdb_v2_vector_get_child_count(vector))?)
                .map(|index| self.column(get!(duckdb_v2_vector_get_child(vector, index))?))
                .collect()
        }
    }

    /// Has DuckDB spell the values, as `text_type`.
    unsafe fn cast(
        &self,
        vector: sys::duckdb_v2_vector_handle,
        text_type: &Owned<sys::_duckdb_v2_logical_type>,
        values: fn(Texts<'a>) -> Values<'a>,
    ) -> Result<Column<'a>> {
        let factory = self.casts.factory;
        let mode = sys::DUCKDB_V2_CAST_MODE::DUCKDB_V2_CAST_MODE_NORMAL;
        // SAFETY: the target holds text, and the column owns it, lending out bytes only by `&self`.
        unsafe {
            let chunk = get!(duckdb_v2_data_chunk_create(factory, &text_type.0, 1))?;
            let chunk = Owned(chunk, sys::duckdb_v2_data_chunk_destroy);
            let target = get!(duckdb_v2_data_chunk_get_vector(chunk.0, 0))?;
            call!(duckdb_v2_vector_cast(
                factory,
                vector,
                target,
                mode,
                ptr::null_mut(),
                ptr::null_mut()
            ))?;
            let view = View::of(target)?;
            Ok(Column { validity: view.validity, values: values(view.texts()), _cast: Some(chunk) })
        }
    }
}

struct View<'a> {
    raw: sys::duckdb_v2_vector_view,
    validity: &'a [u64],
}

impl<'a> View<'a> {
    /// Flattens `vector`, which must then stay live and unchanged for `'a`.
    unsafe fn of(vector: sys::duckdb_v2_vector_handle) -> Result<Self> {
        // SAFETY: a flat vector's mask, if it has one, has a bit for each row.
        unsafe {
            call!(duckdb_v2_vector_flatten(vector))?;
            let raw: sys::duckdb_v2_vector_view = get!(duckdb_v2_vector_get_view(vector))?;
            Ok(Self { raw, validity: slice_or_empty(raw.validity, raw.count.div_ceil(64)) })
        }
    }

    /// `T` must be the layout of the vector's type.
    unsafe fn data<T>(&self) -> &'a [T] {
        // SAFETY: the caller's promise.
        unsafe { slice_or_empty(self.raw.data.cast(), self.raw.count) }
    }

    /// The vector must hold text.
    unsafe fn texts(&self) -> Texts<'a> {
        // SAFETY: the caller's promise.
        Texts { validity: self.validity, entries: unsafe { self.data() } }
    }
}

/// `start` must be null, or point to `count` values that live for `'a`.
unsafe fn slice_or_empty<'a, T>(start: *const T, count: u64) -> &'a [T] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { slice::from_raw_parts(start, count as usize) } }
}

struct Type(Owned<sys::_duckdb_v2_logical_type>);

impl Type {
    /// `vector` must be live.
    unsafe fn of(vector: sys::duckdb_v2_vector_handle) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { get!(duckdb_v2_vector_get_logical_type(vector)) }?;
        Ok(Self(Owned(handle, sys::duckdb_v2_logical_type_destroy)))
    }

    /// DuckDB passes on internal ids too, and a Rust enum must not hold an undeclared value.
    fn id(&self) -> Result<Id> {
        let mut raw = 0_u32;
        // SAFETY: the handle is live; `Id` is `repr(u32)`, and declares every value in the ranges.
        unsafe {
            call!(duckdb_v2_logical_type_get_id(self.0.0, (&raw mut raw).cast()))?;
            let declared =
                matches!(raw, 1 | 10..=23 | 25..=36 | 39 | 49 | 50 | 100..=102 | 107..=110);
            Ok(if declared {
                mem::transmute::<u32, Id>(raw)
            } else {
                Id::DUCKDB_V2_LOGICAL_TYPE_ID_INVALID
            })
        }
    }

    fn parameter(&self, index: u64) -> Result<(SmolStr, Owned<sys::_duckdb_v2_value>)> {
        let mut name = sys::duckdb_v2_str::default();
        // SAFETY: the handle is live, and the name is copied while it is.
        unsafe {
            let value = get!(duckdb_v2_logical_type_get_param(self.0.0, index, &mut name))?;
            Ok((text(name), Owned(value, sys::duckdb_v2_value_destroy)))
        }
    }

    /// A decimal's width or scale, or an array's length.
    fn number<T: TryFrom<i64, Error: ToString>>(&self, index: u64) -> Result<T> {
        let (_, value) = self.parameter(index)?;
        // SAFETY: the handle is live.
        let number: i64 = unsafe { get!(duckdb_v2_value_get_bigint(value.0)) }?;
        T::try_from(number).map_err(EngineError::other)
    }

    /// The names of a struct's fields.
    fn names(&self) -> Result<Vec<SmolStr>> {
        // SAFETY: the handle is live.
        let count = unsafe { get!(duckdb_v2_logical_type_get_param_count(self.0.0)) }?;
        (0..count).map(|index| Ok(self.parameter(index)?.0)).collect()
    }
}
