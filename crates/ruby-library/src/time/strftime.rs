//! `Time#strftime`, and the texts of a time that are made with it.

use super::instant::{Time, Zone};
use crate::error::{Error, Result};
use crate::limits::{self, Steps};

const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// Ruby refuses a result that is some thousand times as long as its format.
const MOST_WIDTH: usize = 8191;

impl Time {
    /// `to_s`.
    pub fn to_text(&self) -> Result<String> {
        strftime(self, if self.zone() == Zone::Utc { "%F %T UTC" } else { "%F %T %z" })
    }

    /// `iso8601(places)`.
    pub fn iso8601(&self, places: usize) -> Result<String> {
        let fraction = if places == 0 { String::new() } else { format!(".%{places}N") };
        let zone = if self.zone() == Zone::Utc { "Z" } else { "%:z" };
        strftime(self, &format!("%FT%T{fraction}{zone}"))
    }
}

/// A directive that Ruby does not know is copied as it is.
pub fn strftime(time: &Time, format: &str) -> Result<String> {
    let mut output = String::with_capacity(format.len() * 2);
    let mut steps = Steps::default();
    let mut rest = format;
    while let Some((literal, after)) = rest.split_once('%') {
        steps.take()?;
        output.push_str(literal);
        rest = after;
        let Some((flags, letter, after)) = read_directive(rest) else {
            output.push('%');
            continue;
        };
        if letter == '\0' && after.is_empty() {
            return Err(Error::argument("the format ends in a `%`; write `%%` for a percent sign"));
        }
        if flags.width > MOST_WIDTH {
            return Err(Error::unsupported(format!("a width above {MOST_WIDTH} in `strftime`")));
        }
        match field(time, letter) {
            Some(field) => {
                limits::append(&mut output, &flags.write(time, field)?)?;
                rest = after;
            }
            None => output.push('%'),
        }
    }
    output.push_str(rest);
    Ok(output)
}

#[derive(Default)]
struct Flags {
    /// `-`
    is_unpadded: bool,
    /// `^`
    is_upper: bool,
    /// `#`
    changes_case: bool,
    /// `0`, or a space for `_`.
    fill: Option<char>,
    width: usize,
    colons: usize,
}

/// The flags and the letter that `text` starts with, and the text after them. At the end of the
/// text, the letter is the null character.
fn read_directive(mut text: &str) -> Option<(Flags, char, &str)> {
    let mut flags = Flags::default();
    loop {
        let first = text.chars().next().unwrap_or_default();
        let mut after = text.get(first.len_utf8()..).unwrap_or_default();

        match first {
            '-' | '^' | '#' | '_' if flags.width > 0 => return None,
            '-' => (flags.is_unpadded, flags.fill) = (true, None),
            '^' => flags.is_upper = true,
            '#' => flags.changes_case = true,
            '_' => flags.fill = Some(' '),
            '0'..='9' => {
                flags.fill = if first == '0' { Some('0') } else { flags.fill };
                after = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
                flags.width = text[..text.len() - after.len()].parse::<i32>().ok()? as usize;
            }
            ':' => {
                after = text.trim_start_matches(':');
                flags.colons = text.len() - after.len();
                if flags.colons > 3 || !after.starts_with('z') {
                    return None;
                }
            }
            // These two ask for a locale's own forms, which Ruby does not have.
            'E' if after.starts_with(|next| "cCxXyY".contains(next)) => {}
            'O' if after.starts_with(|next| "deHkIlmMSuUVwWy".contains(next)) => {}
            letter => return Some((flags, letter, after)),
        }
        text = after;
    }
}

enum Field {
    /// A number, with its usual width and fill.
    Number(i64, usize, char),
    Word(&'static str),
    /// Another format.
    Combined(&'static str),
    /// The fraction of the second, with its usual number of digits.
    Fraction(usize),
    Offset,
}

fn field(time: &Time, letter: char) -> Option<Field> {
    let local = time.local();
    let two_digits = |number: i64| Field::Number(number, 2, '0');
    let year = |year: i16| Field::Number(year.into(), if year < 0 { 5 } else { 4 }, '0');
    let weekday = i64::from(local.weekday().to_sunday_zero_offset());
    let (day, month) = (DAYS.get(weekday as usize)?, MONTHS.get(local.month() as usize - 1)?);
    let week = |days_into_week: i64| (i64::from(local.day_of_year()) + 6 - days_into_week) / 7;
    let hour_of_twelve = (i64::from(local.hour()) + 11) % 12 + 1;
    Some(match letter {
        'Y' => year(local.year()),
        'C' => two_digits(local.year().div_euclid(100).into()),
        'y' => two_digits(local.year().rem_euclid(100).into()),
        'G' => year(local.iso_week_date().year()),
        'g' => two_digits(local.iso_week_date().year().rem_euclid(100).into()),
        'V' => two_digits(local.iso_week_date().week().into()),
        'U' => two_digits(week(weekday)),
        'W' => two_digits(week((weekday + 6) % 7)),
        'm' => two_digits(local.month().into()),
        'd' => two_digits(local.day().into()),
        'e' => Field::Number(local.day().into(), 2, ' '),
        'j' => Field::Number(local.day_of_year().into(), 3, '0'),
        'u' => Field::Number((weekday + 6) % 7 + 1, 1, '0'),
        'w' => Field::Number(weekday, 1, '0'),
        'H' => two_digits(local.hour().into()),
        'k' => Field::Number(local.hour().into(), 2, ' '),
        'I' => two_digits(hour_of_twelve),
        'l' => Field::Number(hour_of_twelve, 2, ' '),
        'M' => two_digits(local.minute().into()),
        'S' => two_digits(local.second().into()),
        's' => Field::Number(time.seconds(), 1, '0'),
        'L' => Field::Fraction(3),
        'N' => Field::Fraction(9),
        'z' => Field::Offset,
        'Z' => Field::Word(if time.zone() == Zone::Utc { "UTC" } else { "" }),
        'A' => Field::Word(day),
        'a' => Field::Word(&day[..3]),
        'B' => Field::Word(month),
        'b' | 'h' => Field::Word(&month[..3]),
        'p' => Field::Word(if local.hour() < 12 { "AM" } else { "PM" }),
        'P' => Field::Word(if local.hour() < 12 { "am" } else { "pm" }),
        'n' => Field::Word("\n"),
        't' => Field::Word("\t"),
        '%' => Field::Word("%"),
        'c' => Field::Combined("%a %b %e %H:%M:%S %Y"),
        'D' | 'x' => Field::Combined("%m/%d/%y"),
        'F' => Field::Combined("%Y-%m-%d"),
        'T' | 'X' => Field::Combined("%H:%M:%S"),
        'R' => Field::Combined("%H:%M"),
        'r' => Field::Combined("%I:%M:%S %p"),
        'v' => Field::Combined("%e-%^b-%4Y"),
        _ => return None,
    })
}

impl Flags {
    fn write(&self, time: &Time, field: Field) -> Result<String> {
        let width_or = |usual| if self.width == 0 { usual } else { self.width };
        Ok(match field {
            Field::Number(number, ..) if self.is_unpadded => number.to_string(),
            Field::Number(number, usual, fill) if self.fill.unwrap_or(fill) == '0' => {
                format!("{number:0width$}", width = width_or(usual))
            }
            Field::Number(number, usual, _) => format!("{number:width$}", width = width_or(usual)),
            Field::Word("") => String::new(),
            Field::Word(word) => {
                let upper = word.to_ascii_uppercase();
                let word = match (self.changes_case, self.is_upper) {
                    (true, _) if upper == word => word.to_ascii_lowercase(),
                    (false, false) => word.to_owned(),
                    _ => upper,
                };
                if self.is_unpadded { word } else { self.padded(&word) }
            }
            Field::Combined(format) => {
                let text = strftime(time, format)?;
                self.padded(&if self.is_upper { text.to_ascii_uppercase() } else { text })
            }
            Field::Fraction(usual) => {
                let digits = format!("{:09}", time.local().subsec_nanosecond());
                format!("{digits:0<width$.width$}", width = width_or(usual))
            }
            Field::Offset => self.offset(time.zone()),
        })
    }

    fn padded(&self, text: &str) -> String {
        let missing = self.width.saturating_sub(text.len());
        std::iter::repeat_n(self.fill.unwrap_or(' '), missing).chain(text.chars()).collect()
    }

    fn offset(&self, zone: Zone) -> String {
        let is_negative = zone.seconds() < 0 || zone == Zone::Utc && self.is_unpadded;
        let sign = if is_negative { '-' } else { '+' };
        let total = zone.seconds().unsigned_abs();
        let (hours, minutes, seconds) = (total / 3600, total / 60 % 60, total % 60);
        let rest = match (self.colons, minutes, seconds) {
            (0, ..) => format!("{minutes:02}"),
            (3, 0, 0) => String::new(),
            (1, ..) | (3, _, 0) => format!(":{minutes:02}"),
            _ => format!(":{minutes:02}:{seconds:02}"),
        };
        let width = self.width.saturating_sub(rest.len()).max(3);
        if self.fill == Some(' ') {
            format!("{:>width$}{rest}", format!("{sign}{hours}"))
        } else {
            format!("{sign}{hours:0digits$}{rest}", digits = width - 1)
        }
    }
}
