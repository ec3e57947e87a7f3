//! Evaluates an entry of a built-in type.

use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::types::Kind;
use cm_compiler_core::declaration::{Argument, Declaration, Within};
use cm_compiler_core::{Members, Meta, Stop};
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::{Evaluator, Scope};
use crate::manifest::{Entry, Term, TypedEntry};
use crate::template::Program;

impl Evaluator {
    /// Gives the entry's edges, tags and `noop`, unless its list of titles is empty.
    pub(super) fn declare_resources(
        self: &Rc<Self>,
        (entry, kind, titles): (&Entry, Kind, &Term),
        scope: &Scope,
        within: &Within,
        members: &mut Members,
    ) -> Result<Option<Meta>, Stop> {
        let evaluate = || self.give_types((entry, kind, titles), scope, within);
        let size = |typed: &Option<TypedEntry>| {
            typed.as_ref().map_or(Some(0), TypedEntry::size_if_reusable)
        };
        let typed = self.reusing(&entry.kept, scope, evaluate, size)?;
        let Some(TypedEntry { resources, template, meta }) = &*typed else { return Ok(None) };
        let (mut resources, placement) = (resources.clone(), entry.placement(within, meta.noop));
        if let Some((argument, program)) = template {
            self.compilation.fill_content(&mut resources, argument, placement, || {
                self.render_template(program, argument, scope)
            })?;
        }
        self.compilation.add_resources(resources, placement, members)?;
        Ok(Some(meta.clone()))
    }

    fn give_types(
        self: &Rc<Self>,
        (entry, kind, titles): (&Entry, Kind, &Term),
        scope: &Scope,
        within: &Within,
    ) -> Result<Option<TypedEntry>, Stop> {
        let titles = self.titles(titles, scope)?;
        if titles.is_empty() {
            return Ok(None);
        }
        let (arguments, meta) = self.settings(entry, scope)?;
        let (declaration, placement) =
            (Declaration { titles, arguments }, entry.placement(within, meta.noop));
        let (resources, template) = self.compilation.give_types(kind, declaration, placement)?;
        let template = match template {
            Some(argument) => {
                let program = self.find_template(&argument, &within.module)?.clone();
                Some((argument, program))
            }
            None => None,
        };
        Ok(Some(TypedEntry { resources, template, meta }))
    }

    pub(super) fn find_template(
        &self,
        argument: &Argument,
        module: &str,
    ) -> Result<&Arc<Program>, Diagnostic> {
        let found =
            argument.file_name().and_then(|name| self.code.engine.library().find(name, module));
        found.map_err(|error| argument.refuse(error))
    }

    /// `argument` is the one that names the template.
    pub(super) fn render_template(
        self: &Rc<Self>,
        program: &Program,
        argument: &Argument,
        scope: &Scope,
    ) -> Result<Value, Stop> {
        self.compilation.recorder.module(program.name());
        let note = |error: Diagnostic| error.note(format!("used at {}", argument.position));
        self.run(program, scope).map_err(|stop| stop.map(note))
    }
}

impl TypedEntry {
    fn size_if_reusable(&self) -> Option<usize> {
        Some(self.resources.size_if_reusable()? + self.meta.size())
    }
}
