//! A value as it would be written in a manifest.

use std::fmt::Write;

use cm_ruby_library::regexp::{Options, Regexp};
use cm_ruby_library::value::float_text;
use cm_value::{Kind, REDACTED, Rich, Secrets, Value};

use crate::object::Object;

/// An indented list that is at least this wide is broken into lines.
const LINE: usize = 100;

/// The string in single quotes, or in double quotes if it has a control character.
pub fn quote(text: &str) -> String {
    if text.contains(|character| character < ' ') {
        return double_quote(text);
    }
    let (mut quoted, mut is_escaped) = (String::from('\''), false);
    for character in text.chars() {
        if character == '\'' && !is_escaped {
            quoted.push('\\');
        }
        quoted.push(character);
        is_escaped = character == '\\' && !is_escaped;
    }
    quoted + "'"
}

pub(super) fn double_quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '\t' => quoted.push_str("\\t"),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '"' | '$' | '\\' => quoted.extend(['\\', character]),
            ..' ' => drop(write!(quoted, "\\u{{{:X}}}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// The regular expression between slashes.
pub fn regexp_literal(regexp: &Regexp) -> String {
    if has_options(regexp) { format!("/{}/", regexp.to_text()) } else { regexp.inspect() }
}

/// The source of the regular expression, with its options inside it.
pub(super) fn regexp_source(regexp: &Regexp) -> String {
    if !has_options(regexp) {
        return regexp.source().to_owned();
    }
    let Options { ignore_case, multiline, extended } = regexp.options();
    let letters = |is_set| -> String {
        let all = [('i', ignore_case), ('m', multiline), ('x', extended)];
        all.iter().filter(|(_, own)| *own == is_set).map(|(letter, _)| letter).collect()
    };
    format!(
        "(?{}:{})",
        format!("{}-{}", letters(true), letters(false)).trim_end_matches('-'),
        regexp.source()
    )
}

/// To Ruby, being bound to UTF-8 is an option too.
fn has_options(regexp: &Regexp) -> bool {
    regexp.options() != Options::default() || !regexp.source().is_ascii()
}

pub fn literal(value: &Value, secrets: Secrets) -> String {
    Writer { secrets, level: None }.value(value)
}

impl Object {
    /// The call of `new` that would make a `Deferred` or an `Error`. With `level`, hashes and long
    /// lists are broken into lines that are indented from there.
    pub(crate) fn literal(&self, secrets: Secrets, level: Option<usize>) -> String {
        let (name, names) = self.member_names().unwrap_or_default();
        let given = names.iter().zip(self.members()).filter(|(_, member)| !member.is_null());
        let members: cm_value::Map = given.map(|(name, member)| (*name, member.clone())).collect();
        format!("{name}({})", Writer { secrets, level }.value(&members.into()))
    }
}

#[derive(Clone, Copy)]
struct Writer {
    secrets: Secrets,
    level: Option<usize>,
}

impl Writer {
    fn value(self, value: &Value) -> String {
        let inner = Self { level: self.level.map(|level| level + 1), ..self };
        match (value.kind(), Object::of(value)) {
            _ if value.is_hidden(self.secrets) => REDACTED.to_owned(),
            (Kind::Null, _) => "undef".to_owned(),
            (Kind::Float(number), _) => float_text(*number),
            (Kind::Str(text), _) => quote(text),
            (Kind::Array(items), _) if self.fits_a_line(items) => {
                let items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
                format!("[{}]", items.join(", "))
            }
            (Kind::Array(items), _) => {
                format!("[{}]", self.lines(items.iter().map(|item| inner.value(item))))
            }
            (Kind::Hash(map), _) => {
                let entry = |(key, item)| format!("{} => {}", inner.value(key), inner.value(item));
                format!("{{{}}}", self.lines(map.iter().map(entry)))
            }
            (_, Some(Object::Regexp(regexp))) => regexp_literal(regexp),
            (_, Some(Object::Uri(uri))) => format!("URI({})", quote(&uri.to_string())),
            (_, Some(own @ (Object::Deferred(_) | Object::Error(_)))) => {
                own.literal(self.secrets, self.level)
            }
            (_, Some(Object::Type(own @ crate::Type::Alias(_)))) => own.name().to_owned(),
            (
                _,
                Some(
                    Object::Timespan(_)
                    | Object::Timestamp(_)
                    | Object::SemVer(_)
                    | Object::SemVerRange(_),
                ),
            ) => format!("'{}'", value.to_text(self.secrets)),
            (Kind::Binary(_), _) | (_, Some(Object::Sensitive(_) | Object::Iterator(_))) => {
                format!("Instance of {}", crate::Type::infer_reduced(value))
            }
            _ => value.to_text(self.secrets).into_owned(),
        }
    }

    fn lines(self, parts: impl Iterator<Item = String>) -> String {
        let Some(level) = self.level else { return parts.collect::<Vec<_>>().join(", ") };
        let indent = "  ".repeat(level);
        let lines: Vec<_> = parts.map(|part| format!("\n{indent}  {part}")).collect();
        format!("{}\n{indent}", lines.join(","))
    }

    fn fits_a_line(self, items: &[Value]) -> bool {
        let width = |item: &Value| match item.kind() {
            Kind::Null => 3,
            Kind::Str(text) => text.chars().count() + 2,
            Kind::Array(_) | Kind::Hash(_) if item.parts().next().is_none() => 2,
            _ => item.scalar_text().map_or(LINE, |text| text.len()),
        };
        self.level.is_none_or(|level| {
            items.is_empty() || 2 * level + items.iter().map(width).sum::<usize>() < LINE
        })
    }
}
