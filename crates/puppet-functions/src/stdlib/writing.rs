//! The functions that write a value as JSON, YAML, TOML, Ruby or Python.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::compare::is_true;
use cm_puppet_value::text::{ruby_text, with_inspected_objects};
use cm_puppet_value::{Object, describe};
use cm_ruby_library::value::inspect;
use cm_ruby_library::{json, yaml};
use cm_value::{Kind, Map, Value};

use super::declare::{UNWRAPS_SENSITIVE, with_short_name};
use super::removal::without;
use super::ruby::is_not;
use super::toml;
use crate::framework::{Body, Call, Function, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    const JSON_OPTIONS: &str = "Struct[{indent => Optional[String], space => Optional[String], \
        space_before => Optional[String], object_nl => Optional[String], \
        array_nl => Optional[String], allow_nan => Optional[Boolean], \
        max_nesting => Optional[Integer[-1]]}]?";
    let moved: [(_, &[&str], Body); 6] = [
        ("stdlib::to_json", &["Any"], |call| {
            write(call, call.value(0), |it| Ok(json::generate(it, &json::Options::default())?))
        }),
        (
            "stdlib::to_json_pretty",
            &["Collection", "Optional[Boolean]?", JSON_OPTIONS],
            pretty_json,
        ),
        ("stdlib::to_yaml", &["Any", "Hash?"], to_yaml),
        ("stdlib::to_toml", &["Hash"], |call| write(call, call.value(0), toml::document)),
        ("stdlib::to_ruby", &["Any"], |call| source_code(call, Language::Ruby)),
        ("stdlib::to_python", &["Any"], |call| source_code(call, Language::Python)),
    ];
    let mut all = vec![
        Function::new("stdlib::rewrap_sensitive_data")
            .moves_values()
            .form(&["Any"], |call| {
                rewrapped(call.value(0), |data| call.through_block(data.clone()))
            })
            .with_optional_block(1..=1),
    ];
    for (name, parameters, body) in moved {
        all.extend(with_short_name(name, |it| it.form(parameters, body)));
    }
    all
}

fn write(
    call: Call,
    data: &Value,
    print: impl Fn(&Value) -> Result<String, Diagnostic>,
) -> Outcome {
    let print = |data: &Value| Ok(print(data)?.into());
    if call.is_since(UNWRAPS_SENSITIVE) { rewrapped(data, print) } else { print(data) }
}

/// Gives `work` the data with all that is `Sensitive` unwrapped. If any was, so is the result.
fn rewrapped(data: &Value, work: impl Fn(&Value) -> Outcome) -> Outcome {
    fn unwrap(value: &Value, has_unwrapped: &mut bool) -> Value {
        match (value.kind(), Object::of(value)) {
            (_, Some(Object::Sensitive(inner))) => {
                *has_unwrapped = true;
                unwrap(inner, has_unwrapped)
            }
            (Kind::Array(items), _) => items.iter().map(|it| unwrap(it, has_unwrapped)).collect(),
            (Kind::Hash(map), _) => {
                let entry = |(key, item)| (unwrap(key, has_unwrapped), unwrap(item, has_unwrapped));
                map.iter().map(entry).collect::<Map>().into()
            }
            _ => value.clone(),
        }
    }
    let mut has_unwrapped = false;
    let result = work(&unwrap(data, &mut has_unwrapped))?;
    Ok(if has_unwrapped { Object::Sensitive(result).into() } else { result })
}

fn pretty_json(call: Call) -> Outcome {
    let has_options = call.arguments.len() > 2 || call.rest(1).iter().any(Value::is_null);
    call.needs((4, 24), call.arguments.len() > 1, "a second argument of `to_json_pretty`")?;
    call.needs((6, 2), has_options, "undef or options for `to_json_pretty`")?;
    let option = |name| call.value(2).get(name);
    let text = |name| option(name).and_then(Value::as_str).map(str::to_owned);
    let usual = json::Options::default();
    let options = json::Options {
        indent: text("indent"),
        space: text("space"),
        space_before: text("space_before"),
        object_nl: text("object_nl"),
        array_nl: text("array_nl"),
        allow_nan: option("allow_nan").is_some_and(is_true),
        max_nesting: option("max_nesting")
            .map_or(usual.max_nesting, |most| most.as_int().unwrap_or(0).max(0)),
        ..usual
    };
    let data = match is_true(call.value(1)) {
        true => without(call.value(0), |_, item| Ok(item.is_null()))?,
        false => call.value(0).clone(),
    };
    let end = if call.is_since((4, 24)) { "\n" } else { "" };
    write(call, &data, |data| Ok(json::pretty(data, &options)? + end))
}

fn to_yaml(call: Call) -> Outcome {
    call.needs((6, 6), call.arguments.len() > 1, "a second argument of `to_yaml`")?;
    let mut options = yaml::Options { shared_are_aliases: true, ..yaml::Options::default() };
    // Earlier releases take options, and hand them on in a form that Psych ignores.
    for (key, value) in
        call.value(1).as_hash().filter(|_| call.is_since((8, 2))).into_iter().flatten()
    {
        let number = || value.as_int().ok_or_else(|| is_not("an integer", value));
        match key.as_str().ok_or_else(|| is_not("the name of an option", key))? {
            "indentation" => options.indentation = Some(number()?),
            "line_width" => options.line_width = Some(number()?),
            "canonical" => options.canonical = value.as_bool() == Some(true),
            "header" => options.header = is_true(value),
            "version" => {
                return Err(error("cm does not support the option `version` of `to_yaml`"));
            }
            _ => {}
        }
    }
    write(call, call.value(0), |data| Ok(yaml::dump(data, &options)?))
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Ruby,
    Python,
}

fn source_code(call: Call, language: Language) -> Outcome {
    fn print(value: &Value, language: Language, undef: &str) -> String {
        let inner = |part| print(part, language, undef);
        match (value.kind(), language) {
            (Kind::Null, _) => undef.to_owned(),
            (Kind::Bool(true), Language::Python) => "True".to_owned(),
            (Kind::Bool(false), Language::Python) => "False".to_owned(),
            (Kind::Array(items), _) => {
                format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", "))
            }
            (Kind::Hash(map), _) => {
                let arrow = if language == Language::Ruby { " => " } else { ": " };
                let entries = map.iter().map(|(key, item)| [inner(key), inner(item)].join(arrow));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            _ => inspect(&with_inspected_objects(value)),
        }
    }
    if !call.is_since((8, 2)) {
        return Ok(print(call.value(0), language, "nil").into());
    }
    let undef = if language == Language::Ruby { "nil" } else { "None" };
    Ok(print(&tagged_data(call.value(0))?, language, undef).into())
}

/// The value as Puppet serializes it: what JSON lacks becomes a hash that names its type.
fn tagged_data(value: &Value) -> Result<Value, Diagnostic> {
    const TYPE: &str = "__ptype";
    let parts = || value.parts().map(tagged_data).collect::<Result<Value, _>>();
    let text = || Value::from(ruby_text(value));
    let (name, content) = match (value.kind(), Object::of(value)) {
        (Kind::Array(_), _) => return parts(),
        (Kind::Hash(map), _) if map.keys().all(|key| key.as_str().is_some_and(|it| it != TYPE)) => {
            let entries = map.iter().map(|(key, item)| Ok((key.clone(), tagged_data(item)?)));
            return Ok(entries.collect::<Result<Map, Diagnostic>>()?.into());
        }
        (Kind::Hash(_), _) => ("Hash", parts()?),
        (Kind::Binary(_), _) => ("Binary", text()),
        (_, Some(Object::Default)) => return Ok(Map::from_iter([(TYPE, "Default".into())]).into()),
        (_, Some(Object::Sensitive(inner))) => ("Sensitive", tagged_data(inner)?),
        (_, Some(Object::Regexp(regexp))) => ("Regexp", regexp.source().into()),
        (_, Some(Object::SemVer(_))) => ("SemVer", text()),
        (_, Some(Object::SemVerRange(_))) => ("SemVerRange", text()),
        (_, Some(Object::Timestamp(_))) => ("Timestamp", text()),
        (_, Some(Object::Uri(_))) => ("URI", text()),
        (Kind::Rich(_), _) => {
            return Err(Diagnostic::error(format!("cm cannot write {} as code", describe(value)))
                .hint("make text of it with `String(...)`"));
        }
        _ => return Ok(value.clone()),
    };
    Ok(Map::from_iter([(TYPE, name.into()), ("__pvalue", content)]).into())
}
