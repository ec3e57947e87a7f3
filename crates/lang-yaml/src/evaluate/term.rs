//! Evaluates values, tests and loops.

use cm_diagnostic::Diagnostic;
use cm_value::limits::{NESTING, WEIGHT};
use cm_value::{Kind, Map, Value};

use super::scope::Variables;
use super::{Evaluator, Scope};
use crate::manifest::{Comprehension, Loop, Term, TermKind};
use crate::meter;
use crate::provenance::record;
use crate::template::{Program, Usage, Walk};

impl Evaluator {
    pub(super) fn term(&self, term: &Term, scope: &Scope) -> Result<Value, Diagnostic> {
        record::derive(|| self.evaluate(term, scope))
    }

    fn evaluate(&self, term: &Term, scope: &Scope) -> Result<Value, Diagnostic> {
        let built = match &term.kind {
            TermKind::Literal(value) => return Ok(value.clone()),
            TermKind::Program(program) => {
                return self.run(program, scope).map_err(|e| e.at(term.position));
            }
            TermKind::List(items) => items.iter().map(|item| self.term(item, scope)).collect(),
            TermKind::Hash(pairs) => {
                let pair =
                    |(key, value): &_| Ok((self.term(key, scope)?, self.term(value, scope)?));
                pairs.iter().map(pair).collect::<Result<Map, _>>().map(Value::from)
            }
            TermKind::Comprehension(comprehension) => self.comprehension(comprehension, scope),
        };
        let value: Value = meter::check().and(built).map_err(|error| error.at(term.position))?;
        // Sharing makes a value cheap to build that nothing could walk.
        if value.weight() > WEIGHT || value.depth() > NESTING {
            let limits =
                format!("larger than {} MiB or deeper than {NESTING} levels", WEIGHT >> 20);
            return Err(Diagnostic::error(format!("this value is {limits}")).at(term.position));
        }
        Ok(value.at(term.position))
    }

    pub(super) fn run(&self, program: &Program, scope: &Scope) -> Result<Value, Diagnostic> {
        self.note_use(program);
        let value = match self.shortcut(program, scope)? {
            Some(value) => value,
            None => self.run_in_machine(program, scope)?,
        };
        // Text that has a position is shared with the place where it was written.
        if let (Some(text), None) = (value.as_str(), value.position()) {
            self.budget.render(text.len())?;
        }
        Ok(value)
    }

    #[inline(never)]
    fn run_in_machine(&self, program: &Program, scope: &Scope) -> Result<Value, Diagnostic> {
        let (value, usage) = program.run(&self.repo.engine, scope.to_jinja())?;
        self.account(usage).map(|()| value)
    }

    fn shortcut(&self, program: &Program, scope: &Scope) -> Result<Option<Value>, Diagnostic> {
        let Some(shortcut) = program.shortcut() else { return Ok(None) };
        let variables = |name: &str| self.variable(scope, name);
        let mut walk = Walk::new(&variables);
        let value = self.with_scratch(|text| walk.value(shortcut, text));
        walk.secrets.iter().for_each(|secret| self.note_secrets(secret));
        self.budget.burn(walk.steps).and(value)
    }

    /// Lends an empty string that has room.
    pub(super) fn with_scratch<T>(&self, work: impl FnOnce(&mut String) -> T) -> T {
        let mut text = self.scratch.take();
        let result = work(&mut text);
        text.clear();
        self.scratch.set(text);
        result
    }

    /// No test always holds.
    #[inline]
    pub(super) fn holds(&self, test: Option<&Program>, scope: &Scope) -> Result<bool, Diagnostic> {
        test.map_or(Ok(true), |test| self.test(test, scope))
    }

    fn test(&self, test: &Program, scope: &Scope) -> Result<bool, Diagnostic> {
        self.note_use(test);
        let variables = |name: &str| self.variable(scope, name);
        if let Some(holds) = test.shortcut().map(|it| Walk::new(&variables).holds(it))
            && let Some(holds) = holds?
        {
            return Ok(holds);
        }
        let (holds, usage) = test.test(&self.repo.engine, scope.to_jinja())?;
        self.account(usage).map(|()| holds)
    }

    /// Keeps the secret texts in `value`, which an agent must hide wherever a command prints them.
    pub(super) fn note_secrets(&self, value: &Value) {
        let mut secrets = self.secrets.borrow_mut();
        value.each_secret_text(&mut |text| _ = secrets.insert(text.into()));
    }

    fn account(&self, Usage { fuel, imports, secrets }: Usage) -> Result<(), Diagnostic> {
        self.secrets.borrow_mut().extend(secrets);
        let imported = imports.iter().filter_map(|name| self.repo.engine.library().get(name)?.ok());
        imported.for_each(|program| self.note_use(program));
        self.budget.burn(fuel)
    }

    fn note_use(&self, program: &Program) {
        record::source(|| program.as_written());
        if let Some(paths) = &program.needs.facts {
            let mut read = self.template_facts.borrow_mut();
            read.entry(std::ptr::from_ref(program)).or_insert_with(|| paths.clone());
        }
    }

    /// Calls `body` with the loop's variables for each of its `items`.
    pub(super) fn for_each(
        &self,
        repeat: &Loop,
        items: &Value,
        mut body: impl FnMut(Variables) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let Loop { names, position, .. } = repeat;
        let refuse = |problem: String| Err(Diagnostic::error(problem).at(*position));
        let mut turn = |values: &[&Value]| {
            self.budget.step().map_err(|error| error.at(*position))?;
            body(names.iter().cloned().zip(values.iter().map(|value| (*value).clone())).collect())
        };
        record::value(items);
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
        &self,
        comprehension: &Comprehension,
        scope: &Scope,
    ) -> Result<Value, Diagnostic> {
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
