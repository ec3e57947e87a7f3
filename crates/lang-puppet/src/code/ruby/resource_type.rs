//! Runs the file of a Ruby resource type, only to learn its attributes and its keys.
//!
//! What the type does on a node plays no part here, so whatever else the file asks of Puppet is
//! taken as done. If the file cannot be followed to its end, the type takes any attribute.

use cm_diagnostic::Diagnostic;
use cm_lookup::File;
use cm_puppet_catalog::{Name, Schema, TitlePattern};
use cm_puppet_value::Object as PuppetObject;
use cm_ruby::{Constant, Heap, Host, HostCall, Object, Receiver, Required, Ruby, Stop, Tag};
use cm_ruby_library::regexp::Regexp;
use cm_value::Value;

use super::function::{option, word};
use super::{RubyFiles, constants};

const TYPE: Tag = Tag(0);
const ATTRIBUTE: Tag = Tag(1);

/// The calls in the body of a type that add no attribute.
const HARMLESS: [&str; 14] = [
    "apply_to_all",
    "apply_to_device",
    "apply_to_host",
    "autobefore",
    "autonotify",
    "autorequire",
    "autosubscribe",
    "defaultprovider",
    "desc",
    "doc=",
    "feature",
    "include",
    "private_class_method",
    "validate",
];

struct Reader<'a> {
    files: &'a RubyFiles,
    attributes: Vec<Name>,
    keys: Vec<Name>,
    title_patterns: Vec<TitlePattern>,
    /// The file does something that may add attributes in a way that is not followed.
    may_have_others: bool,
}

pub fn describe(file: &File, files: &RubyFiles) -> Schema {
    let attributes = vec![Name::fixed("provider")];
    let mut reader = Reader {
        files,
        attributes,
        keys: Vec::new(),
        title_patterns: Vec::new(),
        may_have_others: false,
    };
    let mut heap = Heap::new();
    let main = heap.host_object(Tag(u32::MAX));
    let has_ended = files
        .script(file)
        .is_ok_and(|script| Ruby::new(&mut heap, &mut reader).run(&script, main).is_ok());
    let Reader { attributes, mut keys, mut title_patterns, may_have_others, .. } = reader;
    if keys.is_empty() {
        keys.push(Name::fixed("name"));
    }
    if title_patterns.is_empty() {
        title_patterns.extend(keys.first().cloned().map(TitlePattern::Whole));
    }
    let attributes =
        if has_ended && !may_have_others && attributes.len() > 1 { Some(attributes) } else { None };
    Schema { attributes, keys, title_patterns, allows_equal_keys: false }
}

impl Host for Reader<'_> {
    fn call(&mut self, heap: &mut Heap, call: &HostCall) -> Result<Option<Object>, Stop> {
        match (&call.receiver, call.name) {
            (Receiver::Constant(_), "newtype") => self.new_type(heap, call)?,
            (Receiver::Constant(_), "register_type") => self.register_type(heap, call)?,
            (Receiver::Tagged(TYPE), "newparam" | "newproperty" | "newcheck") => {
                self.new_attribute(heap, call)?
            }
            (Receiver::Tagged(TYPE), "ensurable") => self.attributes.push(Name::fixed("ensure")),
            (Receiver::Tagged(TYPE), "extend") => self.may_have_others = true,
            (Receiver::Tagged(TYPE), name) if HARMLESS.contains(&name) => {}
            (Receiver::Tagged(ATTRIBUTE), "isnamevar") => self.make_key(),
            (Receiver::Tagged(ATTRIBUTE), _) => {}
            _ => return Ok(None),
        }
        Ok(Some(Object::Nil))
    }

    fn constant(&mut self, path: &str) -> Option<Constant> {
        let of_puppet = || {
            if path.starts_with("Puppet::") {
                Some(Constant::Class { superclass: "Object" })
            } else {
                None
            }
        };
        constants::constant(path).or_else(of_puppet)
    }

    fn require(&mut self, path: &str) -> Result<Option<Required>, Diagnostic> {
        Ok(self.files.require(path)?.or(Some(Required::Provided)))
    }

    fn regexp(&self, regexp: &Regexp) -> Option<Value> {
        Some(PuppetObject::Regexp(regexp.clone()).into())
    }
}

impl Reader<'_> {
    /// `Puppet::Type.newtype`.
    fn new_type(&mut self, heap: &mut Heap, call: &HostCall) -> Result<(), Stop> {
        let (Some(block), class) = (call.block, heap.host_class(TYPE)) else { return Ok(()) };
        let mut ruby = Ruby::new(heap, self);
        ruby.yield_as(class, block, &[])?;
        // Most types have no such method.
        let Ok(written) = ruby.send(class, "title_patterns", &[], None) else { return Ok(()) };
        let mut patterns = Vec::new();
        for pattern in ruby.items_of(written)?.unwrap_or_default() {
            let [regexp, groups] = ruby.items_of(pattern)?.unwrap_or_default()[..] else {
                continue;
            };
            let mut names = Vec::new();
            for group in ruby.items_of(groups)?.unwrap_or_default() {
                let name =
                    ruby.items_of(group)?.and_then(|parts| parts.first().copied()).unwrap_or(group);
                names.push(Name::new(&word(&ruby.export(name)?)));
            }
            if let Some(PuppetObject::Regexp(regexp)) = PuppetObject::of(&ruby.export(regexp)?) {
                patterns.push(TitlePattern::Groups(regexp.clone(), names));
            }
        }
        self.title_patterns = patterns;
        Ok(())
    }

    fn new_attribute(&mut self, heap: &mut Heap, call: &HostCall) -> Result<(), Stop> {
        let (class, mut ruby) = (heap.host_class(ATTRIBUTE), Ruby::new(heap, self));
        let [name, options] =
            [0, 1].map(|index| call.arguments.get(index).copied().unwrap_or(Object::Nil));
        let name = word(&ruby.export(name)?);
        // Options that name a class cannot be exported whole.
        let key = ruby.import(Value::from(cm_ruby_library::Symbol::new("namevar")));
        let is_key = name == "name"
            || options != Object::Nil
                && ruby.send(options, "[]", &[key], None)? == Object::Bool(true);
        self.attributes.push(Name::new(&name));
        if is_key {
            self.make_key();
        }
        // All that the block can tell is `isnamevar`, so it does no harm if it ends early.
        drop(call.block.map(|block| Ruby::new(heap, self).yield_as(class, block, &[])));
        Ok(())
    }

    /// Makes the latest attribute one of the keys.
    fn make_key(&mut self) {
        let latest = self.attributes.last().filter(|name| !self.keys.contains(name));
        self.keys.extend(latest.cloned());
    }

    /// `Puppet::ResourceApi.register_type`.
    fn register_type(&mut self, heap: &mut Heap, call: &HostCall) -> Result<(), Stop> {
        let definition =
            Ruby::new(heap, self).export(call.arguments.first().copied().unwrap_or(Object::Nil))?;
        for (name, options) in
            option(&definition, "attributes").and_then(Value::as_hash).into_iter().flatten()
        {
            self.attributes.push(Name::new(&word(name)));
            if ["behaviour", "behavior"]
                .iter()
                .any(|key| option(options, key).is_some_and(|it| word(it) == "namevar"))
            {
                self.make_key();
            }
        }
        for pattern in
            option(&definition, "title_patterns").and_then(Value::as_array).unwrap_or_default()
        {
            if let Some(PuppetObject::Regexp(regexp)) =
                option(pattern, "pattern").and_then(PuppetObject::of)
            {
                let names = regexp.names().iter().map(|(name, _)| Name::new(name)).collect();
                self.title_patterns.push(TitlePattern::Groups(regexp.clone(), names));
            }
        }
        Ok(())
    }
}
