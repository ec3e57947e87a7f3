//! Reads attributes in the forms that Puppet's types accept, and sets what they become.

use std::sync::Arc;

use cm_catalog::types::Kind;
use cm_compiler_core::facts::FactId;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use crate::lower::lowering::{Given, Lowering};

/// An error at an attribute. `problem` completes "`NAME` of RESOURCE …".
pub fn refusal(lowering: &Lowering, given: &Given, problem: &str) -> Diagnostic {
    let resource = lowering.catalog.shown(lowering.id);
    let error = Diagnostic::error(format!("`{}` of {resource} {problem}", given.name));
    if given.value.has_secret() { error.masked() } else { error }.at(given.position)
}

pub fn invalid(lowering: &Lowering, given: &Given, expected: &str) -> Diagnostic {
    refusal(lowering, given, &format!("must be {expected}, but is {}", given.value.describe()))
}

/// Sets an attribute to a value that was made from a given one, and so has its place and secrecy.
pub fn derive(lowering: &mut Lowering, name: &'static str, given: &Given, value: impl Into<Value>) {
    let value = value.into().secret_if(given.value.has_secret()).at(given.value.position());
    lowering.set(name, value, given.position);
}

/// Sets an attribute that no code has given, but that Puppet's meaning needs.
pub fn imply(lowering: &mut Lowering, name: &'static str, value: impl Into<Value>) {
    lowering.set(name, value.into(), lowering.resource.position);
}

/// Takes a property. To Puppet a list means that any of its items will do, and cm has no such choice.
pub fn property<'a>(
    lowering: &mut Lowering<'a>,
    name: &str,
) -> Result<Option<Given<'a>>, Diagnostic> {
    let Some(given) = lowering.take(name) else { return Ok(None) };
    match given.value.as_array() {
        None => Ok(Some(given)),
        Some([only]) => Ok(Some(Given { value: only.clone(), ..given })),
        Some(_) => Err(invalid(lowering, &given, "one value")
            .hint("cm does not take a list of acceptable values: give the first")),
    }
}

/// Passes on the properties that cm's type has with the same name, and says whether any is given.
pub fn keep_properties(
    lowering: &mut Lowering,
    names: &[&'static str],
) -> Result<bool, Diagnostic> {
    let mut has_any = false;
    for name in names {
        if let Some(Given { value, position, .. }) = property(lowering, name)? {
            lowering.set(name, value, position);
            has_any = true;
        }
    }
    Ok(has_any)
}

/// Whether the code has given any of these attributes, taken or not.
pub fn has_any(lowering: &Lowering, names: &[&str]) -> bool {
    let mut attributes = lowering.resource.attributes.iter();
    attributes.any(|it| !it.value.is_null() && names.contains(&&*it.name))
}

/// Passes on `ensure`, and says whether it is `absent`.
pub fn keep_presence(lowering: &mut Lowering) -> Result<bool, Diagnostic> {
    let Some(ensure) = property(lowering, "ensure")? else { return Ok(false) };
    let is_absent = ensure.value.as_str() == Some("absent");
    lowering.set("ensure", ensure.value, ensure.position);
    Ok(is_absent)
}

pub fn truth(value: &Value) -> Option<bool> {
    let word = value.scalar_text()?;
    let is_any = |words: [&str; 2]| words.iter().any(|it| word.eq_ignore_ascii_case(it));
    match (is_any(["true", "yes"]), is_any(["false", "no"])) {
        (false, false) => None,
        (is_true, _) => Some(is_true),
    }
}

pub fn flag<'a>(
    lowering: &mut Lowering<'a>,
    name: &str,
) -> Result<Option<(bool, Given<'a>)>, Diagnostic> {
    let Some(given) = lowering.take(name) else { return Ok(None) };
    match truth(&given.value) {
        Some(is_on) => Ok(Some((is_on, given))),
        None => Err(invalid(lowering, &given, "`true` or `false`")),
    }
}

/// Passes on a flag that cm's type has with the same name, and gives it.
pub fn keep_flag(lowering: &mut Lowering, name: &'static str) -> Result<Option<bool>, Diagnostic> {
    let Some((is_on, given)) = flag(lowering, name)? else { return Ok(None) };
    derive(lowering, name, &given, is_on);
    Ok(Some(is_on))
}

/// The items of a list and of the lists in it. Any other value is the only item.
pub fn items(value: &Value) -> Vec<&Value> {
    value.as_array().map_or_else(|| vec![value], |list| list.iter().flat_map(items).collect())
}

/// The [`items`] of an attribute, which must all be strings.
pub fn texts<'v>(lowering: &Lowering, given: &'v Given) -> Result<Vec<&'v str>, Diagnostic> {
    let all: Option<_> = items(&given.value).into_iter().map(Value::as_str).collect();
    all.ok_or_else(|| invalid(lowering, given, "a string or a list of strings"))
}

pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    items.into_iter().map(Into::into).collect()
}

/// Takes `provider`, which must be one of those that cm can stand in for.
pub fn provider(
    lowering: &mut Lowering,
    known: &[&'static str],
) -> Result<Option<&'static str>, Diagnostic> {
    let Some(given) = lowering.take("provider") else { return Ok(None) };
    let found = known.iter().find(|name| given.value.as_str() == Some(name));
    found.map(|name| Some(*name)).ok_or_else(|| {
        refusal(lowering, &given, &format!("is {}, which cm does not have", given.value.describe()))
            .hint(format!("cm has `{}`; an `exec` can do the work of another", known.join("`, `")))
    })
}

/// Takes the attribute that the title stands for. Code can give it by its own name and as `name`,
/// and then the later one counts.
pub fn key<'a>(lowering: &mut Lowering<'a>, name: &str) -> Option<Given<'a>> {
    std::iter::from_fn(|| lowering.take(name)).last()
}

/// The title of a resource whose `name` attribute, if it has one, says what is managed.
pub fn title_for(lowering: &mut Lowering, name: Option<Given>) -> Result<Arc<str>, Diagnostic> {
    let Some(Given { value, position, .. }) = name else { return lowering.title() };
    lowering.set("name", value, position);
    Ok(lowering.label())
}

/// Declares a resource of a type that has `name` in both languages.
pub fn declare_named(lowering: &mut Lowering, kind: Kind) -> Result<(), Diagnostic> {
    let name = lowering.take("name");
    let title = title_for(lowering, name)?;
    lowering.declare(kind, title)
}

/// The node's `os.family`, which decides Puppet's default providers.
pub fn os_family<'a>(lowering: &Lowering<'a>) -> Option<&'a str> {
    let compilation = lowering.compilation;
    let log = &compilation.fact_log;
    let deepest = ["os", "family"]
        .into_iter()
        .try_fold(FactId::ALL_FACTS, |hash, key| log.member(hash, key).ok_or(hash));
    log.read_whole(deepest.unwrap_or_else(|hash| hash));
    compilation.facts.get("os")?.get("family")?.as_str()
}
