//! Keeps each operation of a template small, and checks the meter before it.
//!
//! minijinja's fuel counts instructions and what they make. It does not count the work of comparing,
//! hashing or printing a value whose parts are shared, and such a value doubles with one instruction.
//! So [`super::rewrite`] puts these calls around all that looks inside a value.

mod namespaces;
mod size;

use std::sync::Arc;

use cm_compiler_core::limits::{NAMESPACE_KEYS, OPERATION_STEPS};
use cm_compiler_core::meter;
use minijinja::value::{Object, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value as Jinja, tests};
pub use namespaces::empty as empty_namespaces;
pub use size::weigh;
use size::{realise, weigh_all};

use super::Render;
use super::error::{raise, refuse};

/// The filters that do not look inside the members of their subject.
const SHALLOW: [&str; 8] = ["attr", "bool", "count", "first", "items", "last", "length", "list"];

/// The filters and methods that go through an argument for each item or character of their subject.
const MULTIPLYING: [&str; 14] = [
    "groupby",
    "lstrip",
    "map",
    "max",
    "min",
    "rejectattr",
    "rstrip",
    "selectattr",
    "sort",
    "strip",
    "sum",
    "trim",
    "unique",
    "join",
];

pub fn install(environment: &mut Environment<'static>) {
    environment.add_filter("__guarded", filter);
    environment.set_unknown_method_callback(method);
    type Check = fn(&Jinja) -> Result<(), Error>;
    let checks: [(&str, Check); 4] = [
        ("__metered", |_| check()),
        ("__weighed", |value| weigh(value).map(drop)),
        ("__fixed", weigh_fixed),
        ("__searched", weigh_searched),
    ];
    for (name, check) in checks {
        environment.add_function(name, move |value: &Jinja| {
            check(value).map(|()| Jinja::from_object(Checked(value.clone())))
        });
    }
    environment.add_function("__realised", |value: &Jinja| realise(value.clone()));

    let looking_inside: [(&[&str], Jinja); 4] = [
        (&["eq", "equalto", "=="], Jinja::from_function(tests::is_eq)),
        (&["ne", "!="], Jinja::from_function(tests::is_ne)),
        (&["startingwith"], Jinja::from_function(tests::is_startingwith)),
        (&["endingwith"], Jinja::from_function(tests::is_endingwith)),
    ];
    let of_case = [
        (&["lower"][..], Jinja::from_function(tests::is_lower)),
        (&["upper"], Jinja::from_function(tests::is_upper)),
    ];
    for (names, test) in looking_inside.into_iter().chain(of_case) {
        for name in names {
            let test = test.clone();
            environment.add_test(*name, move |state: &mut State, arguments: Rest<Jinja>| {
                weigh_all(&arguments)?;
                test.call(state, &arguments).map(|holds| holds.is_true())
            });
        }
    }
    environment.add_test("in", |state: &State, item: &Jinja, container: &Jinja| {
        weigh(item)?;
        weigh_searched(container)?;
        tests::is_in(state, item, container)
    });

    let makers = environment.globals().filter(|(name, _)| ["dict", "namespace"].contains(name));
    let makers: Vec<_> = makers.map(|(name, make)| (name.to_owned(), make)).collect();
    for (name, make) in makers {
        let is_namespace = name == "namespace";
        environment.add_function(name, move |state: &mut State, given: Rest<ValueOrKwargs>| {
            let given = given.into_values();
            weigh_all(&given)?;
            let made = make.call(state, &given)?;
            if is_namespace { keep_namespace(state, made) } else { Ok(made) }
        });
    }
}

/// minijinja charges fuel for the length of a function's result, and none for an attribute of it.
#[derive(Debug)]
struct Checked(Jinja);

impl Object for Checked {
    fn get_value(self: &Arc<Self>, _: &Jinja) -> Option<Jinja> {
        Some(self.0.clone())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}

/// A namespace could grow, or come to hold itself, between this check and the operand's use.
fn weigh_fixed(operand: &Jinja) -> Result<(), Error> {
    if weigh(operand)?.has_namespace {
        return Err(refuse(
            "a namespace cannot be compared or be a key: use one of its attributes",
        ));
    }
    Ok(())
}

pub fn check() -> Result<(), Error> {
    meter::check().map_err(raise)
}

/// A hash finds a key without looking at its values.
fn weigh_searched(container: &Jinja) -> Result<(), Error> {
    if container.kind() == ValueKind::Map { check() } else { weigh(container).map(drop) }
}

/// Every test of a namespace for truth copies its keys.
fn keep_namespace(state: &State, namespace: Jinja) -> Result<Jinja, Error> {
    if namespace.len().is_some_and(|keys| keys > NAMESPACE_KEYS) {
        return Err(refuse(format!("a namespace may have at most {NAMESPACE_KEYS} keys")));
    }
    Render::of(state)?.trace().namespaces.push(namespace.clone());
    Ok(namespace)
}

/// `subject | __guarded('name', …)` is `subject | name(…)`.
fn filter(
    state: &mut State,
    subject: &Jinja,
    name: &str,
    arguments: Rest<ValueOrKwargs>,
) -> Result<Jinja, Error> {
    let mut arguments = arguments.into_values();
    if !state.perform_test("filter", &[name.into()])? {
        return Err(Error::new(ErrorKind::UnknownFilter, format!("filter {name} is unknown")));
    }
    check_call(subject, name, &arguments)?;
    // The filter that `map` applies to each item needs the same guard.
    if name == "map" && arguments.first().is_some_and(|first| first.as_str().is_some()) {
        arguments.insert(0, "__guarded".into());
    }
    arguments.insert(0, subject.clone());
    let result = state.apply_filter(name, &arguments)?;
    // The result of `chain` calls itself a list or a hash, and only points at its parts.
    let result = if name == "chain" { size::copy(&result)? } else { realise(result)? };
    Render::of(state)?.trace().derive(&arguments, &result);
    Ok(result)
}

fn method(
    state: &mut State,
    subject: &Jinja,
    name: &str,
    arguments: &[Jinja],
) -> Result<Jinja, Error> {
    if let ("format", Some(text)) = (name, subject.as_str()) {
        check_format(text, arguments)?;
    }
    match subject.kind() {
        ValueKind::Map => check()?,
        _ => check_call(subject, name, arguments)?,
    }
    let result =
        minijinja_contrib::pycompat::unknown_method_callback(state, subject, name, arguments)?;
    Render::of(state)?.trace().derive(std::slice::from_ref(subject), &result);
    Ok(result)
}

/// The filter `format` checks its own fuel, and the method does not.
fn check_format(text: &str, arguments: &[Jinja]) -> Result<(), Error> {
    let argument = weigh_all(arguments)?;
    let widths = |field: &str| {
        let spec = field.split_once(':').map_or("", |(_, spec)| spec);
        let numbers = spec.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
        numbers.map(|it| it.parse().unwrap_or(usize::MAX)).fold(0, usize::saturating_add)
    };
    let fields = text.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
    let sizes = fields.map(|(field, _)| widths(field).saturating_add(argument.weight()));
    if sizes.fold(0, usize::saturating_add) > cm_value::limits::WEIGHT as usize {
        return Err(super::data::too_large());
    }
    Ok(())
}

fn check_call(subject: &Jinja, name: &str, arguments: &[Jinja]) -> Result<(), Error> {
    let argument_bytes = weigh_all(arguments)?.text;
    if SHALLOW.contains(&name) {
        return Ok(());
    }
    let size = weigh(subject)?;
    let items = subject.as_str().map_or_else(|| subject.len().unwrap_or(size.values), str::len);
    let steps = match name {
        // Each line passes through one indenter for each level.
        "pprint" => size.weight().saturating_mul(size.depth * size.depth),
        _ if MULTIPLYING.contains(&name) => items.saturating_mul(argument_bytes),
        _ => 0,
    };
    if steps > OPERATION_STEPS {
        return Err(refuse(format!("this is too much work for one `{name}`")));
    }
    match (name, subject.as_str()) {
        // The smallest pieces, of one byte each, take the most room.
        ("split" | "splitlines" | "lines", Some(text)) if text.len() > 1 << 20 => {
            let separator =
                if name == "split" { arguments.first().and_then(Jinja::as_str) } else { None };
            let pieces = match separator {
                Some(separator) => text.matches(separator).count(),
                None => text.bytes().filter(|byte| !byte.is_ascii_graphic()).count(),
            };
            meter::make_room(pieces * 2 * size_of::<Jinja>()).map_err(raise)
        }
        _ => Ok(()),
    }
}
