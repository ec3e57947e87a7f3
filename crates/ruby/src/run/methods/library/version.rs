//! `Gem::Version` and `Gem::Requirement`.

use cm_ruby_library::version::{GemRequirement, GemVersion, Segment};

use crate::heap::{Library, Object};
use crate::run::Ruby;
use crate::run::methods::{ANY, Builtin, boolean, method, sign};
use crate::stop::{Result, Stop};

pub const VERSION_CLASS: &[Builtin] = &[
    method("new create", 1, 1, |ruby, call| {
        if call.first().is_nil() && call.name == "create" {
            return Ok(Object::Nil);
        }
        let version = GemVersion::parse(&ruby.printed(call.first())?)?;
        Ok(ruby.library_object(Library::Version(version)))
    }),
    method("correct?", 1, 1, |ruby, call| {
        boolean(GemVersion::is_correct(&ruby.printed(call.first())?))
    }),
];

pub const VERSION: &[Builtin] = &[
    method("to_s version", 0, 0, |ruby, call| {
        Ok(ruby.string(version(ruby, call.this)?.to_string()))
    }),
    method("inspect", 0, 0, |ruby, call| {
        Ok(ruby.string(format!("#<Gem::Version \"{}\">", version(ruby, call.this)?)))
    }),
    method("<=>", 1, 1, |ruby, call| match ruby.library(call.first()) {
        Some(Library::Version(other)) => sign(Some(version(ruby, call.this)?.cmp(other))),
        _ => Ok(Object::Nil),
    }),
    method("prerelease?", 0, 0, |ruby, call| boolean(version(ruby, call.this)?.is_prerelease())),
    method("release", 0, 0, |ruby, call| {
        Ok(ruby.library_object(Library::Version(version(ruby, call.this)?.release())))
    }),
    method("bump", 0, 0, |ruby, call| {
        Ok(ruby.library_object(Library::Version(version(ruby, call.this)?.bump()?)))
    }),
    method("segments", 0, 0, |ruby, call| {
        let version = version(ruby, call.this)?.clone();
        let segments = version.segments().iter().map(|segment| match segment {
            Segment::Word(word) => ruby.string(&**word),
            Segment::Number(number) => Object::Int(*number),
        });
        let segments: Vec<_> = segments.collect();
        Ok(ruby.array(segments))
    }),
];

pub const REQUIREMENT_CLASS: &[Builtin] = &[method("new create", 0, ANY, |ruby, call| {
    let conditions = ruby.array(call.arguments);
    let conditions = ruby.flattened(conditions, -1)?;
    let conditions = conditions
        .iter()
        .map(|condition| ruby.text(*condition).map_err(|_| Stop::refusal("anything but text")));
    let requirement = GemRequirement::parse(&conditions.collect::<Result<Vec<_>>>()?)?;
    Ok(ruby.library_object(Library::Requirement(requirement)))
})];

pub const REQUIREMENT: &[Builtin] = &[
    method("satisfied_by? === =~", 1, 1, |ruby, call| {
        boolean(requirement(ruby, call.this)?.is_satisfied_by(version(ruby, call.first())?)?)
    }),
    method("to_s", 0, 0, |ruby, call| Ok(ruby.string(requirement(ruby, call.this)?.to_string()))),
];

fn version<'a>(ruby: &'a Ruby, object: Object) -> Result<&'a GemVersion> {
    match ruby.library(object) {
        Some(Library::Version(version)) => Ok(version),
        _ => Err(Stop::argument_error("Need a Gem::Version")),
    }
}

fn requirement<'a>(ruby: &'a Ruby, object: Object) -> Result<&'a GemRequirement> {
    if let Some(Library::Requirement(requirement)) = ruby.library(object) {
        Ok(requirement)
    } else {
        Err(Stop::foreign_object())
    }
}
