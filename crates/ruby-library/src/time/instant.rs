//! An instant, and the zone in which it is shown.
//!
//! A zone with a name, such as `Europe/Paris`, is not supported: its rules would come from the
//! server's files, and a compile must give the same result on every server.

use std::cmp::Ordering;

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::error::{Error, Result};

const NANOSECONDS: i128 = 1_000_000_000;
const DAY: i32 = 86_400;

/// Ruby tells UTC from an offset of zero: only UTC has a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Utc,
    /// The seconds east of UTC.
    Offset(i32),
}

impl Zone {
    /// Reads what `Time#getlocal` takes: `UTC`, `+09:00`, `-0330`, `+09` or a military letter.
    pub fn parse(text: &str) -> Result<Self> {
        let hours = |hours: u8, sign: i32| Ok(Self::Offset(i32::from(hours) * 3600 * sign));
        let (sign, digits) = match text.as_bytes() {
            b"UTC" | b"Z" | b"-00:00" => return Ok(Self::Utc),
            [letter @ b'A'..=b'I'] => return hours(letter - b'A' + 1, 1),
            [letter @ b'K'..=b'M'] => return hours(letter - b'A', 1),
            [letter @ b'N'..=b'Y'] => return hours(letter - b'M', -1),
            [b'+', digits @ ..] => (1, digits),
            [b'-', digits @ ..] => (-1, digits),
            _ => return Err(Error::unsupported("a time zone by name; give an offset like +01:00")),
        };
        let parts = match *digits {
            [a, b] => [a, b, b'0', b'0', b'0', b'0'],
            [a, b, c, d] | [a, b, b':', c, d] => [a, b, c, d, b'0', b'0'],
            [a, b, c, d, e, f] | [a, b, b':', c, d, b':', e, f] => [a, b, c, d, e, f],
            _ => [0; 6],
        };
        let add = |sum, pair: &[u8]| match *pair {
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
                Some(sum * 60 + i32::from((tens - b'0') * 10 + (ones - b'0')))
            }
            _ => None,
        };
        // Ruby checks that the minutes are below 60, but not the seconds.
        let seconds = parts.chunks(2).try_fold(0, add).filter(|_| parts[2] < b'6');
        match seconds {
            Some(0) if sign < 0 => Ok(Self::Utc),
            Some(seconds @ ..DAY) => Ok(Self::Offset(sign * seconds)),
            _ => Err(bad_offset()),
        }
    }

    pub fn seconds(self) -> i32 {
        if let Self::Offset(seconds) = self { seconds } else { 0 }
    }

    fn offset(self) -> Result<Offset> {
        let offset = Offset::from_seconds(self.seconds()).ok();
        offset.filter(|offset| offset.seconds().abs() < DAY).ok_or_else(bad_offset)
    }
}

fn bad_offset() -> Error {
    Error::argument("an offset from UTC must look like +01:00, and be less than a day")
}

fn far_year<E>(_: E) -> Error {
    Error::unsupported("a time beyond the year 9999")
}

/// Two times are equal if they are the same instant, whatever their zones.
#[derive(Debug, Clone, Copy)]
pub struct Time {
    instant: Timestamp,
    zone: Zone,
    local: DateTime,
}

impl Time {
    /// The time in UTC that is so many nanoseconds after the start of 1970.
    pub fn from_nanoseconds(nanoseconds: i128) -> Result<Self> {
        let seconds = i64::try_from(nanoseconds.div_euclid(NANOSECONDS)).map_err(far_year)?;
        let instant = Timestamp::new(seconds, nanoseconds.rem_euclid(NANOSECONDS) as i32);
        Self::at(instant.map_err(far_year)?, Zone::Utc)
    }

    /// `Time.at(seconds).utc`.
    pub fn from_seconds(seconds: i64) -> Result<Self> {
        Self::from_nanoseconds(i128::from(seconds) * NANOSECONDS)
    }

    /// `Time.utc(year, month, day, hour, minute, second)`, or `Time.new` with an offset. The 31st of
    /// a shorter month, the hour 24 and the second 60 run over into what follows.
    pub fn from_parts(parts: [i64; 6], zone: Zone) -> Result<Self> {
        let [year, month @ 1..=12, day @ 1..=31, hour @ 0..=24, minute @ 0..=59, second @ 0..=60] =
            parts
        else {
            return Err(Error::argument("a part of the time is out of range"));
        };
        if hour == 24 && minute + second > 0 {
            return Err(Error::argument("a time cannot be later than 24:00:00"));
        }
        let first = Date::new(year.try_into().map_err(far_year)?, month as i8, 1);
        let seconds = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second;
        let start = DateTime::from(first.map_err(far_year)?);
        let local = start.checked_add(SignedDuration::from_secs(seconds)).map_err(far_year)?;
        let has_run_over = (local.day(), local.second()) != (day as i8, second as i8);
        // `Time.new` lands on other days than `Time.utc` then.
        if has_run_over && zone != Zone::Utc {
            return Err(Error::unsupported(
                "a time with an offset whose day or second does not exist",
            ));
        }
        Self::at(zone.offset()?.to_timestamp(local).map_err(far_year)?, zone)
    }

    fn at(instant: Timestamp, zone: Zone) -> Result<Self> {
        Ok(Self { instant, zone, local: zone.offset()?.to_datetime(instant) })
    }

    /// The same instant, shown in another zone.
    pub fn in_zone(&self, zone: Zone) -> Result<Self> {
        Self::at(self.instant, zone)
    }

    pub fn add_nanoseconds(&self, nanoseconds: i128) -> Result<Self> {
        Self::from_nanoseconds(self.nanoseconds().saturating_add(nanoseconds))?.in_zone(self.zone)
    }

    /// The nanoseconds since the start of 1970 in UTC.
    pub fn nanoseconds(&self) -> i128 {
        self.instant.as_nanosecond()
    }

    /// `to_i`, which rounds down.
    pub fn seconds(&self) -> i64 {
        self.nanoseconds().div_euclid(NANOSECONDS) as i64
    }

    pub fn zone(&self) -> Zone {
        self.zone
    }

    /// The date and the time of day in its zone.
    pub fn local(&self) -> DateTime {
        self.local
    }
}

impl From<Timestamp> for Time {
    fn from(instant: Timestamp) -> Self {
        Self { instant, zone: Zone::Utc, local: Offset::UTC.to_datetime(instant) }
    }
}

impl PartialEq for Time {
    fn eq(&self, other: &Self) -> bool {
        self.instant == other.instant
    }
}

impl Eq for Time {}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Time {
    fn cmp(&self, other: &Self) -> Ordering {
        self.instant.cmp(&other.instant)
    }
}
