//! `String(value, format)`, and how it lays out lists and hashes.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits::make_room;
use cm_value::{Kind, Map, Secrets, Value};

use super::format::{DEFAULTS, Format, Formats, OF_MEMBERS};
use super::scalars::{scalar, wrong_letter};
use crate::items::Items;
use crate::object::Object;

/// `format` is one format, a hash of formats by type, or `default`. The caller sees to the taint.
pub fn convert(value: &Value, format: Option<&Value>) -> Result<String, Diagnostic> {
    match format {
        Some(format) => write(value, &Formats::for_value(value, format)?, Indent::default()),
        None => write(value, &DEFAULTS, Indent::default()),
    }
}

#[derive(Clone, Copy, Default)]
struct Indent {
    level: usize,
    /// The value is an item of an indented list.
    is_in_indented_list: bool,
    /// The value is an item of any list.
    is_in_list: bool,
}

impl Indent {
    fn spaces(self) -> String {
        "  ".repeat(self.level)
    }

    /// What comes before the opening bracket of a list or a hash.
    fn start(self, format: &Format) -> String {
        let breaks = self.is_in_indented_list || self.is_in_list && format.is_alternative();
        if breaks { format!("\n{}", self.spaces()) } else { String::new() }
    }
}

fn is_collection(value: &Value) -> bool {
    matches!(value.kind(), Kind::Array(_) | Kind::Hash(_))
}

fn write(value: &Value, formats: &Formats, indent: Indent) -> Result<String, Diagnostic> {
    let fallback = Format::plain('s');
    let layout = Layout { format: formats.find(value)?.unwrap_or(&fallback), formats, indent };
    let as_list = || {
        write(
            &Value::from_iter(
                Items::of(value).iter().flat_map(Items::iter).map(|item| item.into_owned()),
            ),
            formats,
            indent,
        )
    };
    let text = match (value.kind(), Object::of(value), layout.format.letter) {
        (Kind::Array(items), _, 'a' | 's' | 'p') => layout.list(items)?,
        (Kind::Hash(map), _, 'h' | 's' | 'p') => layout.hash(map)?,
        (Kind::Hash(_), _, 'a') | (_, Some(Object::Iterator(_)), _) => as_list()?,
        (Kind::Array(_), ..) => return Err(wrong_letter(value, "asp")),
        (Kind::Hash(_), ..) => return Err(wrong_letter(value, "hasp")),
        (_, Some(own @ (Object::Deferred(_) | Object::Error(_))), 'p') => {
            let is_indented = layout.format.is_alternative() || indent.is_in_indented_list;
            own.literal(Secrets::Show, Some(indent.level).filter(|_| is_indented))
        }
        _ => scalar(value, layout.format)?,
    };
    make_room(text.len())?;
    Ok(text)
}

struct Layout<'a> {
    format: &'a Format,
    formats: &'a Formats,
    indent: Indent,
}

impl Layout<'_> {
    fn member(&self, member: &Value, indent: Indent) -> Result<String, Diagnostic> {
        let is_container =
            is_collection(member) || matches!(Object::of(member), Some(Object::Deferred(_)));
        let of_members = self.format.members.as_deref().unwrap_or(&OF_MEMBERS);
        write(member, if is_container { self.formats } else { of_members }, indent)
    }

    fn list(&self, items: &[Value]) -> Result<String, Diagnostic> {
        let is_indented = self.format.is_alternative();
        let inner = Indent {
            level: self.indent.level + 1,
            is_in_indented_list: is_indented,
            is_in_list: true,
        };
        let member = |item| Ok((is_collection(item), self.member(item, inner)?));
        let members: Vec<(bool, String)> =
            items.iter().map(member).collect::<Result<_, Diagnostic>>()?;
        let runs = members.split(|(is_collection, _)| *is_collection);
        let widths =
            runs.map(|run| run.iter().map(|(_, text)| text.chars().count()).sum::<usize>());
        let is_too_wide =
            is_indented && self.format.width.is_some_and(|most| widths.max() > Some(most));

        let separator = self.format.separator.as_deref().unwrap_or(", ");
        make_room(members.len().saturating_mul(separator.len() + inner.spaces().len()))?;
        let [open, close] = self.format.brackets().unwrap_or(["[", "]"]);
        let mut out = self.indent.start(self.format) + open;
        let mut previous = None;
        for (is_collection, text) in &members {
            if previous.is_some() {
                out.push_str(separator);
            }
            match previous {
                _ if *is_collection => {}
                None if is_too_wide => out.push(' '),
                Some(follows_collection) if is_too_wide || is_indented && follows_collection => {
                    if !out.ends_with('\n') {
                        trim_end(&mut out);
                    }
                    out.push('\n');
                    out.push_str(&inner.spaces());
                }
                _ => {}
            }
            if out.ends_with(' ') && text.starts_with('\n') {
                trim_end(&mut out);
            }
            out.push_str(text);
            previous = Some(*is_collection);
        }
        Ok(out + close)
    }

    fn hash(&self, map: &Map) -> Result<String, Diagnostic> {
        let inner = Indent { level: self.indent.level + 1, ..Indent::default() };
        let arrow = self.format.arrow.as_deref().unwrap_or(" => ");
        let mut separator = self.format.separator.clone().unwrap_or_else(|| ", ".to_owned());
        let [open, close] = self.format.brackets().unwrap_or(["{", "}"]);
        let (mut out, mut before, mut after) =
            (self.indent.start(self.format) + open, String::new(), String::new());
        if self.format.is_alternative() {
            if !separator.ends_with('\n') {
                trim_end(&mut separator);
            }
            separator.push('\n');
            out.push('\n');
            (before, after) = (inner.spaces(), format!("\n{}", self.indent.spaces()));
        }
        make_room(map.len().saturating_mul(separator.len() + arrow.len() + before.len()))?;
        for (index, (key, item)) in map.iter().enumerate() {
            let separator = if index == 0 { "" } else { &separator };
            out.extend([
                separator,
                &before,
                &self.member(key, inner)?,
                arrow,
                &self.member(item, inner)?,
            ]);
        }
        Ok(out + &after + close)
    }
}

fn trim_end(text: &mut String) {
    text.truncate(cm_ruby_library::text::rstrip(text).len());
}
