//! `to_yaml`: chooses each scalar's style as Psych does, and leaves the layout to libyaml.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::sync::Arc;

use cm_value::{Kind, Value};

use super::emitter::{Emitter, Event, Style, Tag};
use super::scalar::{self, Reading};
use crate::error::{Error, Result};
use crate::limits::{self, Steps};
use crate::symbol::Symbol;
use crate::{base64, unicode, value};

/// Psych's libyaml escapes the characters beyond U+FFFF, and ours would not. So it is given these
/// two, which have as many bytes and whose escapes are as wide, and the output is corrected.
const STAND_IN: &str = "\u{fffe}\x01";
const STAND_IN_ESCAPED: &str = r"\uFFFE\x01";

/// Psych's options.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The column after which text is folded. -1 means never.
    pub line_width: Option<i64>,
    /// From 2 to 9. Any other number means 2.
    pub indentation: Option<i64>,
    pub canonical: bool,
    /// Whether the text starts with `%YAML 1.1`.
    pub header: bool,
    /// Whether lists or hashes that share their `Arc` are one Ruby object, which Psych writes once
    /// with an anchor, and then as aliases.
    pub shared_are_aliases: bool,
}

pub fn dump(value: &Value, options: &Options) -> Result<String> {
    if value.depth() == u8::MAX {
        return Err(Error::limit("lists and hashes nest more than 254 deep"));
    }
    if options.line_width.is_some_and(|width| width < -1) {
        return Err(Error::argument("`line_width` must be -1 or more"));
    }
    let small = |number: Option<i64>| {
        i32::try_from(number.unwrap_or(0))
            .map_err(|_| Error::new("RangeError", "a width or an indentation is too large"))
    };
    let emitter =
        Emitter::new(small(options.indentation)?, small(options.line_width)?, options.canonical);
    let mut writer = Writer {
        emitter,
        line_width: options.line_width.and_then(|width| usize::try_from(width).ok()),
        anchors: HashMap::new(),
        written: HashSet::new(),
        replaced: Vec::new(),
        steps: Steps::default(),
    };
    if options.shared_are_aliases {
        writer.name_anchors(value, &mut HashSet::new());
    }
    writer.emitter.emit(Event::StreamStart)?;
    writer.emitter.emit(Event::DocumentStart)?;
    writer.value(value)?;
    writer.emitter.emit(Event::DocumentEnd)?;
    writer.emitter.emit(Event::StreamEnd)?;
    let text = restore(writer.emitter.into_text(), &writer.replaced)?;
    Ok(if options.header { format!("%YAML 1.1\n{text}") } else { text })
}

/// The address of a list's or a hash's content.
type Identity = *const ();

fn identity(value: &Value) -> Option<Identity> {
    match value.kind() {
        Kind::Array(items) => Some(Arc::as_ptr(items).cast()),
        Kind::Hash(map) => Some(Arc::as_ptr(map).cast()),
        _ => None,
    }
}

struct Writer {
    emitter: Emitter,
    line_width: Option<usize>,
    anchors: HashMap<Identity, CString>,
    /// The containers with an anchor that have been written.
    written: HashSet<Identity>,
    /// The characters that [`STAND_IN`] has replaced, in their order.
    replaced: Vec<char>,
    steps: Steps,
}

impl Writer {
    /// Psych numbers the anchors in the order of their first aliases.
    fn name_anchors(&mut self, value: &Value, seen: &mut HashSet<Identity>) {
        let Some(identity) = identity(value) else { return };
        if seen.insert(identity) {
            value.parts().for_each(|part| self.name_anchors(part, seen));
        } else {
            let name = CString::new((self.anchors.len() + 1).to_string()).unwrap_or_default();
            self.anchors.entry(identity).or_insert(name);
        }
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        self.steps.take()?;
        let plain =
            |writer: &mut Self, text: &str| writer.scalar(text, Tag::Unspecific, Style::Plain);
        match value.kind() {
            Kind::Null => {
                self.scalar("", Tag::UnlessPlain(c"tag:yaml.org,2002:null"), Style::Plain)
            }
            Kind::Float(number) if number.is_nan() => plain(self, ".nan"),
            Kind::Float(f64::INFINITY) => plain(self, ".inf"),
            Kind::Float(f64::NEG_INFINITY) => plain(self, "-.inf"),
            Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) => plain(self, &value::to_text(value)),
            Kind::Str(text) if &**text == "<<" => {
                self.scalar(text, Tag::Always(c"tag:yaml.org,2002:str"), Style::SingleQuoted)
            }
            Kind::Str(text) => self.scalar(text, Tag::None, self.style(text)?),
            Kind::Binary(bytes) => self.scalar(
                &base64::strict_encode64(bytes),
                Tag::Always(c"!binary"),
                Style::Literal,
            ),
            Kind::Array(_) | Kind::Hash(_) => self.container(value),
            Kind::Rich(_) => match value.as_rich().map(Symbol::name) {
                Some("") => self.scalar("", Tag::Always(c"!ruby/symbol"), Style::Plain),
                Some(name) => plain(self, &format!(":{name}")),
                None => Err(Error::unsupported(format!("{} in YAML", value.describe_kind()))),
            },
        }
    }

    fn container(&mut self, value: &Value) -> Result<()> {
        let named = identity(value).and_then(|identity| self.anchors.get_key_value(&identity));
        if let Some((identity, anchor)) = named
            && !self.written.insert(*identity)
        {
            return self.emitter.emit(Event::Alias(anchor));
        }
        let anchor = named.map(|(_, anchor)| anchor.as_c_str());
        let is_list = value.as_array().is_some();
        let start = if is_list { Event::SequenceStart } else { Event::MappingStart };
        self.emitter.emit(start(anchor))?;
        value.parts().try_for_each(|part| self.value(part))?;
        self.emitter.emit(if is_list { Event::SequenceEnd } else { Event::MappingEnd })
    }

    fn style(&self, text: &str) -> Result<Style> {
        let before_blank_line = text.strip_suffix("\n\n");
        let line = before_blank_line.or(text.strip_suffix('\n')).unwrap_or(text);
        let mut characters = text.chars();
        let starts_oddly = characters.next().is_some_and(|first| !unicode::is_word(first));
        // A reader of YAML 1.2 would take `089` for a number.
        let after_octal = text.trim_start_matches(|digit| matches!(digit, '0'..='7'));
        let is_bad_octal = text.starts_with('0') && after_octal.starts_with(['8', '9']);
        Ok(match text {
            _ if line.contains('\n') => Style::Literal,
            "y" | "n" => Style::DoubleQuoted,
            _ if self.line_width.is_some_and(|width| text.chars().count() > width) => Style::Folded,
            _ if before_blank_line.is_some() => Style::DoubleQuoted,
            _ if starts_oddly && !characters.as_str().contains('"') => Style::DoubleQuoted,
            _ => match scalar::read(text)? {
                Reading::Text | Reading::ImpossibleDate if !is_bad_octal => Style::Plain,
                _ => Style::SingleQuoted,
            },
        })
    }

    fn scalar(&mut self, text: &str, tag: Tag, style: Style) -> Result<()> {
        let mut text = Cow::Borrowed(text);
        let is_astral = |character: char| character > '\u{ffff}';
        if !text.is_ascii() && text.contains(is_astral) {
            limits::make_room(text.len())?;
            self.replaced.extend(text.chars().filter(|character| is_astral(*character)));
            text = text.replace(is_astral, STAND_IN).into();
        }
        self.emitter.emit(Event::Scalar(&text, tag, style))
    }
}

fn restore(text: String, replaced: &[char]) -> Result<String> {
    if replaced.is_empty() {
        return Ok(text);
    }
    if text.matches(STAND_IN_ESCAPED).count() != replaced.len() {
        return Err(Error::unsupported("U+FFFE beside a character beyond U+FFFF in YAML"));
    }
    let escapes = replaced.iter().map(|character| format!("\\U{:08X}", u32::from(*character)));
    let pieces = text.split(STAND_IN_ESCAPED).zip(escapes.chain([String::new()]));
    Ok(pieces.fold(String::new(), |output, (piece, escape)| output + piece + &escape))
}
