//! The functions that fail unless a value is as it should be: `validate_string` and its kin.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::compare::is_true;
use cm_puppet_value::{Object, Type, describe, flatten};
use cm_ruby_library::ip::Family;
use cm_ruby_library::text::{parse_float, parse_integer};
use cm_value::{Secrets, Value};

use super::declare::{in_both_apis, with_short_name};
use super::predicates::{family, is_absolute_path, is_domain_name, is_email_address};
use super::ruby::{has_match, is_not, strict_integer};
use crate::framework::{Body, Call, Function, Outcome, error, legacy_text};

const SOME: &[&str] = &["Any", "Any*"];
const BOUNDED: &[&str] = &["Any", "Any?", "Any?"];

/// The legacy functions that stdlib 4.13 has wrapped in modern ones.
const WRAPPED: [(&str, &[&str], Body); 12] = [
    ("validate_absolute_path", SOME, absolute_paths),
    ("validate_array", &["Array", "Array*"], passes),
    ("validate_bool", &["Boolean", "Boolean*"], passes),
    ("validate_hash", &["Hash", "Hash*"], passes),
    ("validate_integer", BOUNDED, |call| numbers(call, "an integer", parse_integer)),
    ("validate_ip_address", SOME, |call| {
        require(call.arguments, "an IP address", |it| Ok(family(it).is_some()))
    }),
    ("validate_ipv4_address", SOME, |call| {
        require(call.arguments, "an IPv4 address", |it| Ok(family(it) == Some(Family::V4)))
    }),
    ("validate_ipv6_address", SOME, |call| {
        require(call.arguments, "an IPv6 address", |it| Ok(family(it) == Some(Family::V6)))
    }),
    ("validate_numeric", BOUNDED, |call| numbers(call, "a number", parse_float)),
    ("validate_re", &["String", "Any", "Any?"], pattern),
    ("validate_slength", &["Variant[String, Array[String]]", "Any", "Any?"], lengths),
    ("validate_string", &["Optional[String]", "Optional[String]*"], passes),
];

pub(super) fn functions() -> Vec<Function> {
    let mut all = vec![
        Function::legacy("validate_domain_name").form(SOME, |call| {
            require(call.arguments, "a domain name", |it| is_domain_name(call, it))
        }),
        Function::legacy("validate_email_address")
            .form(SOME, |call| require(call.arguments, "an email address", is_email_address)),
        Function::new("validate_legacy")
            .form(&["Variant[Type, String]", "String", "Any", "Any*"], type_or_function),
        // Puppet writes these to its server's log, whereas a warning of cm is in every report.
        Function::legacy("deprecation").form(&["Any", "Any"], passes),
        Function::new("deprecation").form(&["String", "String", "Boolean?"], |call| {
            call.needs((9, 2), call.arguments.len() > 2, "a third argument of `deprecation`")?;
            Ok(Value::NULL)
        }),
    ];
    for (name, parameters, body) in WRAPPED {
        all.extend(in_both_apis(name, |it| it.form(parameters, body)));
    }
    all.extend(with_short_name("stdlib::validate_domain_name", |it| {
        it.form(SOME, |call| aliases(call, "a domain name", &["Stdlib::Fqdn", "Stdlib::Dns::Zone"]))
    }));
    all.extend(with_short_name("stdlib::validate_email_address", |it| {
        it.form(SOME, |call| aliases(call, "an email address", &["Stdlib::Email"]))
    }));
    all
}

/// The body of a function whose form checks all that there is to check.
fn passes(_: Call) -> Outcome {
    Ok(Value::NULL)
}

fn require(
    values: &[Value],
    wanted: &str,
    fits: impl Fn(&Value) -> Result<bool, Diagnostic>,
) -> Outcome {
    for value in values {
        if !fits(value)? {
            return Err(is_not(wanted, value).into());
        }
    }
    Ok(Value::NULL)
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

fn absolute_paths(call: Call) -> Outcome {
    for argument in call.arguments {
        let is_list = argument.as_array().is_some();
        call.needs((4, 6), is_list, "a list for `validate_absolute_path`")?;
        require(one_or_many(argument), "an absolute path", is_absolute_path)?;
    }
    Ok(Value::NULL)
}

fn aliases(call: Call, wanted: &str, names: &[&str]) -> Outcome {
    let types = names.iter().map(|name| call.context.type_named(name));
    let allowed = Type::variant(types.collect::<Result<Vec<_>, _>>()?);
    require(call.arguments, wanted, |value| allowed.matches(value))
}

/// The arguments are the numbers, the most and the least. The most may be empty if a least follows.
fn numbers<T: PartialOrd + Copy>(
    call: Call,
    wanted: &str,
    parse: fn(&str) -> Result<T, cm_ruby_library::Error>,
) -> Outcome {
    let read = |value: &Value| {
        parse(&legacy_text(value)).map_err(|failure| {
            if failure.is_unsupported() { failure.into() } else { is_not(wanted, value) }
        })
    };
    let least = call.arguments.get(2).map(read).transpose()?;
    let most = call.arguments.get(1).filter(|it| least.is_none() || !legacy_text(it).is_empty());
    let most = most.map(read).transpose()?;
    if least.zip(most).is_some_and(|(least, most)| least > most) {
        return Err(error("the least, argument 3, is above the most, argument 2"));
    }
    for value in one_or_many(call.value(0)) {
        let number = read(value)?;
        let (side, bound) = match (least, most) {
            (Some(least), _) if number < least => ("below the least", call.value(2)),
            (_, Some(most)) if number > most => ("above the most", call.value(1)),
            _ => continue,
        };
        let bound = bound.to_text(Secrets::Redact);
        return Err(error(format!("{} is {side} that is allowed, {bound}", describe(value))));
    }
    Ok(Value::NULL)
}

fn pattern(call: Call) -> Outcome {
    let (text, patterns) = (call.text(0)?, call.value(1));
    for pattern in flatten(std::slice::from_ref(patterns)).iter() {
        let is_match = match (pattern.as_str(), Object::of(pattern)) {
            (Some(source), _) => has_match(source, text)?,
            (_, Some(Object::Regexp(regexp))) => regexp.is_match(text)?,
            _ => return Err(is_not("a regular expression", pattern).into()),
        };
        if is_match {
            return Ok(Value::NULL);
        }
    }
    if is_true(call.value(2)) {
        return Err(error(call.value(2).to_text(Secrets::Redact)));
    }
    let patterns = patterns.to_text(Secrets::Redact);
    Err(error(format!("{} does not match `{patterns}`", describe(call.value(0)))))
}

fn lengths(call: Call) -> Outcome {
    let most = strict_integer(call.value(1))?;
    let least = if is_true(call.value(2)) { strict_integer(call.value(2))? } else { 0 };
    if most < 1 || !(0..=most).contains(&least) {
        return Err(error("the greatest length must be above 0, and the least from 0 to that"));
    }
    let wanted = match call.rest(1).iter().any(Value::has_secret) {
        true => "of the secret length".to_owned(),
        false => format!("from {least} to {most} characters long"),
    };
    require(one_or_many(call.value(0)), &wanted, |value| {
        Ok((least..=most).contains(&(value.as_str().unwrap_or_default().chars().count() as i64)))
    })
}

/// Before stdlib 9, a value without the type passes if the named function accepts it.
fn type_or_function(call: Call) -> Outcome {
    let (expected, name, value) = (call.a_type(0)?, call.text(1)?, call.value(2));
    if call.value(1).has_secret() {
        return Err(is_not("the name of a function", call.value(1)).into());
    }
    let has_type = expected.matches(value)?;
    if !call.is_since((9, 0)) {
        let is_own = WRAPPED.iter().any(|(own, ..)| *own == name)
            || matches!(name, "validate_domain_name" | "validate_email_address");
        if has_type && is_own {
            return Ok(Value::NULL);
        }
        match call.context.call(name, call.rest(2), None) {
            Err(_) if is_own => {}
            outcome => return outcome.map(|_| Value::NULL),
        }
    }
    match (has_type, call.value(0).has_secret()) {
        (true, _) => Ok(Value::NULL),
        (false, true) => Err(is_not("of the secret type", value).into()),
        (false, false) => {
            Err(error(format!("the value of `validate_legacy` {}", expected.mismatch(value))))
        }
    }
}
