//! Reads the fields of a date and a time from text, by a format such as `%Y-%m-%d`.

use cm_diagnostic::Diagnostic;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const DAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";

#[derive(Default)]
pub(super) struct Fields<'a> {
    pub year: Option<i64>,
    pub month: Option<i64>,
    pub day: Option<i64>,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub nanosecond: i64,
    pub zone: Option<&'a str>,
}

/// Gives nothing if the whole text does not have the format.
pub(super) fn read<'a>(text: &'a str, format: &str) -> Result<Option<Fields<'a>>, Diagnostic> {
    let mut reader = Reader { rest: text, fields: Fields::default(), is_afternoon: None };
    if !reader.read(format)? || !reader.rest.is_empty() {
        return Ok(None);
    }
    if let Some(is_afternoon) = reader.is_afternoon {
        reader.fields.hour = reader.fields.hour % 12 + if is_afternoon { 12 } else { 0 };
    }
    Ok(Some(reader.fields))
}

struct Reader<'a> {
    rest: &'a str,
    fields: Fields<'a>,
    is_afternoon: Option<bool>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, format: &str) -> Result<bool, Diagnostic> {
        let mut format = format.chars();
        while let Some(character) = format.next() {
            if character != '%' {
                if self.fixed(character).is_none() {
                    return Ok(false);
                }
                continue;
            }
            let letter = format.find(|flag| !"-:EO".contains(*flag)).unwrap_or('%');
            let found = match (letter, shorthand(letter)) {
                (_, Some(longer)) => self.read(longer)?,
                _ if "YymdejHkIlMSLNpPbBhaAzZ%".contains(letter) => {
                    self.field(letter, starts_with_number(format.as_str())).is_some()
                }
                _ => {
                    return Err(Diagnostic::error("cm cannot read a time with this format").hint(
                        "use the fields of a date and a time, such as `%Y-%m-%d %H:%M:%S %z`",
                    ));
                }
            };
            if !found {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn fixed(&mut self, character: char) -> Option<()> {
        self.rest = match character.is_ascii_whitespace() {
            true => self.rest.trim_ascii_start(),
            false => self.rest.strip_prefix(character)?,
        };
        Some(())
    }

    /// With `is_tight`, another number follows at once, so this one has only its usual digits.
    fn field(&mut self, letter: char, is_tight: bool) -> Option<()> {
        match letter {
            'Y' => {
                let sign = if self.rest.starts_with('-') { -1 } else { 1 };
                self.rest = self.rest.strip_prefix(['+', '-']).unwrap_or(self.rest);
                self.fields.year =
                    Some(sign * self.number(if is_tight { 4 } else { 9 }, 0..=i64::MAX)?);
            }
            'y' => {
                let year = self.number(2, 0..=99)?;
                self.fields.year = Some(year + if year < 69 { 2000 } else { 1900 });
            }
            'm' => self.fields.month = Some(self.number(2, 1..=12)?),
            'b' | 'B' | 'h' => self.fields.month = Some(self.name(MONTHS)? + 1),
            'd' | 'e' => self.fields.day = Some(self.padded(1..=31)?),
            'H' | 'k' => self.fields.hour = self.padded(0..=24)?,
            'I' | 'l' => self.fields.hour = self.padded(1..=12)?,
            'M' => self.fields.minute = self.number(2, 0..=59)?,
            'S' => self.fields.second = self.number(2, 0..=60)?,
            'L' | 'N' => {
                let most = if !is_tight {
                    usize::MAX
                } else if letter == 'L' {
                    3
                } else {
                    9
                };
                self.fields.nanosecond = format!("{:0<9.9}", self.digits(most)?).parse().ok()?;
            }
            'p' | 'P' => self.is_afternoon = Some(self.name("am pm")? == 1),
            'z' | 'Z' => self.fields.zone = Some(self.zone()?),
            // Puppet reads the day of the week and of the year, and then ignores them.
            'a' | 'A' => drop(self.name(DAYS)?),
            'j' => drop(self.number(3, 1..=366)?),
            _ => self.fixed(letter)?,
        }
        Some(())
    }

    /// A whole word, or an offset that may follow a word such as `GMT`.
    fn zone(&mut self) -> Option<&'a str> {
        let after_word = self.rest.trim_start_matches(|own: char| own.is_ascii_alphabetic());
        let rest = match after_word.strip_prefix(['+', '-']) {
            Some(offset) => {
                offset.trim_start_matches(|own: char| own.is_ascii_digit() || own == ':')
            }
            None if after_word.starts_with(|own: char| own.is_ascii_digit()) => return None,
            None => after_word,
        };
        let zone = self.rest.strip_suffix(rest).filter(|zone| !zone.is_empty())?;
        self.rest = rest;
        Some(zone)
    }

    fn digits(&mut self, most: usize) -> Option<&'a str> {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        if digits.is_empty() { None } else { Some(digits) }
    }

    fn number(&mut self, most: usize, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
        self.digits(most)?.parse().ok().filter(|number| range.contains(number))
    }

    /// Two digits, or a space and one.
    fn padded(&mut self, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
        let Some(rest) = self.rest.strip_prefix(' ') else { return self.number(2, range) };
        self.rest = rest;
        self.number(1, range)
    }

    /// The index of one of `names`, which may be cut to three letters.
    fn name(&mut self, names: &str) -> Option<i64> {
        names.split(' ').zip(0..).find_map(|(name, index)| {
            self.rest = [name, name.get(..3).unwrap_or(name)].iter().find_map(|name| {
                let (start, rest) = self.rest.split_at_checked(name.len())?;
                if start.eq_ignore_ascii_case(name) { Some(rest) } else { None }
            })?;
            Some(index)
        })
    }
}

fn shorthand(letter: char) -> Option<&'static str> {
    Some(match letter {
        'F' => "%Y-%m-%d",
        'T' | 'X' => "%H:%M:%S",
        'D' | 'x' => "%m/%d/%y",
        'R' => "%H:%M",
        'r' => "%I:%M:%S %p",
        'v' => "%e-%b-%Y",
        'c' => "%a %b %e %H:%M:%S %Y",
        '+' => "%a %b %e %H:%M:%S %Z %Y",
        'n' | 't' => " ",
        _ => return None,
    })
}

fn starts_with_number(format: &str) -> bool {
    match format.strip_prefix('%') {
        Some(field) => field.starts_with(|letter| "DdeFHIjkLlMmNRrSTvXxYy".contains(letter)),
        None => format.starts_with(|first: char| first.is_ascii_digit()),
    }
}
