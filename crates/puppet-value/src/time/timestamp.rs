//! A point in time.

use std::fmt;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::time::{Time, Zone, strftime};
use cm_value::{Kind, Value};

use super::timespan::{Timespan, too_long};
use super::{formats_in, strptime, zone};
use crate::describe::describe;
use crate::object::Object;

const FORMATS: [&str; 10] = [
    "%FT%T.%N %Z",
    "%FT%T %Z",
    "%F %T.%N %Z",
    "%F %T %Z",
    "%F %Z",
    "%FT%T.%N",
    "%FT%T",
    "%F %T.%N",
    "%F %T",
    "%F",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(Time);

impl Timestamp {
    /// Gives nothing beyond the year 9999.
    pub fn after_1970(span: Timespan) -> Option<Self> {
        Time::from_nanoseconds(span.nanoseconds()).ok().map(Self)
    }

    pub fn since_1970(self) -> Timespan {
        Timespan::new(self.0.nanoseconds()).unwrap_or(Timespan::from_seconds(0))
    }

    /// Reads seconds since 1970, a string in a usual format, or a hash with a string and a format.
    pub(crate) fn from_bound(value: &Value) -> Result<Self, Diagnostic> {
        match (value.kind(), value.get("string"), Object::of(value)) {
            (Kind::Int(_) | Kind::Float(_), ..) => {
                Self::after_1970(Timespan::from_bound(value)?).ok_or_else(too_long)
            }
            (Kind::Str(_), ..) => Self::parse(value, None, None),
            (_, Some(text), _) => Self::parse(
                text,
                value.get("format"),
                value.get("timezone").and_then(Value::as_str),
            ),
            (.., Some(Object::Timestamp(time))) => Ok(*time),
            _ => Err(Diagnostic::error(format!("{} is not a timestamp", describe(value)))),
        }
    }

    /// With `zone`, the text may not name a zone of its own.
    pub(crate) fn parse(
        text: &Value,
        formats: Option<&Value>,
        zone: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        for format in formats_in(formats, &FORMATS) {
            cm_ruby_library::limits::check()?;
            let Some(found) = strptime::read(text.as_str().unwrap_or_default(), format)? else {
                continue;
            };
            if zone.is_some() && found.zone.is_some() {
                continue;
            }
            let year = found
                .year
                .ok_or_else(|| Diagnostic::error("the format of a timestamp needs a year"))?;
            let (month, day) = (found.month.unwrap_or(1), found.day.unwrap_or(1));
            let parts = [year, month, day, found.hour, found.minute, found.second];
            let time = Time::from_parts(parts, read_zone(zone.or(found.zone))?)?;
            return Ok(Self(time.add_nanoseconds(found.nanosecond.into())?));
        }
        Err(Diagnostic::error(format!("{} cannot be read as a timestamp", describe(text)))
            .hint("without a format, write `2024-02-29T13:05:09 +01:00` or `2024-02-29`"))
    }

    /// Without a zone, the time is shown in UTC.
    pub fn format(self, format: &str, zone: Option<&str>) -> Result<String, Diagnostic> {
        Ok(strftime(&self.0.in_zone(read_zone(zone)?)?, format)?)
    }
}

fn read_zone(name: Option<&str>) -> Result<Zone, Diagnostic> {
    match name {
        None | Some("" | "-00:00") => Ok(Zone::Utc),
        Some(name) => zone::offset(name).map(Zone::Offset),
    }
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Self(time)
    }
}

impl std::hash::Hash for Timestamp {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.nanoseconds().hash(state);
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Only a compile that has passed its limits fails here, and that is never finished.
        f.write_str(&self.format(FORMATS[0], None).unwrap_or_default())
    }
}
