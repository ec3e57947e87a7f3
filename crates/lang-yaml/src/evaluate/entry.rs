//! Evaluates entries: their loop, condition, arguments, edges and titles.

use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::declaration::{
    Argument, Declaration, TypeName, Within, add_from_hash, add_names, flag, take_meta,
};
use cm_compiler_core::{Members, Meta, Names, Noop, Stop, meter};
use cm_diagnostic::Diagnostic;
use cm_value::Secrets;

use super::{Evaluator, Scope, Variables};
use crate::manifest::{Action, Entry, Term, cannot_export};

impl Evaluator {
    /// Adds what the entries declare to `members`. An entry that has to wait goes on the queue.
    /// Whatever it has declared by then is declared again later, and merges with itself.
    pub(super) fn entries(
        self: &Rc<Self>,
        entries: &[Arc<Entry>],
        scope: &Scope,
        within: &Within,
        members: &mut Members,
    ) {
        let compilation = &*self.compilation;
        for entry in entries.iter().take_while(|_| !compilation.budget.is_halted()) {
            let evaluated = compilation.inside(within.container, || {
                compilation.with_inherited_origins(|| self.entry(entry, scope, within, members))
            });
            // A loop that has passed a limit stops with no error of its own.
            match evaluated.and_then(|()| Ok(meter::check()?)) {
                Ok(()) => {}
                Err(Stop::Waits) => {
                    let (evaluator, entry) = (self.clone(), entry.clone());
                    let (scope, within) = (scope.clone(), within.clone());
                    compilation.defer(members, move |_, members| {
                        evaluator.entries(&[entry], &scope, &within, members);
                    });
                }
                Err(Stop::Failed(error)) => {
                    let mut error = meter::true_cause(error).at(entry.position);
                    if let Some(instance) = &within.instance {
                        error = error.note(format!("in {instance}"));
                    }
                    compilation.report(error);
                }
            }
        }
    }

    fn entry(
        self: &Rc<Self>,
        entry: &Entry,
        outer: &Scope,
        within: &Within,
        members: &mut Members,
    ) -> Result<(), Stop> {
        let compilation = &*self.compilation;
        compilation.budget.step()?;
        let _reads = compilation.recorder.frame();
        let scope = &outer.with(Variables::new(), entry.lets.as_ref());
        let Some(repeat) = &entry.repeat else { return self.turn(entry, scope, within, members) };
        let (items, origins) = compilation.with_own_origins(|| self.run(&repeat.items, scope));
        self.for_each(repeat, &items?, |variables| {
            if compilation.budget.is_halted() {
                return Ok(());
            }
            compilation.with_inherited_origins(|| {
                compilation.read_item(variables.last().map(|(_, item)| item), &origins);
                self.turn(entry, &outer.with(variables, entry.lets.as_ref()), within, members)
            })
        })
    }

    /// Evaluates an entry for one item of its loop, or once if it has no loop.
    fn turn(
        self: &Rc<Self>,
        entry: &Entry,
        scope: &Scope,
        within: &Within,
        members: &mut Members,
    ) -> Result<(), Stop> {
        let compilation = &*self.compilation;
        let reads = compilation.recorder.frame();
        let holds = self.holds(entry.condition.as_ref(), scope)?;
        if let Some(condition) = &entry.condition {
            compilation.recorder.condition(
                || condition.as_written(),
                within.instance.as_ref(),
                &reads,
            );
        }
        let exporting;
        let within = if holds && self.is_set(entry.export.as_ref(), "export", scope)? {
            exporting = Within { exports: true, ..within.clone() };
            &exporting
        } else {
            within
        };
        if holds && within.exports && !entry.action.can_export() {
            return Err(cannot_export().into());
        }
        let (first, known_classes) = (members.len(), compilation.class_count());
        let Some(meta) = self.act(entry, holds, scope, within, members)? else { return Ok(()) };
        if meta.noop == Some(true) {
            self.warn_of_classes_read(known_classes, entry, within);
        }
        let written = meta.noop.map(|only_observes| {
            let (position, end) = (entry.position, entry.last_position());
            Noop { only_observes, within: within.container, position, end }
        });
        compilation.annotate(&members[first..], Meta { written, ..meta });
        Ok(())
    }

    /// Does what the entry says. Gives its edges, tags and `noop`, unless it has declared nothing.
    fn act(
        self: &Rc<Self>,
        entry: &Entry,
        holds: bool,
        scope: &Scope,
        within: &Within,
        members: &mut Members,
    ) -> Result<Option<Meta>, Stop> {
        match &entry.action {
            Action::Group { entries, otherwise } => {
                let before = members.len();
                self.entries(if holds { entries } else { otherwise }, scope, within, members);
                if members.len() == before {
                    return Ok(None);
                }
                let (arguments, meta) = self.settings(entry, scope)?;
                refuse_any(&arguments, "a group")?;
                Ok(Some(meta))
            }
            _ if !holds => Ok(None),
            Action::Assert { test, .. } if self.holds(Some(test), scope)? => Ok(None),
            Action::Assert { written, message, .. } => {
                let message = match message {
                    Some(term) => {
                        self.term(term, scope)?.to_text(Secrets::Redact).trim_end().to_owned()
                    }
                    None => format!("the assertion `{written}` does not hold"),
                };
                Err(Diagnostic::error(message).into())
            }
            Action::Classes { names, contain, takes_arguments } => {
                let (arguments, meta) = self.settings(entry, scope)?;
                if !takes_arguments {
                    refuse_any(&arguments, "`include`")?;
                }
                let contains = self.is_set(contain.as_ref(), "contain", scope)?;
                for name in self.titles(names, scope)? {
                    let class =
                        self.compilation.include(&name, &arguments, Some(names.position))?;
                    if contains {
                        self.compilation.contain(within.container, class);
                    }
                    members.push(class);
                }
                Ok(Some(meta))
            }
            Action::Declare { r#type: TypeName::BuiltIn(kind), titles } => {
                self.declare_resources((entry, *kind, titles), scope, within, members)
            }
            Action::Declare { r#type: define, titles } => {
                let titles = self.titles(titles, scope)?;
                if titles.is_empty() {
                    return Ok(None);
                }
                let (arguments, meta) = self.settings(entry, scope)?;
                let placement = entry.placement(within, meta.noop);
                self.compilation.declare(
                    define,
                    Declaration { titles, arguments },
                    placement,
                    members,
                )?;
                Ok(Some(meta))
            }
        }
    }

    /// An entry with `noop` that only reads a class's parameters must not keep that class from being
    /// applied. The classes from `first` on were evaluated for this entry.
    #[cold]
    fn warn_of_classes_read(&self, first: usize, entry: &Entry, within: &Within) {
        for name in self.compilation.classes_only_read(first, within.container) {
            let message =
                format!("this `noop: true` does not hold for `{name}`, which `params()` includes");
            self.compilation.report(
                Diagnostic::warning(message)
                    .at(entry.position)
                    .hint("include that class before this entry, with or without `noop`"),
            );
        }
    }

    /// Whether the key `name`, which takes a boolean, is given and true.
    #[inline]
    fn is_set(
        self: &Rc<Self>,
        term: Option<&Term>,
        name: &str,
        scope: &Scope,
    ) -> Result<bool, Stop> {
        let Some(term) = term else { return Ok(false) };
        Ok(flag(&self.term(term, scope)?, name)? == Some(true))
    }

    pub(super) fn titles(self: &Rc<Self>, term: &Term, scope: &Scope) -> Result<Names, Stop> {
        let mut titles = Names::new();
        let value = self.term(term, scope)?;
        self.compilation.recorder.whole(&value);
        add_names(&value, "title", &mut titles).map_err(|error| error.at(term.position))?;
        Ok(titles)
    }

    pub(super) fn settings(
        self: &Rc<Self>,
        entry: &Entry,
        scope: &Scope,
    ) -> Result<(Vec<Argument>, Meta), Stop> {
        let recorder = &self.compilation.recorder;
        let mut arguments = Vec::with_capacity(entry.settings.len());
        for setting in &entry.settings {
            let value = self.term(&setting.value, scope)?;
            if !value.is_null() {
                arguments.push(setting.argument(value));
            }
        }
        if let Some(term) = &entry.attributes {
            add_from_hash(&self.term(term, scope)?, term.position, &mut arguments, recorder)?;
        }
        let meta = take_meta(&mut arguments, recorder)?;
        Ok((arguments, meta))
    }
}

fn refuse_any(arguments: &[Argument], what: &str) -> Result<(), Diagnostic> {
    arguments.first().map_or(Ok(()), |argument| {
        let message = format!("{what} takes no `{}`", argument.shown_name());
        Err(Diagnostic::error(message).at(argument.position))
    })
}
