//! Dates and times in ISO 8601, over a wider range than a date library has.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::{Json, Numbers};
use crate::engine::EngineError;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub const NANOS_PER_DAY: i64 = SECONDS_PER_DAY * NANOS_PER_SECOND;
const SECONDS_PER_DAY: i64 = 86_400;

/// The Gregorian calendar repeats every 400 years.
const DAYS_PER_CYCLE: i64 = 146_097;

impl Json {
    /// `days` counts from 1970-01-01.
    pub fn date(&mut self, days: i64) -> Result<(), EngineError> {
        self.raw("\"");
        self.calendar_day(days)?;
        self.raw("\"");
        Ok(())
    }

    /// `offset` is in seconds east of UTC, for a type that has a zone.
    pub fn time(&mut self, nanos: i64, offset: Option<i64>) {
        self.raw("\"");
        self.clock(nanos, offset);
        self.raw("\"");
    }

    pub fn timestamp(
        &mut self,
        days: i64,
        nanos: i64,
        offset: Option<i64>,
    ) -> Result<(), EngineError> {
        self.raw("\"");
        self.calendar_day(days)?;
        self.raw(if self.numbers == Numbers::Written { " " } else { "T" });
        self.clock(nanos, offset);
        self.raw("\"");
        Ok(())
    }

    /// Months, days and nanoseconds stay apart, since none is a fixed number of another.
    pub fn interval(&mut self, months: i64, days: i64, nanos: i128) -> Result<(), EngineError> {
        self.array([months.into(), days.into(), nanos], Self::integer)
    }

    fn calendar_day(&mut self, days: i64) -> Result<(), EngineError> {
        let in_first_cycle =
            Timestamp::from_second(days.rem_euclid(DAYS_PER_CYCLE) * SECONDS_PER_DAY);
        let date = Offset::UTC.to_datetime(in_first_cycle.map_err(EngineError::other)?);
        self.year(i64::from(date.year()) + 400 * days.div_euclid(DAYS_PER_CYCLE));
        self.padded::<2>("-", date.month().into());
        self.padded::<2>("-", date.day().into());
        Ok(())
    }

    pub(super) fn year(&mut self, year: i64) {
        if (0..=9999).contains(&year) {
            self.padded::<4>("", year);
        } else {
            self.raw(&format!("{year:+07}"));
        }
    }

    fn clock(&mut self, nanos: i64, offset: Option<i64>) {
        let seconds = nanos / NANOS_PER_SECOND;
        self.padded::<2>("", seconds / 3600);
        self.padded::<2>(":", seconds / 60 % 60);
        self.padded::<2>(":", seconds % 60);
        match nanos % NANOS_PER_SECOND {
            0 => {}
            fraction if fraction % 1000 == 0 => self.padded::<6>(".", fraction / 1000),
            fraction => self.padded::<9>(".", fraction),
        }
        let Some(offset) = offset else { return };
        self.padded::<2>(if offset < 0 { "-" } else { "+" }, offset / 3600);
        self.padded::<2>(":", offset / 60 % 60);
        if offset % 60 != 0 {
            self.padded::<2>(":", offset % 60);
        }
    }

    /// Writes `prefix`, then the last `WIDTH` digits of `value`.
    #[inline]
    fn padded<const WIDTH: usize>(&mut self, prefix: &str, value: i64) {
        let mut digits = [b'0'; WIDTH];
        let mut rest = value.unsigned_abs();
        for digit in digits.iter_mut().rev() {
            *digit += (rest % 10) as u8;
            rest /= 10;
        }
        self.raw(prefix);
        self.bytes.extend_from_slice(&digits);
    }
}
