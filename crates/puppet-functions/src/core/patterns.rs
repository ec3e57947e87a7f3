//! The functions of regular expressions: `match`, `regsubst` and `split`.

use cm_puppet_value::compare::{Match, captures};
use cm_puppet_value::{Object, Type, describe, make_room_for_items};
use cm_ruby_library::limits;
use cm_ruby_library::regexp::{Options, Regexp, escape};
use cm_value::{Kind, Map, Value};

use crate::framework::{Call, Function, Interrupt, Outcome, error};

const TARGET: &str = "Variant[String, Array[String]]";
const REPLACEMENT: &str = "Variant[String, Hash[String, String]]";

/// How many aliases and variants inside each other `match` follows. They may form a circle.
const DEEPEST_PATTERN: usize = 100;

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("match").form(&[TARGET, "Any"], |call| {
            for_each_target(call, |target| first_match(target, call.value(1), 0))
        }),
        Function::new("regsubst")
            .form(
                &[
                    TARGET,
                    "String",
                    REPLACEMENT,
                    "Optional[Pattern[/^[GEIM]*$/]]?",
                    "Enum['N', 'E', 'S', 'U']?",
                ],
                regsubst,
            )
            .form(
                &[TARGET, "Variant[Regexp, Type[Regexp]]", REPLACEMENT, "Enum['', 'G']?"],
                regsubst,
            ),
        Function::new("split").form(&["String", "Variant[String, Regexp, Type[Regexp]]"], split),
    ]
}

fn for_each_target(call: Call, work: impl Fn(&Value) -> Outcome) -> Outcome {
    match call.value(0).as_array() {
        Some(targets) => targets.iter().map(work).collect(),
        None => work(call.value(0)),
    }
}

/// The groups of the first alternative of `pattern` that matches, or undef.
fn first_match(target: &Value, pattern: &Value, depth: usize) -> Outcome {
    limits::check()?;
    let search = |regexp: &Regexp| match captures(regexp, target)? {
        Match::Captures(groups) => Ok(groups.into()),
        _ => Ok(Value::NULL),
    };
    let alternatives: Vec<Value> =
        match (pattern.kind(), Object::of(pattern), Type::of(pattern).map(Type::resolved)) {
            (Kind::Str(source), ..) => return search(&Regexp::new(source, Options::default())?),
            (_, Some(Object::Regexp(regexp)), _) => return search(regexp),
            (.., Some(Type::Regexp(Some(only)))) => return search(&only.0),
            (.., Some(Type::Pattern(all))) => {
                all.iter().map(|one| Object::Regexp(one.0.clone()).into()).collect()
            }
            (.., Some(Type::Variant(choices))) if depth < DEEPEST_PATTERN => {
                choices.iter().cloned().map(Value::from).collect()
            }
            (Kind::Array(items), ..) => items.to_vec(),
            _ => {
                return Err(error(format!(
                    "`match` needs a pattern, but got {}",
                    describe(pattern)
                )));
            }
        };
    let mut outcomes = alternatives.iter().map(|one| first_match(target, one, depth + 1));
    outcomes.find(|outcome| !outcome.as_ref().is_ok_and(Value::is_null)).unwrap_or(Ok(Value::NULL))
}

/// The source in a `Regexp[...]` type.
fn source_in_type(pattern: &Value) -> String {
    match Type::of(pattern).map(Type::resolved) {
        Some(Type::Regexp(Some(only))) => only.0.source().to_owned(),
        _ => String::new(),
    }
}

fn regsubst(call: Call) -> Outcome {
    let has = |flag| call.value(3).as_str().is_some_and(|flags| flags.contains(flag));
    let options = Options { ignore_case: has('I'), multiline: has('M'), extended: has('E') };
    let pattern = call.value(1);
    let regexp = match (pattern.as_str(), Object::of(pattern)) {
        (Some(source), _) => Regexp::new(source, options)?,
        (_, Some(Object::Regexp(regexp))) => regexp.clone(),
        // Puppet looks for the very text of a type's pattern.
        _ => Regexp::new(&escape(&source_in_type(pattern)), options)?,
    };
    for_each_target(call, |target| {
        limits::check()?;
        let text = target.as_str().unwrap_or_default();
        let replaced = match call.value(2).as_hash() {
            Some(table) => replace_by_table(&regexp, text, table, has('G'))?,
            None => regexp.replace(text, call.text(2)?, has('G'))?,
        };
        Ok(Value::from(replaced).secret_if(target.is_secret()))
    })
}

/// A match that is no key of the table is removed.
fn replace_by_table(
    regexp: &Regexp,
    text: &str,
    table: &Map,
    all: bool,
) -> Result<String, Interrupt> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for found in regexp.matches(text).take(if all { usize::MAX } else { 1 }) {
        let found = found?.whole();
        let replacement =
            text.get(found.clone()).and_then(|key| table.get(key)?.as_str()).unwrap_or_default();
        limits::make_room(replaced.len() + replacement.len())?;
        replaced.extend([text.get(copied..found.start).unwrap_or_default(), replacement]);
        copied = found.end;
    }
    Ok(replaced + text.get(copied..).unwrap_or_default())
}

fn split(call: Call) -> Outcome {
    let pattern = call.value(1);
    let regexp = match (pattern.as_str(), Object::of(pattern)) {
        (Some(source), _) => Regexp::new(source, Options::default())?,
        (_, Some(Object::Regexp(regexp))) => regexp.clone(),
        _ => Regexp::new(&source_in_type(pattern), Options::default())?,
    };
    let fields = regexp.split(call.text(0)?, 0)?;
    make_room_for_items(fields.len() as u128)?;
    limits::make_room(fields.iter().map(|field| field.len()).sum())?;
    Ok(fields.into_iter().map(Value::from).collect())
}
