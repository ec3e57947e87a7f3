//! The constructors of times, versions, URIs, errors and deferred calls.

use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::{Arguments, Caller};
use crate::object::{Deferred, ErrorValue, Object};
use crate::time::{Timespan, Timestamp};
use crate::uri::Uri;
use crate::version::{Version, VersionRange};

pub(super) fn deferred(arguments: Arguments) -> Value {
    let [name, list] = arguments.named(Deferred::MEMBERS).map(Value::clone);
    Object::Deferred(Deferred::new(name, list)).into()
}

pub(super) fn error(arguments: Arguments) -> Value {
    let [message, kind, details, code] = arguments.named(ErrorValue::MEMBERS).map(Value::clone);
    Object::Error(ErrorValue::new(message, kind, details, code).into()).into()
}

pub(super) fn timespan(arguments: Arguments) -> Result<Value, Diagnostic> {
    let span = match arguments.given {
        [only] => Timespan::from_bound(only)?,
        [text, formats] => Timespan::parse(text, Some(formats))?,
        fields => Timespan::from_fields(fields.iter().filter_map(Value::as_int))?,
    };
    Ok(Object::Timespan(span).into())
}

pub(super) fn timestamp(arguments: Arguments, caller: &dyn Caller) -> Result<Value, Diagnostic> {
    let time = match arguments.given {
        [] => Timestamp::from(caller.now()),
        [only] => Timestamp::from_bound(only)?,
        [text, formats, ..] => Timestamp::parse(text, Some(formats), arguments.at(2).as_str())?,
    };
    Ok(Object::Timestamp(time).into())
}

pub(super) fn version(arguments: Arguments) -> Result<Value, Diagnostic> {
    let [major, minor, patch, prerelease, build] =
        arguments.named(["major", "minor", "patch", "prerelease", "build"]);
    let version = match major.as_str() {
        Some(text) => Version::parse(text).ok_or_else(|| arguments.refuse())?,
        None => {
            let numbers =
                [major, minor, patch].map(|number| number.as_int().map_or(0, i64::unsigned_abs));
            Version::new(numbers, prerelease.as_str(), build.as_str())
        }
    };
    Ok(Object::SemVer(version).into())
}

pub(super) fn version_range(arguments: Arguments) -> Result<Value, Diagnostic> {
    fn end(value: &Value) -> Option<&Version> {
        if let Some(Object::SemVer(version)) = Object::of(value) { Some(version) } else { None }
    }
    let [least, most, excludes_most] = arguments.named(["min", "max", "exclude_max"]);
    let range = match least.as_str() {
        Some(text) => VersionRange::parse(text)?,
        None => VersionRange::between(end(least), end(most), excludes_most.as_bool() == Some(true)),
    };
    Ok(Object::SemVerRange(range).into())
}

pub(super) fn uri(from: &Value) -> Result<Value, Diagnostic> {
    let uri = match from.as_hash() {
        Some(members) => Uri::from_members(members)?,
        None => Uri::parse(from.as_str().unwrap_or_default())?,
    };
    Ok(Object::Uri(uri.into()).into())
}
