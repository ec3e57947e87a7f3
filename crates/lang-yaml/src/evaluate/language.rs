//! What the compilation asks of this language.

use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::declaration::Argument;
use cm_compiler_core::signature::{DefinitionKind, Signature};
use cm_compiler_core::{Call, Given, Language, Members, Stop, files};
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::{Evaluator, Scope};
use crate::manifest::Manifest;

impl Language for Evaluator {
    fn has_definition(&self, name: &str) -> bool {
        self.code.manifests.has(name)
    }

    fn has_template(&self, name: &str, module: &str) -> bool {
        self.code.engine.library().get(&files::qualify(name, module)).is_some()
    }

    fn signature(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Result<Arc<Signature>, Vec<Diagnostic>> {
        Ok(self.code.manifest(name, kind)?.signature.clone())
    }

    fn evaluate(
        self: Rc<Self>,
        Call { signature, given, instance, within }: Call,
    ) -> Result<(), Stop> {
        let manifest = self.manifest(signature)?;
        let scope = self.scope_of(manifest, instance.map(|(title, _)| title), given);
        if instance.is_none() {
            self.classes.borrow_mut().insert(signature.name.clone(), scope.clone());
        }
        (0..signature.parameters.len()).try_for_each(|index| self.fill_default(&scope, index))?;
        match (&manifest.script, instance) {
            _ if within.exports => {}
            (Some(script), Some((title, placement))) => {
                self.declare_script(signature, script, title, &scope, placement, within.container)?;
            }
            _ => self.entries(&manifest.entries, &scope, within, &mut Members::new()),
        }
        Ok(())
    }

    fn parameter_values(
        self: Rc<Self>,
        signature: &Signature,
        title: &Arc<str>,
        given: Given,
    ) -> Result<Vec<Value>, Stop> {
        let scope = self.scope_of(self.manifest(signature)?, Some(title), given);
        let indexes = 0..signature.parameters.len();
        indexes.map(|index| self.binding_value(&scope, index).cloned()).collect()
    }

    fn class_variable_names(&self, class: &str) -> Vec<Arc<str>> {
        let classes = self.classes.borrow();
        let bindings = classes.get(class).map(Scope::bindings).unwrap_or_default();
        bindings.iter().map(|binding| binding.name.clone()).collect()
    }

    fn class_variable(self: Rc<Self>, class: &str, name: &str) -> Result<Option<Value>, Stop> {
        let Some(scope) = self.classes.borrow().get(class).cloned() else { return Ok(None) };
        let index = scope.bindings().iter().position(|binding| &*binding.name == name);
        index.map(|index| self.binding_value(&scope, index).cloned()).transpose()
    }

    fn render(self: Rc<Self>, template: &Argument, module: &str) -> Result<Value, Stop> {
        let program = self.find_template(template, module)?;
        self.render_template(program, template, &self.globals)
    }
}

impl Evaluator {
    fn manifest(&self, signature: &Signature) -> Result<&Manifest, Diagnostic> {
        let manifest = self.code.manifest(&signature.name, signature.kind);
        Ok(manifest.map_err(|errors| self.compilation.last_of(errors))?)
    }

    fn scope_of(&self, manifest: &Manifest, title: Option<&Arc<str>>, given: Given) -> Scope {
        let title = title.map(|title| (self.title.clone(), title.clone().into()));
        self.globals.of_manifest(manifest, title.into_iter().collect(), given)
    }

    /// A default that calls `collect` goes on the queue, and so does each entry that uses it.
    fn fill_default(self: &Rc<Self>, scope: &Scope, index: usize) -> Result<(), Stop> {
        if scope.has_value(index) {
            return Ok(());
        }
        match self.compilation.with_own_origins(|| self.binding_value(scope, index)).0 {
            Err(Stop::Waits) => {
                let (evaluator, scope) = (self.clone(), scope.clone());
                self.compilation.defer(&mut Members::new(), move |compilation, _| {
                    if let Err(stop) = evaluator.fill_default(&scope, index) {
                        compilation.report(stop.into_error());
                    }
                });
                Ok(())
            }
            evaluated => evaluated.map(drop),
        }
    }
}
