//! The functions by which a template reaches into the compile.

use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::Digest;
use cm_diagnostic::Diagnostic;
use cm_lookup::Merge;
use cm_value::{Secrets, Value};
use minijinja::value::{Kwargs, Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value as Jinja};

use super::others::{Collection, Selection};
use super::{Evaluator, Scope};
use crate::meter;
use crate::snapshot::Found;
use crate::template::{hand_out, raise, to_argument, to_name};

pub fn install(environment: &mut Environment<'static>) {
    environment.add_function("lookup", lookup);
    environment.add_function("template", template);
    environment.add_function("file", file);
    environment.add_function("params", params);
    environment.add_function("node_random", node_random);
    environment.add_function("nodes", nodes);
    environment.add_function("collect", collect);
    environment.add_function("fail", |text: &Jinja| -> Result<Jinja, Error> {
        Err(raise(Diagnostic::error(to_argument(text)?.to_text(Secrets::Redact))))
    });
}

fn lookup(key: &Jinja, rest: Rest<ValueOrKwargs>) -> Result<Jinja, Error> {
    let rest = rest.into_values();
    let (positional, options): (&[Jinja], Kwargs) = minijinja::value::from_args(&rest)?;
    let argument = |index: usize, name: &'static str| match options.has(name) {
        true => options.get::<&Jinja>(name).map(Some),
        false => Ok(positional.get(index)),
    };
    let (default, merge) = (argument(0, "default")?, argument(1, "merge")?);
    options.assert_all_used()?;
    let merge = merge.filter(|merge| !merge.is_none()).map(to_argument).transpose()?;
    let merge = merge.map(|merge| read_merge(&merge)).transpose()?;
    with_name(key, "a key", |evaluator, key| {
        let found = evaluator.session.borrow_mut().lookup(key, merge.as_ref())?;
        found.map(|value| hand_out(&value)).or_else(|| default.cloned()).ok_or_else(|| {
            Diagnostic::error(format!("Hiera has no value for `{key}`"))
                .hint("set it in the data, or give `lookup` a `default=`")
        })
    })
}

fn read_merge(merge: &Value) -> Result<Merge, Error> {
    Merge::from_value(merge).map_err(|error| match merge.has_secret() {
        true => raise(Diagnostic::error("`merge` must be first, unique, hash or deep")),
        false => raise(error),
    })
}

fn template(state: &State, name: &Jinja, variables: Kwargs) -> Result<Jinja, Error> {
    let variable = |name: &str| match crate::template::holds_secret(name) {
        true => Err(raise(Diagnostic::error("the name of a variable cannot be secret"))),
        false => Ok((name.into(), to_argument(variables.get::<&Jinja>(name)?)?)),
    };
    let variables = variables.args().map(variable).collect::<Result<_, Error>>()?;
    with_name(name, "a template", |evaluator, name| {
        let scope =
            Scope::of(state).unwrap_or_else(|| evaluator.globals.clone()).with(variables, None);
        let program = evaluator.repo.engine.library().find(name, module(state))?;
        evaluator.budget.nest(|| evaluator.run(program, &scope)).map(|text| hand_out(&text))
    })
}

fn file(state: &State, name: &Jinja) -> Result<Jinja, Error> {
    with_name(name, "a file", |evaluator, name| {
        let text = match evaluator.repo.files.find(name, module(state))? {
            Found::File(file) => file.text().map(hand_out),
            Found::Directory(_) => None,
        };
        text.ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is not a file of text that fits in memory"))
                .hint("give it as a `source`")
        })
    })
}

fn params(class: &Jinja) -> Result<Jinja, Error> {
    with_name(class, "a class", |evaluator, name| {
        Ok(evaluator.include(name, &[], None)?.scope.own_bindings())
    })
}

fn nodes(options: Kwargs) -> Result<Jinja, Error> {
    let hash = |name| options.get::<Option<&Jinja>>(name)?.map(to_argument).transpose();
    let (name, class) = named(&options, "class")?;
    let selection = Selection { class, facts: hash("facts")?, labels: hash("labels")? };
    options.assert_all_used()?;
    let found = Evaluator::current().and_then(|evaluator| evaluator.nodes(&selection));
    found.map(|nodes| hand_out(&nodes)).map_err(|error| hiding(&[&name], "a class", error))
}

fn collect(define: Arc<str>, options: Kwargs) -> Result<Jinja, Error> {
    let (name, (class, from_class)) =
        (to_name(&define.clone().into())?, named(&options, "from_class")?);
    let collection = Collection {
        define,
        tag: options.get("tag")?,
        from_class,
        at_least: options.get::<Option<usize>>("at_least")?.unwrap_or(0),
    };
    options.assert_all_used()?;
    let found = Evaluator::current().and_then(|evaluator| evaluator.collect(&collection));
    found
        .map(|items| hand_out(&items))
        .map_err(|it| hiding(&[&name, &class], "a define or a class", it))
}

/// From 0 up to, but not including, `max`; always the same for one node and seed.
fn node_random(max: &Jinja, seed: Option<&Jinja>, options: Kwargs) -> Result<u64, Error> {
    let seed = options.get::<Option<&Jinja>>("seed")?.or(seed).map(to_argument).transpose()?;
    options.assert_all_used()?;
    let max = max.as_i64().filter(|max| *max > 0);
    let max =
        max.ok_or_else(|| raise(Diagnostic::error("`node_random` needs a whole number above 0")))?;
    let node = Evaluator::current().map_err(raise)?.node.clone();
    let Digest(bytes) =
        Digest::of(format!("{node}\n{}", seed.unwrap_or(Value::NULL).to_text(Secrets::Show)));
    Ok(bytes[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
        % max.unsigned_abs())
}

/// The module in which the running template was written.
fn module<'a>(state: &'a State) -> &'a str {
    state.name().split_once(':').map_or("", |(module, _)| module)
}

/// Calls `find` with a name. One that may be made from a secret is kept out of any error.
fn with_name(
    name: &Jinja,
    what: &str,
    find: impl FnOnce(Rc<Evaluator>, &str) -> Result<Jinja, Diagnostic>,
) -> Result<Jinja, Error> {
    let name = to_name(name)?;
    let not_text =
        || Diagnostic::error(format!("the name of {what} must be text, not {}", name.describe()));
    let text = name.as_str().ok_or_else(not_text).map_err(raise)?;
    meter::check().map_err(raise)?;
    find(Evaluator::current().map_err(raise)?, text).map_err(|it| hiding(&[&name], what, it))
}

/// Raises `error`, unless one of the `names` is secret. Its message may hold any part of a name, and
/// its hint or its position what the name is close to.
fn hiding(names: &[&Value], what: &str, error: Diagnostic) -> Error {
    raise(match names.iter().any(|name| name.has_secret()) {
        true => Diagnostic::error(format!(
            "{what} is missing or not valid (it is not named, as a secret was read)"
        )),
        false => error,
    })
}

/// The option `key`, which is a name.
fn named(options: &Kwargs, key: &'static str) -> Result<(Value, Option<Arc<str>>), Error> {
    let name = options.get::<Option<&Jinja>>(key)?.map(to_name).transpose()?;
    Ok((name.unwrap_or(Value::NULL), options.get(key)?))
}
