//! The formats in which a timespan is read and written, such as `%H:%M:%S`.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits::make_room;
use cm_ruby_library::regexp::{Options, Regexp, escape};

pub(super) const SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy)]
struct Unit {
    letter: char,
    nanoseconds: i128,
    /// How many of it the next larger unit holds.
    per_larger: i128,
    digits: usize,
}

const UNITS: [Unit; 6] = [
    Unit { letter: 'D', nanoseconds: 86_400 * SECOND, per_larger: i128::MAX, digits: 1 },
    Unit { letter: 'H', nanoseconds: 3600 * SECOND, per_larger: 24, digits: 2 },
    Unit { letter: 'M', nanoseconds: 60 * SECOND, per_larger: 60, digits: 2 },
    Unit { letter: 'S', nanoseconds: SECOND, per_larger: 60, digits: 2 },
    Unit { letter: 'L', nanoseconds: 1_000_000, per_larger: 1000, digits: 3 },
    Unit { letter: 'N', nanoseconds: 1, per_larger: SECOND, digits: 9 },
];

#[derive(Clone, Copy, PartialEq)]
enum Padding {
    Zeros,
    Spaces,
    Nothing,
}

struct Field {
    /// The fixed text before the field.
    before: String,
    unit: Unit,
    padding: Padding,
    width: Option<usize>,
    /// The field is the first of the largest unit, so it holds the larger ones too.
    is_total: bool,
}

pub(super) struct SpanFormat {
    fields: Vec<Field>,
    after: String,
}

impl SpanFormat {
    pub fn parse(format: &str) -> Result<Self, Diagnostic> {
        let refuse = || {
            Diagnostic::error("the format of a timespan may only use %D, %H, %M, %S, %L, %N and %%")
        };
        let (mut fields, mut text, mut rest) = (Vec::new(), String::new(), format);
        while let Some((fixed, field)) = rest.split_once('%') {
            text.push_str(fixed);
            let (padding, field) = match (field.strip_prefix('-'), field.strip_prefix('_')) {
                (Some(field), _) => (Padding::Nothing, field),
                (_, Some(field)) => (Padding::Spaces, field),
                _ => (Padding::Zeros, field.strip_prefix('0').unwrap_or(field)),
            };
            let (digits, field) =
                field.split_at(field.bytes().take_while(u8::is_ascii_digit).count());
            let width =
                if digits.is_empty() { None } else { Some(digits.parse().map_err(|_| refuse())?) };
            let mut characters = field.chars();
            match characters.next().ok_or_else(refuse)? {
                '%' => text.push('%'),
                letter => {
                    let unit =
                        UNITS.into_iter().find(|unit| unit.letter == letter).ok_or_else(refuse)?;
                    fields.push(Field {
                        before: std::mem::take(&mut text),
                        unit,
                        padding,
                        width,
                        is_total: false,
                    });
                }
            }
            rest = characters.as_str();
        }
        if let Some(largest) = fields.iter_mut().rev().max_by_key(|field| field.unit.nanoseconds) {
            largest.is_total = true;
        }
        Ok(Self { fields, after: text + rest })
    }

    pub fn write(&self, nanoseconds: i128) -> Result<String, Diagnostic> {
        let mut out = String::from(if nanoseconds < 0 { "-" } else { "" });
        for field in &self.fields {
            let width = field.width.unwrap_or(field.unit.digits);
            make_room(width)?;
            let digits = field.digits(nanoseconds.abs());
            let room = width.saturating_sub(digits.len());
            out.push_str(&field.before);
            out.push_str(&match field.padding {
                Padding::Nothing => digits,
                _ if field.is_fraction() => digits + &" ".repeat(room),
                Padding::Zeros => "0".repeat(room) + &digits,
                Padding::Spaces => " ".repeat(room) + &digits,
            });
        }
        Ok(out + &self.after)
    }

    /// Gives the nanoseconds, if the text has this format.
    pub fn read(&self, text: &str) -> Result<Option<i128>, Diagnostic> {
        let fields: String =
            self.fields.iter().map(|field| escape(&field.before) + &field.pattern()).collect();
        let pattern =
            Regexp::new(&format!(r"\A-?{fields}{}\z", escape(&self.after)), Options::default())?;
        let Some(captures) = pattern.captures_at(text, 0)? else { return Ok(None) };
        let nanoseconds = |(index, field): (usize, &Field)| {
            let digits = text.get(captures.range(index + 1)?)?.trim_start();
            let count: i128 = digits.parse().ok()?;
            match field.is_fraction() {
                true if field.is_total => None,
                true => count.checked_mul(10_i128.pow(9 - digits.len().min(9) as u32)),
                false => count.checked_mul(field.unit.nanoseconds),
            }
        };
        let sum = self
            .fields
            .iter()
            .enumerate()
            .map(nanoseconds)
            .try_fold(0_i128, |sum, part| sum.checked_add(part?));
        Ok(sum.map(|sum| if text.starts_with('-') { -sum } else { sum }))
    }
}

impl Field {
    fn is_fraction(&self) -> bool {
        self.unit.nanoseconds < SECOND
    }

    fn digits(&self, nanoseconds: i128) -> String {
        let dropped = match (self.unit.letter, self.width) {
            ('N', Some(width @ ..9)) => 10_i128.pow(9 - width as u32),
            _ => 1,
        };
        let total = nanoseconds / self.unit.nanoseconds;
        let count = if self.is_total { total } else { total % self.unit.per_larger } / dropped;
        let mut digits = count.to_string();
        if self.is_fraction() && !self.is_total && self.padding != Padding::Zeros {
            digits.truncate(digits.trim_end_matches('0').len().max(1));
        }
        digits
    }

    fn pattern(&self) -> String {
        let digit = if self.padding == Padding::Spaces { r"[0-9\s]" } else { "[0-9]" };
        match (self.width, self.padding) {
            (None, Padding::Spaces) if self.is_total => r"\s*([0-9]+)".to_owned(),
            (None, _) if self.is_total => "([0-9]+)".to_owned(),
            (None, _) => format!("({digit}{{1,{}}})", self.unit.digits),
            (Some(width), Padding::Nothing) => format!("({digit}{{1,{width}}})"),
            (Some(width), _) => format!("({digit}{{{width}}})"),
        }
    }
}
