//! `to_s` and `inspect` of the core classes, and the words that errors use for an object.

use std::fmt::Write;

use cm_ruby_library::{Symbol, text};
use cm_value::float_text;

use super::Ruby;
use crate::class::Class;
use crate::heap::{ClassId, Content, Object, View};
use crate::host::Meaning;
use crate::stop::{Result, Stop};

impl Ruby<'_> {
    /// `to_s`, as a string object.
    pub(super) fn string_for(&mut self, object: Object) -> Result {
        if let Object::String(_) = object {
            return Ok(object);
        }
        match self.builtin_text(object)? {
            Some(text) => Ok(self.string(text)),
            None => self.text_from_method(object, "to_s"),
        }
    }

    /// The characters of `to_s`.
    pub(super) fn printed(&mut self, object: Object) -> Result<String> {
        let string = self.string_for(object)?;
        Ok(self.text(string)?.to_owned())
    }

    /// Appends an object's `to_s` to a string.
    #[inline]
    pub(super) fn push_printed(&mut self, string: Object, object: Object) -> Result<()> {
        match object {
            Object::String(_) => self.push_string(string, object),
            Object::Int(number) => {
                self.push_text(string, View::Utf8(itoa::Buffer::new().format(number)))
            }
            _ => {
                let more = self.string_for(object)?;
                self.push_string(string, more)
            }
        }
    }

    fn text_from_method(&mut self, object: Object, name: &str) -> Result {
        match self.send_public(object, name, &[])? {
            text @ Object::String(_) => Ok(text),
            _ => Err(Stop::unsupported(format_args!("a `{name}` that gives no string"))),
        }
    }

    /// `to_s` of a core class other than `String`.
    pub(super) fn builtin_text(&mut self, object: Object) -> Result<Option<String>> {
        if let Object::Rich(_) = object {
            return Ok(None);
        }
        Ok(Some(match (object.unmarked(), self.read(object)) {
            (Object::Nil, _) => String::new(),
            (Object::Bool(flag), _) => flag.to_string(),
            (Object::Int(number), _) => number.to_string(),
            (Object::Float(number), _) => float_text(number),
            (Object::Array(_) | Object::Hash(_), _) | (_, Content::Set(_)) => {
                self.inspect(object)?
            }
            (_, Content::Symbol(name)) => name.to_string(),
            (_, Content::Big(number)) => number.to_string(),
            (_, Content::Regexp(regexp)) => regexp.to_text(),
            (_, &Content::Range(range)) => {
                let dots = if range.is_exclusive { "..." } else { ".." };
                self.nested(|ruby| {
                    Ok(ruby.printed(range.start)? + dots + &ruby.printed(range.end)?)
                })?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn inspect(&mut self, object: Object) -> Result<String> {
        let mut text = String::new();
        self.write_inspected(object, &mut text)?;
        Ok(text)
    }

    fn write_inspected(&mut self, object: Object, out: &mut String) -> Result<()> {
        self.step()?;
        if !self.write_builtin(object, out)? {
            let text = self.text_from_method(object, "inspect")?;
            *out += self.text(text)?;
        }
        self.weigh(out.len())
    }

    /// Writes `inspect` of a core class. Gives false for any other.
    pub(super) fn write_builtin(&mut self, object: Object, out: &mut String) -> Result<bool> {
        if let Object::Rich(_) = object {
            return Ok(false);
        }
        match (object, self.read(object)) {
            (Object::Nil, _) => *out += "nil",
            (Object::String(_), _) => write_string(self.view(object)?, out),
            (_, Content::Symbol(name)) => *out += &Symbol::new(name.clone()).inspect(),
            (_, Content::Regexp(regexp)) => *out += &regexp.inspect(),
            (Object::Array(_), _) => {
                let items = self.list(object)?.into_iter().map(|item| (item, None));
                self.write_members(["[", "]"], items.collect(), out)?;
            }
            (Object::Hash(_), _) => {
                let entries =
                    self.entries(object)?.into_iter().map(|(key, value)| (key, Some(value)));
                self.write_members(["{", "}"], entries.collect(), out)?;
            }
            (_, Content::Set(table)) => {
                let members = table.entries().map(|(member, _)| (member, None)).collect();
                self.write_members(["#<Set: {", "}>"], members, out)?;
            }
            (_, &Content::Range(range)) => self.nested(|ruby| {
                let has_no_ends = range.start.is_nil() && range.end.is_nil();
                for (end, after) in
                    [(range.start, if range.is_exclusive { "..." } else { ".." }), (range.end, "")]
                {
                    if has_no_ends || !end.is_nil() {
                        ruby.write_inspected(end, out)?;
                    }
                    *out += after;
                }
                Ok(())
            })?,
            _ => match self.builtin_text(object)? {
                Some(text) => *out += &text,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn write_members(
        &mut self,
        [open, close]: [&str; 2],
        members: Vec<(Object, Option<Object>)>,
        out: &mut String,
    ) -> Result<()> {
        self.nested(|ruby| {
            *out += open;
            for (index, (member, value)) in members.into_iter().enumerate() {
                *out += if index == 0 { "" } else { ", " };
                ruby.write_inspected(member, out)?;
                if let Some(value) = value {
                    *out += "=>";
                    ruby.write_inspected(value, out)?;
                }
            }
            *out += close;
            Ok(())
        })
    }

    pub(super) fn class_name_of(&self, object: Object) -> &str {
        if let (Object::Rich(_), Content::Shared(value)) = (object, self.heap.content(object))
            && let Meaning::InstanceOf(name) = self.host.meaning(value)
        {
            return name;
        }
        let modules = &self.heap.modules;
        modules
            .lineage(self.heap.class_of(object))
            .find_map(|class| modules.name(class))
            .unwrap_or("Object")
    }

    /// What Ruby's own messages call an argument: `nil`, or `String`.
    pub(super) fn literal_or_class(&self, object: Object) -> &str {
        match object {
            Object::Nil => "nil",
            Object::Bool(true) => "true",
            Object::Bool(false) => "false",
            _ => self.class_name_of(object),
        }
    }

    /// Describes an object by its class alone, so that no secret shows.
    pub(super) fn describe(&self, object: Object) -> String {
        match object {
            Object::Nil | Object::Bool(_) => format!("`{}`", self.literal_or_class(object)),
            Object::Class(class) if let Some(name) = self.heap.modules.name(class) => {
                format!("`{name}`")
            }
            _ if self.heap.tag(object).is_some() => "this object".to_owned(),
            _ if self.heap.class_of(object) == ClassId::Builtin(Class::Class) => {
                "a class".to_owned()
            }
            _ => format!("an instance of `{}`", self.class_name_of(object)),
        }
    }
}

fn write_string(string: View, out: &mut String) {
    match string {
        View::Utf8(string) => *out += &text::inspect(string),
        View::Binary(bytes) => *out += &text::inspect_bytes(bytes),
        View::Broken(bytes) => {
            out.push('"');
            for chunk in bytes.utf8_chunks() {
                let quoted = text::inspect(chunk.valid());
                *out += quoted.get(1..quoted.len() - 1).unwrap_or_default();
                for byte in chunk.invalid() {
                    // Writing to a string cannot fail.
                    let _ = write!(out, "\\x{byte:02X}");
                }
            }
            out.push('"');
        }
    }
}
