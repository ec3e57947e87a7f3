//! The functions that tell what a value is or looks like: `is_string` and its kin.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::Type;
use cm_ruby_library::ip::{Family, IpAddr};
use cm_value::{Kind, Value};

use super::declare::{in_both_apis, with_short_name};
use super::ruby::{any_line, has_match, is_not, is_printed_float, is_printed_integer};
use crate::framework::{Body, Call, Function, Outcome};

pub(super) fn functions() -> Vec<Function> {
    const ONE: &[&str] = &["Any"];
    const FIRST: &[&str] = &["Any", "Any*"];
    let wrapped: [(_, _, Body); 10] = [
        ("is_absolute_path", ONE, |call| Ok(is_absolute_path(call.value(0))?.into())),
        ("is_array", FIRST, |call| Ok(call.value(0).as_array().is_some().into())),
        ("is_bool", ONE, |call| Ok(call.value(0).as_bool().is_some().into())),
        ("is_float", ONE, |call| Ok(is_float(call.value(0)).into())),
        ("is_integer", ONE, |call| Ok(is_integer(call.value(0)).into())),
        ("is_ip_address", ONE, |call| Ok(family(call.value(0)).is_some().into())),
        ("is_ipv4_address", ONE, |call| Ok((family(call.value(0)) == Some(Family::V4)).into())),
        ("is_ipv6_address", ONE, |call| Ok((family(call.value(0)) == Some(Family::V6)).into())),
        ("is_numeric", ONE, is_numeric),
        ("is_string", FIRST, |call| Ok(is_string(call.value(0)).into())),
    ];
    let mut all = vec![
        Function::legacy("is_domain_name")
            .form(ONE, |call| Ok(is_domain_name(call, call.value(0))?.into())),
        Function::legacy("is_email_address")
            .form(ONE, |call| Ok(is_email_address(call.value(0))?.into())),
        Function::legacy("is_hash").form(ONE, |call| Ok(call.value(0).as_hash().is_some().into())),
        Function::legacy("is_mac_address").form(&["String"], is_mac_address),
        Function::legacy("type3x").form(&["Any", "Any*"], type3x),
        Function::new("is_a")
            .form(&["Any", "Type"], |call| Ok(call.a_type(1)?.matches(call.value(0))?.into())),
    ];
    for (name, parameters, body) in wrapped {
        all.extend(in_both_apis(name, |it| it.form(parameters, body)));
    }
    all.extend(with_short_name("stdlib::type_of", |it| {
        it.form(ONE, |call| Ok(Type::infer(call.value(0)).into()))
    }));
    all
}

/// A path of Windows counts too.
pub(super) fn is_absolute_path(value: &Value) -> Result<bool, Diagnostic> {
    const ABSOLUTE: &str = r"^(?:/|[A-Za-z]:[\\/]|\\[\\/][^\\/]+[\\/][^\\/])";
    value.as_str().map_or(Ok(false), |path| Ok(path.starts_with('/') || has_match(ABSOLUTE, path)?))
}

fn is_float(value: &Value) -> bool {
    matches!(value.kind(), Kind::Float(_)) || value.as_str().is_some_and(is_printed_float)
}

pub(super) fn is_integer(value: &Value) -> bool {
    let fits = |line: &str| line == "-0" || is_printed_integer(line);
    value.as_int().is_some() || value.as_str().is_some_and(|text| any_line(text, fits))
}

fn is_numeric(call: Call) -> Outcome {
    Ok(Value::from(match call.value(0).kind() {
        Kind::Int(_) | Kind::Float(_) => true,
        Kind::Str(text) if call.is_since((4, 2)) => {
            has_match(r"^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]-?\d+)?$", text)?
        }
        Kind::Str(text) => is_printed_integer(text) || is_printed_float(text),
        _ => false,
    }))
}

/// Text that is a number is no string here.
fn is_string(value: &Value) -> bool {
    value.is_null()
        || value.as_str().is_some_and(|text| !is_printed_integer(text) && !is_printed_float(text))
}

/// The family of an address or of a network.
pub(super) fn family(value: &Value) -> Option<Family> {
    Some(IpAddr::parse(value.as_str()?).ok()?.family())
}

pub(super) fn is_domain_name(call: Call, value: &Value) -> Result<bool, Diagnostic> {
    let Some(written) = value.as_str() else { return Ok(false) };
    let name = written.strip_suffix('.').unwrap_or(written);
    if name.is_empty() || name.chars().count() > 255 {
        return Ok(written == ".");
    }
    if call.is_since((4, 6)) && name.contains('.') && !has_match(r"\.[A-Za-z]+$", name)? {
        return Ok(false);
    }
    let is_word = |line: &str| {
        !line.is_empty() && line.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric())
    };
    Ok(name.trim_end_matches('.').split('.').all(|label| {
        label.chars().count() <= 63
            && !label.starts_with('-')
            && !label.ends_with('-')
            && any_line(label, is_word)
    }))
}

pub(super) fn is_email_address(value: &Value) -> Result<bool, Diagnostic> {
    const ADDRESS: &str = r"\A(?:[-+\w].?)+@[-a-z\d]+(?:\.[a-z]+)+\z";
    value.as_str().map_or(Ok(false), |text| has_match(ADDRESS, text))
}

/// InfiniBand's addresses have 20 groups.
fn is_mac_address(call: Call) -> Outcome {
    let is_group = |group: &str| {
        matches!(group.len(), 1 | 2) && group.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let fits = |line: &str| {
        let count = line.split(':').count();
        (count == 6 || count == 20 && call.is_since((5, 2))) && line.split(':').all(is_group)
    };
    Ok(any_line(call.text(0)?, fits).into())
}

fn type3x(call: Call) -> Outcome {
    if call.arguments.len() > 1 && call.is_since((4, 24)) {
        return Err(Diagnostic::error("`type3x` takes 1 argument").into());
    }
    Ok(Value::from(match call.value(0).kind() {
        Kind::Bool(_) => "boolean",
        Kind::Int(_) => "integer",
        Kind::Float(_) => "float",
        Kind::Str(text) if is_printed_integer(text) => "integer",
        Kind::Str(text) if is_printed_float(text) => "float",
        Kind::Str(_) => "string",
        Kind::Array(_) => "array",
        Kind::Hash(_) => "hash",
        _ => return Err(is_not("a value that Puppet 3 had", call.value(0)).into()),
    }))
}
