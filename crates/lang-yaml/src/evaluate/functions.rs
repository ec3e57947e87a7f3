//! The functions by which a template reaches into the compile.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::Digest;
use cm_compiler_core::files::Found;
use cm_compiler_core::{Collection, Compilation, Selection, Stop, meter};
use cm_diagnostic::Diagnostic;
use cm_lookup::Merge;
use cm_value::{Secrets, Value};
use minijinja::value::{Kwargs, Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value as Jinja};

use super::host::InScope;
use super::{Evaluator, Scope};
use crate::template::{Render, module, raise};

pub fn install(environment: &mut Environment<'static>) {
    environment.add_function("lookup", lookup);
    environment.add_function("template", template);
    environment.add_function("file", file);
    environment.add_function("params", params);
    environment.add_function("node_random", node_random);
    environment.add_function("nodes", nodes);
    environment.add_function("collect", collect);
    environment.add_function("fail", |state: &State, text: &Jinja| -> Result<Jinja, Error> {
        let text = Caller::of(state)?.render.to_argument(text)?;
        Err(raise(Diagnostic::error(text.to_text(Secrets::Redact))))
    });
}

/// The template that has called a function.
struct Caller {
    render: Render,
    evaluator: Rc<Evaluator>,
    scope: Scope,
}

impl Caller {
    fn of(state: &State) -> Result<Self, Error> {
        let render = Render::of(state)?;
        let host = (render.host() as &dyn Any).downcast_ref::<InScope>().cloned();
        let InScope { evaluator, scope } =
            host.ok_or_else(|| raise(Diagnostic::error("no compile is running")))?;
        // A function's answer depends on more than variables and facts.
        evaluator.stop_recording();
        Ok(Self { render, evaluator, scope })
    }

    fn compilation(&self) -> &Rc<Compilation> {
        &self.evaluator.compilation
    }

    /// Calls `find` with a name. A name that may be made from a secret is kept out of any error.
    fn with_name(
        &self,
        name: &Jinja,
        what: &str,
        find: impl FnOnce(&str) -> Result<Jinja, Stop>,
    ) -> Result<Jinja, Error> {
        let name = self.render.to_name(name)?;
        let not_text = || {
            Diagnostic::error(format!("the name of {what} must be text, not {}", name.describe()))
        };
        let text = name.as_str().ok_or_else(not_text).map_err(raise)?;
        meter::check().map_err(raise)?;
        find(text).map_err(|stop| hiding(&[&name], what, stop))
    }

    /// The option `key`, which is a name: once with its taint, and once as text.
    fn name_option(
        &self,
        options: &Kwargs,
        key: &'static str,
    ) -> Result<(Value, Option<Arc<str>>), Error> {
        let name = options.get::<Option<&Jinja>>(key)?.map(|it| self.render.to_name(it));
        Ok((name.transpose()?.unwrap_or(Value::NULL), options.get(key)?))
    }

    fn argument(&self, given: Option<&Jinja>) -> Result<Option<Value>, Error> {
        given.map(|value| self.render.to_argument(value)).transpose()
    }
}

fn lookup(state: &State, key: &Jinja, rest: Rest<ValueOrKwargs>) -> Result<Jinja, Error> {
    let (caller, rest) = (Caller::of(state)?, rest.into_values());
    let (positional, options): (&[Jinja], Kwargs) = minijinja::value::from_args(&rest)?;
    let argument = |index: usize, name: &'static str| {
        if options.has(name) {
            options.get::<&Jinja>(name).map(Some)
        } else {
            Ok(positional.get(index))
        }
    };
    let (default, merge) = (argument(0, "default")?, argument(1, "merge")?);
    options.assert_all_used()?;
    let merge = caller.argument(merge.filter(|merge| !merge.is_none()))?;
    let merge = merge.map(|merge| read_merge(&merge)).transpose()?;
    caller.with_name(key, "a key", |key| {
        let found = caller.compilation().lookup(key, merge.as_ref())?;
        found.map(|value| caller.render.hand_out(&value)).or_else(|| default.cloned()).ok_or_else(
            || {
                Diagnostic::error(format!("Hiera has no value for `{key}`"))
                    .hint("set it in the data, or give `lookup` a `default=`")
                    .into()
            },
        )
    })
}

fn read_merge(merge: &Value) -> Result<Merge, Error> {
    let plain = || Diagnostic::error("`merge` must be first, unique, hash or deep");
    Merge::from_value(merge)
        .map_err(|error| raise(if merge.has_secret() { plain() } else { error }))
}

fn template(state: &State, name: &Jinja, variables: Kwargs) -> Result<Jinja, Error> {
    let caller = Caller::of(state)?;
    let Caller { render, evaluator, scope } = &caller;
    let variable = |name: &str| {
        if render.holds_secret(name) {
            return Err(raise(Diagnostic::error("the name of a variable cannot be secret")));
        }
        Ok((name.into(), render.to_argument(variables.get::<&Jinja>(name)?)?))
    };
    let scope = scope.with(variables.args().map(variable).collect::<Result<_, Error>>()?, None);
    caller.with_name(name, "a template", |name| {
        let program = evaluator.code.engine.library().find(name, module(state))?;
        evaluator.compilation.recorder.module(program.name());
        let text = evaluator.compilation.budget.nest(|| evaluator.run(program, &scope))?;
        Ok(render.hand_out(&text))
    })
}

fn file(state: &State, name: &Jinja) -> Result<Jinja, Error> {
    let caller = Caller::of(state)?;
    let compilation = caller.compilation();
    caller.with_name(name, "a file", |name| {
        let text = match compilation.files.find(name, module(state), &compilation.recorder)? {
            Found::File(file) => file.text(),
            Found::Directory(_) => None,
        };
        text.map(|text| caller.render.hand_out(text)).ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is not a file of text that fits in memory"))
                .hint("give it as a `source`")
                .into()
        })
    })
}

fn params(state: &State, class: &Jinja) -> Result<Jinja, Error> {
    let caller = Caller::of(state)?;
    caller.with_name(class, "a class", |class| {
        let (compilation, class) = (caller.compilation().clone(), class.to_owned());
        compilation.include(&class, &[], None)?;
        let names = compilation.class_variable_names(&class)?;
        Ok(caller
            .render
            .lazy_hash(names, Box::new(move |name| compilation.class_variable(&class, name))))
    })
}

fn nodes(state: &State, options: Kwargs) -> Result<Jinja, Error> {
    let caller = Caller::of(state)?;
    let hash = |name| caller.argument(options.get(name)?);
    let (name, class) = caller.name_option(&options, "class")?;
    let selection = Selection { class, facts: hash("facts")?, labels: hash("labels")? };
    options.assert_all_used()?;
    let found = caller.compilation().nodes(&selection);
    Ok(caller.render.hand_out(&found.map_err(|error| hiding(&[&name], "a class", error.into()))?))
}

fn collect(state: &State, define: Arc<str>, options: Kwargs) -> Result<Jinja, Error> {
    let caller = Caller::of(state)?;
    let name = caller.render.to_name(&define.clone().into())?;
    let (class, from_class) = caller.name_option(&options, "from_class")?;
    let collection = Collection {
        define,
        tag: options.get("tag")?,
        from_class,
        at_least: options.get::<Option<usize>>("at_least")?.unwrap_or(0),
    };
    options.assert_all_used()?;
    let found = caller.compilation().collect(&collection);
    Ok(caller
        .render
        .hand_out(&found.map_err(|stop| hiding(&[&name, &class], "a define or a class", stop))?))
}

/// A number from 0 up to, but not including, `max`. It is always the same for one node and seed.
fn node_random(
    state: &State,
    max: &Jinja,
    seed: Option<&Jinja>,
    options: Kwargs,
) -> Result<u64, Error> {
    let caller = Caller::of(state)?;
    let seed = caller.argument(options.get::<Option<&Jinja>>("seed")?.or(seed))?;
    options.assert_all_used()?;
    let max = max.as_i64().filter(|max| *max > 0);
    let max =
        max.ok_or_else(|| raise(Diagnostic::error("`node_random` needs a whole number above 0")))?;
    let node = &caller.compilation().node;
    let Digest(bytes) =
        Digest::of(format!("{node}\n{}", seed.unwrap_or(Value::NULL).to_text(Secrets::Show)));
    Ok(bytes[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
        % max.unsigned_abs())
}

/// Raises an error with less in it if one of the `names` is secret. The full message may hold any
/// part of a name, and the hint or the position may show what the name is close to.
fn hiding(names: &[&Value], what: &str, stop: Stop) -> Error {
    if !names.iter().any(|name| name.has_secret()) {
        return raise(stop);
    }
    let message = format!("{what} is missing or not valid (it is not named, as a secret was read)");
    raise(stop.map(|_| Diagnostic::error(message)))
}
