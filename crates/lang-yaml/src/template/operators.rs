//! Printing, and the strict forms of operators that [`super::rewrite`] calls for.

use std::borrow::Cow;
use std::cmp::Ordering;

use cm_compiler_core::files::qualify;
use cm_value::float_text;
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Output, State, Value as Jinja};

use super::data::to_data;
use super::error::refuse;
use super::{Render, guard, module};

pub fn install(environment: &mut Environment<'static>) {
    environment.add_filter("__text", operand);
    environment.add_filter("__texts", |list: &Jinja| match list.kind() {
        ValueKind::Seq | ValueKind::Iterable => {
            guard::check()?;
            let items = list.try_iter()?.checked().map(|item| operand(&item?));
            items.collect::<Result<Vec<_>, _>>().map(Jinja::from)
        }
        _ => Ok(list.clone()),
    });
    environment.add_function("__or_empty", |value: &Jinja| {
        if value.is_undefined() { Jinja::from(()) } else { value.clone() }
    });
    environment.add_function("__order", |chain: Rest<Jinja>| {
        let mut steps = chain.windows(3).step_by(2);
        steps.try_fold(true, |holds, step| {
            Ok::<_, Error>(holds && compare(&step[0], step[1].as_str().unwrap_or(""), &step[2])?)
        })
    });
    environment.add_function("__imported", imported);
    environment.add_function("__secret_so_far", |state: &State| {
        Render::of(state).map(|it| it.trace().read_secret)
    });
    environment.add_function("__restore_secret", |state: &State, before: bool, value: &Jinja| {
        Render::of(state)?.trace().read_secret = before;
        Ok::<_, Error>(value.clone())
    });
    for (operator, names) in [
        ("<", ["lt", "lessthan"]),
        (">", ["gt", "greaterthan"]),
        ("<=", ["le", "le"]),
        (">=", ["ge", "ge"]),
    ] {
        for name in names.into_iter().chain([operator]) {
            environment.add_test(name, move |a: &Jinja, b: &Jinja| compare(a, operator, b));
        }
    }
    environment.add_filter("unwrap", |state: &State, value: &Jinja| {
        Ok::<_, Error>(Render::of(state)?.hand_out(&to_data(value)?.into_unwrapped()))
    });
    environment.add_filter("sensitive", |state: &State, value: &Jinja| {
        Ok::<_, Error>(Render::of(state)?.hand_out(&to_data(value)?.into_secret()))
    });
}

/// Notes the template, or the list of them, that an `include`, `import` or `extends` names.
fn imported(state: &State, names: &Jinja) -> Result<Jinja, Error> {
    guard::weigh(names)?;
    let render = Render::of(state)?;
    let all = names.as_object().and_then(|list| list.try_iter());
    for name in all.into_iter().flatten().chain([names.clone()]) {
        let name = name.as_str().map(|name| qualify(name, module(state)).into_owned());
        render.trace().imports.extend(name);
    }
    Ok(names.clone())
}

pub fn print(output: &mut Output, _: &mut State, value: &Jinja) -> Result<(), Error> {
    // The only undefined value that gets here is that of an `if` without an `else`.
    if !value.is_undefined() {
        output.write_str(&text_of(value)?)?;
    }
    Ok(())
}

/// A value as it prints.
pub fn text_of(value: &Jinja) -> Result<Cow<'_, str>, Error> {
    let unprintable =
        |what: &str, remedy: &str| refuse(format!("{what} has no text: use {remedy}"));
    match (value.as_str(), value.kind()) {
        (Some(text), ValueKind::String) => Ok(text.into()),
        (_, ValueKind::Bool) => Ok(if value.is_true() { "true" } else { "false" }.into()),
        (_, ValueKind::Number) if value.is_integer() => Ok(value.to_string().into()),
        (_, ValueKind::Number) => Ok(float_text(f64::try_from(value.clone())?).into()),
        (_, ValueKind::Undefined) => Err(ErrorKind::UndefinedError.into()),
        (_, ValueKind::Bytes) => {
            Err(unprintable("binary data", "it alone as the `content` of a `file`, or `base64`"))
        }
        (_, ValueKind::None) => Err(unprintable("null", "`default`, or test for it first")),
        (_, ValueKind::Seq | ValueKind::Iterable) => Err(unprintable("a list", "`join` or a loop")),
        (_, ValueKind::Map) => Err(unprintable("a hash", "`to_json`, `to_yaml` or a loop")),
        _ => Err(unprintable("a function or a macro", "`()` to call it")),
    }
}

/// Converts an operand that is about to become text. Numbers stay, as the operand may be part of some arithmetic.
fn operand(value: &Jinja) -> Result<Jinja, Error> {
    match value.kind() {
        ValueKind::String | ValueKind::Number | ValueKind::Undefined => Ok(value.clone()),
        _ => text_of(value).map(Jinja::from),
    }
}

/// minijinja orders values of different kinds by kind, so that `'9' >= 12` would be true.
fn compare(left: &Jinja, operator: &str, right: &Jinja) -> Result<bool, Error> {
    match (left.kind(), right.kind()) {
        (ValueKind::Undefined, _) | (_, ValueKind::Undefined) => {
            Err(Error::new(ErrorKind::UndefinedError, format!("a side of `{operator}` is missing")))
        }
        (ValueKind::String, ValueKind::Number) | (ValueKind::Number, ValueKind::String) => {
            Err(refuse(format!(
                "`{operator}` cannot order text against a number: use `| int` on the text, or \
                 `version_compare`"
            )))
        }
        (one, other) if one != other => {
            Err(refuse(format!("`{operator}` cannot order {one} against {other}")))
        }
        _ => {
            guard::weigh(left)?;
            guard::weigh(right)?;
            holds(left.cmp(right), operator)
        }
    }
}

pub fn holds(ordering: Ordering, operator: &str) -> Result<bool, Error> {
    Ok(match operator {
        "<" => ordering.is_lt(),
        "<=" => ordering.is_le(),
        ">" => ordering.is_gt(),
        ">=" => ordering.is_ge(),
        "==" => ordering.is_eq(),
        "!=" => ordering.is_ne(),
        _ => return Err(refuse("the operator must be `<`, `<=`, `==`, `!=`, `>=` or `>`")),
    })
}
