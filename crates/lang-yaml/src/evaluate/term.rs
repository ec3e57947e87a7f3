//! Evaluates values, conditions and loops.

use std::borrow::Cow;
use std::rc::Rc;

use cm_compiler_core::{Stop, meter};
use cm_diagnostic::Diagnostic;
use cm_value::limits::{NESTING, WEIGHT};
use cm_value::{Kind, Map, Value};

use super::{Evaluator, Scope, Variables};
use crate::manifest::{Comprehension, Loop, Term, TermKind};
use crate::template::{Engine, Host, Program, Usage, Walk};

/// [`Program::run`] or [`Program::test`].
type Run = fn(&Program, &Engine, Box<dyn Host>) -> Result<(Value, Usage), Stop>;

impl Evaluator {
    pub(super) fn term(self: &Rc<Self>, term: &Term, scope: &Scope) -> Result<Value, Stop> {
        self.compilation.recorder.derive(|| match &term.kind {
            TermKind::Literal(value) => Ok(value.clone()),
            TermKind::Program(program) => {
                self.run(program, scope).map_err(|it| it.at(term.position))
            }
            TermKind::List(items) => {
                checked(term, items.iter().map(|it| self.term(it, scope)).collect())
            }
            TermKind::Hash(pairs) => {
                let pair =
                    |(key, value): &_| Ok((self.term(key, scope)?, self.term(value, scope)?));
                checked(term, pairs.iter().map(pair).collect::<Result<Map, _>>().map(Value::from))
            }
            TermKind::Comprehension(comprehension) => {
                checked(term, self.comprehension(comprehension, scope))
            }
        })
    }

    pub(super) fn run(self: &Rc<Self>, program: &Program, scope: &Scope) -> Result<Value, Stop> {
        self.compilation.recorder.source(|| program.as_written());
        let value = match self.walk(program, scope)? {
            Some(value) => value,
            None => self.run_in_machine(program, Program::run, scope)?,
        };
        // Text that has a position is shared with the place where it was written.
        if let (Some(text), None) = (value.as_str(), value.position()) {
            self.compilation.budget.render(text.len())?;
        }
        Ok(value)
    }

    /// A missing condition counts as true.
    #[inline]
    pub(super) fn holds(
        self: &Rc<Self>,
        condition: Option<&Program>,
        scope: &Scope,
    ) -> Result<bool, Stop> {
        let Some(condition) = condition else { return Ok(true) };
        self.compilation.recorder.source(|| condition.as_written());
        if let Some(shortcut) = condition.shortcut()
            && let Some(holds) = Walk::new(&self.host(scope)).holds(shortcut)?
        {
            return Ok(holds);
        }
        Ok(self.run_in_machine(condition, Program::test, scope)?.as_bool() == Some(true))
    }

    /// Gives `None` if the program has no shortcut, or if the walk gives up.
    fn walk(self: &Rc<Self>, program: &Program, scope: &Scope) -> Result<Option<Value>, Stop> {
        let Some(shortcut) = program.shortcut() else { return Ok(None) };
        let (host, mut text) = (self.host(scope), self.scratch.take());
        let mut walk = Walk::new(&host);
        let value = walk.value(shortcut, &mut text);
        text.clear();
        self.scratch.set(text);
        for secret in &walk.secrets {
            self.stop_recording();
            self.compilation.note_secrets(secret);
        }
        self.compilation.budget.burn(walk.steps)?;
        value
    }

    #[inline(never)]
    fn run_in_machine(
        self: &Rc<Self>,
        program: &Program,
        run: Run,
        scope: &Scope,
    ) -> Result<Value, Stop> {
        let evaluate = || {
            let (value, usage) = run(program, &self.code.engine, Box::new(self.host(scope)))?;
            self.account_for(usage)?;
            Ok(value)
        };
        let size =
            |value: &Value| if value.has_secret() { None } else { Some(value.weight() as usize) };
        self.reusing(&program.kept, scope, evaluate, size).map(Cow::into_owned)
    }

    fn account_for(&self, Usage { fuel, imports, secrets }: Usage) -> Result<(), Diagnostic> {
        if !imports.is_empty() || !secrets.is_empty() {
            self.stop_recording();
        }
        self.compilation.note_secret_texts(secrets);
        for name in &imports {
            self.compilation.recorder.module(name);
            if let Some(Ok(program)) = self.code.engine.library().get(name) {
                self.compilation.recorder.source(|| program.as_written());
            }
        }
        self.compilation.budget.burn(fuel)
    }

    /// Calls `body` with the loop's variables for each of its `items`.
    pub(super) fn for_each(
        &self,
        repeat: &Loop,
        items: &Value,
        mut body: impl FnMut(Variables) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Loop { names, position, .. } = repeat;
        let refuse = |problem: String| Err(Diagnostic::error(problem).at(*position).into());
        let mut turn = |values: &[&Value]| {
            self.compilation.budget.step().map_err(|error| error.at(*position))?;
            body(names.iter().cloned().zip(values.iter().map(|value| (*value).clone())).collect())
        };
        self.compilation.recorder.value(items);
        match (items.kind(), names.len()) {
            (Kind::Null, _) => Ok(()),
            (Kind::Hash(map), 1 | 2) => map.iter().try_for_each(|(key, value)| turn(&[key, value])),
            (Kind::Array(items), 1) => items.iter().try_for_each(|item| turn(&[item])),
            (Kind::Array(items), count) => items.iter().try_for_each(|item| match item.as_array() {
                Some(parts) if parts.len() == count => turn(&parts.iter().collect::<Vec<_>>()),
                _ => refuse(format!(
                    "`for` has {count} variables, so each item must be a list of {count}, but one is {}",
                    item.describe()
                )),
            }),
            (Kind::Hash(_), _) => refuse("over a hash, `for` takes a key and a value".into()),
            _ => refuse(format!("`for` needs a list or a hash, but got {}", items.describe())),
        }
    }

    fn comprehension(
        self: &Rc<Self>,
        comprehension: &Comprehension,
        scope: &Scope,
    ) -> Result<Value, Stop> {
        let mut items = Vec::new();
        let repeat = &comprehension.repeat;
        self.for_each(repeat, &self.run(&repeat.items, scope)?, |variables| {
            let scope = scope.with(variables, None);
            if self.holds(comprehension.condition.as_ref(), &scope)? {
                items.push(self.term(&comprehension.item, &scope)?);
            }
            Ok(())
        })?;
        Ok(items.into())
    }
}

/// Refuses a list or hash that is too large. Sharing makes it cheap to build one that nothing could walk.
fn checked(term: &Term, built: Result<Value, Stop>) -> Result<Value, Stop> {
    meter::check().map_err(|error| error.at(term.position))?;
    let value = built.map_err(|stop| stop.at(term.position))?;
    if value.weight() > WEIGHT || value.depth() > NESTING {
        let limits = format!("larger than {} MiB or deeper than {NESTING} levels", WEIGHT >> 20);
        return Err(Diagnostic::error(format!("this value is {limits}")).at(term.position).into());
    }
    Ok(value.at(term.position))
}
