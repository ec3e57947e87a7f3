//! `YAML.load`, on the reader of Hiera's files.
//!
//! That reader gives text where Psych gives a symbol, a date or a large integer. A value's position
//! leads to the character that it starts with, which tells whether it was quoted.

use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_value::yaml::{Remark, read_data};
use cm_value::{Kind, Map, Value};

use super::scalar::{self, Reading};
use crate::error::{Error, Result};
use crate::limits::{self, Steps};
use crate::symbol::Symbol;

/// Reads the first document. As in Psych 4, symbols are allowed and dates are not. `safe_load`
/// allows no symbols either, so its caller refuses a result that [`Value::has_rich`].
///
/// The values have no positions, as the text is not a file.
pub fn load(text: &str) -> Result<Value> {
    read(text, false)
}

/// As [`load`], with `aliases: true`.
pub fn load_with_aliases(text: &str) -> Result<Value> {
    read(text, true)
}

fn read(text: &str, takes_aliases: bool) -> Result<Value> {
    limits::make_room(text.len().saturating_mul(4))?;
    let mut loader =
        Loader { indicators: indicators(text)?, takes_aliases, steps: Steps::default() };
    let document =
        read_data(text, FileName::new("YAML")).map_err(|error| loader.explain(&error))?;
    for remark in &document.remarks {
        if let Remark::RepeatedKey { key, earlier } = remark
            && (loader.start(key.position()) == Some(':')) != (loader.start(*earlier) == Some(':'))
        {
            return Err(Error::unsupported("a YAML hash with both `name` and `:name` as keys"));
        }
    }
    loader.value(&document.root, false)
}

/// The lines and columns of the characters that can give a node its kind, in their order.
fn indicators(text: &str) -> Result<Vec<((u32, u32), char)>> {
    let mut found = Vec::new();
    let (mut line, mut column, mut previous) = (1, 1, ' ');
    for character in text.strip_prefix('\u{feff}').unwrap_or(text).chars() {
        if matches!(character, '"' | '\'' | '|' | '>' | ':' | '!' | '&' | '*') {
            limits::push(&mut found, ((line, column), character))?;
        }
        match character {
            '\n' if previous == '\r' => {}
            '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => (line, column) = (line + 1, 1),
            _ => column += 1,
        }
        previous = character;
    }
    Ok(found)
}

fn tag_or_anchor() -> Error {
    Error::unsupported("tags, anchors and aliases in YAML that Ruby code reads")
}

struct Loader {
    indicators: Vec<((u32, u32), char)>,
    takes_aliases: bool,
    steps: Steps,
}

impl Loader {
    fn indicator(&self, place: (u32, u32)) -> Option<char> {
        let index = self.indicators.binary_search_by_key(&place, |(place, _)| *place).ok()?;
        Some(self.indicators[index].1)
    }

    /// The indicator that the node at this position starts with.
    fn start(&self, position: Option<Position>) -> Option<char> {
        self.indicator(position.map(|position| (position.line, position.column))?)
    }

    fn explain(&self, error: &Diagnostic) -> Error {
        let place = error.location.as_ref().map_or((0, 0), |it| (it.line, it.column));
        if error.message.contains("more than") {
            Error::limit(error.message.clone())
        } else if matches!(self.indicator(place), Some('!' | '&' | '*')) {
            tag_or_anchor()
        } else {
            let message =
                format!("the text is not valid YAML, at its line {}: {}", place.0, error.message);
            Error::new("Psych::SyntaxError", message)
        }
    }

    fn value(&mut self, value: &Value, is_key: bool) -> Result<Value> {
        self.steps.take()?;
        Ok(match (value.kind(), self.start(value.position())) {
            (_, Some('!')) => return Err(tag_or_anchor()),
            (_, Some('&' | '*')) if !self.takes_aliases => return Err(tag_or_anchor()),
            // An anchor hides whether the text was quoted.
            (Kind::Str(text), Some('&' | '*')) if !matches!(scalar::read(text)?, Reading::Text) => {
                return Err(tag_or_anchor());
            }
            (Kind::Array(items), _) => {
                items.iter().map(|item| self.value(item, false)).collect::<Result<_>>()?
            }
            (Kind::Hash(map), _) => {
                let entry = |(key, item)| Ok((self.value(key, true)?, self.value(item, false)?));
                map.iter().map(entry).collect::<Result<Map>>()?.into()
            }
            // The reader has already taken the colon off a key.
            (Kind::Str(name), Some(':')) if is_key && &**name != ":" => symbol(name)?,
            (Kind::Str(text), None | Some(':')) => match scalar::read(text)? {
                Reading::Text => value.clone().at(None),
                Reading::Symbol => symbol(&text[1..])?,
                Reading::Date | Reading::ImpossibleDate => {
                    let message = "YAML that Ruby code reads may not hold a date; put it in quotes";
                    return Err(Error::new("Psych::DisallowedClass", message));
                }
                Reading::Data => return Err(Error::large_integer()),
            },
            _ => value.clone().at(None),
        })
    }
}

fn symbol(name: &str) -> Result<Value> {
    if name.starts_with(['"', '\'']) {
        return Err(Error::unsupported("a symbol with quotes in YAML"));
    }
    Ok(Symbol::new(name).into())
}
