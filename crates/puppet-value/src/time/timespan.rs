//! A length of time.

use std::fmt;

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Value};

use super::formats_in;
use super::span_format::{SECOND, SpanFormat};
use crate::describe::describe;
use crate::object::Object;

const FORMATS: [&str; 8] = [
    "%D-%H:%M:%S.%-N",
    "%H:%M:%S.%-N",
    "%M:%S.%-N",
    "%S.%-N",
    "%D-%H:%M:%S",
    "%H:%M:%S",
    "%D-%H:%M",
    "%S",
];

/// The fields that a span can be made from, each with how many of it the one before holds.
const FIELDS: [(&str, i128); 7] = [
    ("days", 1),
    ("hours", 24),
    ("minutes", 60),
    ("seconds", 60),
    ("milliseconds", 1000),
    ("microseconds", 1000),
    ("nanoseconds", 1000),
];

/// It has at most 2^100 nanoseconds, so sums and differences cannot overflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timespan(i128);

impl Timespan {
    pub fn new(nanoseconds: i128) -> Option<Self> {
        if nanoseconds.unsigned_abs() <= 1 << 100 { Some(Self(nanoseconds)) } else { None }
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self(i128::from(seconds) * SECOND)
    }

    pub fn from_float(seconds: f64) -> Option<Self> {
        if seconds.is_nan() { None } else { Self::new((seconds * 1e9) as i128) }
    }

    /// Adds up days, hours, minutes, seconds, milliseconds, microseconds and nanoseconds.
    pub(crate) fn from_fields(counts: impl IntoIterator<Item = i64>) -> Result<Self, Diagnostic> {
        let counts = counts.into_iter().chain(std::iter::repeat(0));
        let add = |sum: i128, ((_, factor), count): (&(&str, i128), i64)| {
            sum * factor + i128::from(count)
        };
        Self::new(FIELDS.iter().zip(counts).fold(0, add)).ok_or_else(too_long)
    }

    /// Reads seconds, a string in a usual format, or a hash of fields or of a string and a format.
    pub(crate) fn from_bound(value: &Value) -> Result<Self, Diagnostic> {
        match (value.kind(), Object::of(value)) {
            (Kind::Int(seconds), _) => Ok(Self::from_seconds(*seconds)),
            (Kind::Float(seconds), _) => Self::from_float(*seconds).ok_or_else(too_long),
            (Kind::Str(_), _) => Self::parse(value, None),
            (Kind::Hash(map), _) => match map.get("string") {
                Some(text) => Self::parse(text, map.get("format")),
                None => {
                    let count =
                        |(name, _): (&str, _)| map.get(name).and_then(Value::as_int).unwrap_or(0);
                    let span = Self::from_fields(FIELDS.map(count))?;
                    let is_negative = map.get("negative").and_then(Value::as_bool) == Some(true);
                    Ok(if is_negative { span.negated() } else { span })
                }
            },
            (_, Some(Object::Timespan(span))) => Ok(*span),
            _ => Err(Diagnostic::error(format!("{} is not a timespan", describe(value)))),
        }
    }

    pub(crate) fn parse(text: &Value, formats: Option<&Value>) -> Result<Self, Diagnostic> {
        for format in formats_in(formats, &FORMATS) {
            if let Some(nanoseconds) =
                SpanFormat::parse(format)?.read(text.as_str().unwrap_or_default())?
            {
                return Self::new(nanoseconds).ok_or_else(too_long);
            }
        }
        Err(Diagnostic::error(format!("{} cannot be read as a timespan", describe(text)))
            .hint("without a format, write `DAYS-HH:MM:SS`, `HH:MM:SS` or seconds"))
    }

    pub fn format(self, format: &str) -> Result<String, Diagnostic> {
        SpanFormat::parse(format)?.write(self.0)
    }

    pub fn nanoseconds(self) -> i128 {
        self.0
    }

    /// The seconds, rounded down.
    pub fn seconds(self) -> i128 {
        self.0.div_euclid(SECOND)
    }

    pub(crate) fn whole_seconds(self) -> Result<i64, Diagnostic> {
        self.seconds().try_into().map_err(|_| too_long())
    }

    pub fn to_float(self) -> f64 {
        // Reading the decimal number rounds once, where a division of floats would round twice.
        format!("{}e-9", self.0).parse().unwrap_or_default()
    }

    pub fn negated(self) -> Self {
        Self(-self.0)
    }
}

pub(super) fn too_long() -> Diagnostic {
    Diagnostic::error("the time is too large")
}

impl fmt::Display for Timespan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Only a compile that has passed its limits fails here, and that is never finished.
        f.write_str(&self.format(FORMATS[0]).unwrap_or_default())
    }
}
