//! The functions of stdlib that read facts. Each notes no more of them than its answer rests on.

use cm_compiler_core::facts::FactId;
use cm_diagnostic::Diagnostic;
use cm_puppet_functions::stdlib::Api;
use cm_puppet_functions::{Context, Outcome, versioncmp};
use cm_puppet_value::compare::ruby_equals;
use cm_ruby_library::text::{downcase, parse_integer, split};
use cm_value::{Kind, Value};

use super::super::files::name;
use super::super::{Arguments, Caller};

pub fn fact(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let (evaluator, steps) = (caller.evaluator, steps(name(arguments, 0)?));
    // A number may be an index, and the log knows only the keys of hashes.
    let keys = steps.iter().copied().take_while(|step| parse_integer(step).is_err());
    evaluator.read_path(Some(FactId::ALL_FACTS), keys);
    let found = steps.iter().try_fold(evaluator.all_facts(), |found, step| {
        let Kind::Array(items) = found.kind() else { return found.get(step) };
        let index = parse_integer(step).ok()?;
        items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?)
    });
    Ok(found.cloned().unwrap_or(Value::NULL))
}

/// The steps of `a.0."b.c"`. Dots and quotes that mean nothing are skipped.
fn steps(mut rest: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let quoted = rest.strip_prefix('"').and_then(|inside| inside.split_once('"'));
        let (step, after) = match (quoted.filter(|it| !it.0.is_empty()), rest.find(['.', '"'])) {
            (Some(quoted), _) => quoted,
            (None, Some(0)) => ("", &rest[1..]),
            (None, end) => rest.split_at(end.unwrap_or(rest.len())),
        };
        steps.extend(Some(step).filter(|step| !step.is_empty()));
        rest = after;
    }
    steps
}

pub fn os_version_gte(caller: &Caller, arguments: Arguments, _: Api) -> Outcome {
    let (system, wanted) = (filled(arguments, 0)?, filled(arguments, 1)?);
    let (name, release): (&[&str], &[&str]) = match caller.has_stdlib((9, 0)) {
        true => (&["os", "name"], &["os", "release", "major"]),
        false => (&["operatingsystem"], &["operatingsystemmajrelease"]),
    };
    if caller.fact(name).as_ref().and_then(Value::as_str) != Some(system) {
        return Ok(false.into());
    }
    let found = caller.fact(release);
    let found = found.as_ref().and_then(Value::as_str).ok_or_else(|| lacks(arguments, release))?;
    // Earlier releases compare the wrong way round.
    let (left, right) = if caller.has_stdlib((8, 1)) { (found, wanted) } else { (wanted, found) };
    Ok(versioncmp(left, right).is_ge().into())
}

pub fn has_ip(caller: &Caller, arguments: Arguments, api: Api) -> Outcome {
    if api == Api::Modern {
        return caller.call(&format!("stdlib::{}", arguments.function), arguments.values, None);
    }
    let kind = if arguments.function == "has_ip_address" { "ipaddress" } else { "network" };
    let values = [&[kind.into()], arguments.values].concat();
    has_interface_with(caller, Arguments { values: &values, ..arguments }, api)
}

pub fn has_interface_with(caller: &Caller, arguments: Arguments, api: Api) -> Outcome {
    const INTERFACES: [&str; 2] = ["networking", "interfaces"];
    if api == Api::Legacy {
        return by_legacy_facts(caller, arguments);
    }
    let first = filled(arguments, 0).and(name(arguments, 0))?;
    if arguments.values.len() == 1 {
        return Ok(caller.fact(&[INTERFACES[0], INTERFACES[1], first]).is_some().into());
    }
    let key = match first {
        "ip" | "ipaddress" => "ip",
        "mac" | "macaddress" => "mac",
        "netmask" | "network" => first,
        _ => return Err(arguments.wrong(0, "`ip`, `mac`, `netmask` or `network`").into()),
    };
    let (wanted, found) = (filled(arguments, 1)?, caller.fact(&INTERFACES));
    let all =
        found.as_ref().and_then(Value::as_hash).ok_or_else(|| lacks(arguments, &INTERFACES))?;
    Ok(all.values().any(|it| it.get(key).and_then(Value::as_str) == Some(wanted)).into())
}

/// Reads `$interfaces`, and then such variables as `$ipaddress` and `$ipaddress_eth0`.
fn by_legacy_facts(caller: &Caller, arguments: Arguments) -> Outcome {
    let Some(found) = caller.variable("interfaces")?.filter(|it| !it.is_null()) else {
        return Ok(false.into());
    };
    let names = split(found.as_str().ok_or_else(|| lacks(arguments, &["interfaces"]))?, ",", 0)?;
    let Some(wanted) = arguments.get(1) else {
        return Ok(arguments.text(0).is_ok_and(|wanted| names.contains(&wanted)).into());
    };
    let kind = name(arguments, 0)?;
    let variables = names.iter().map(|interface| format!("{kind}_{}", downcase(interface)));
    for variable in std::iter::once(kind.to_owned()).chain(variables) {
        if caller.variable(&variable)?.is_some_and(|found| ruby_equals(&found, wanted)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn filled(arguments: Arguments<'_>, index: usize) -> Result<&str, Diagnostic> {
    let text = arguments.text(index).ok().filter(|text| !text.is_empty());
    text.ok_or_else(|| arguments.wrong(index, "a string that is not empty"))
}

fn lacks(arguments: Arguments, path: &[&str]) -> Diagnostic {
    Diagnostic::error(format!("`{}` needs the fact `{}`", arguments.function, path.join(".")))
}
