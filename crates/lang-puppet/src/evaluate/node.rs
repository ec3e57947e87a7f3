//! The course of a compile: the main manifest, the node, the defines, and the last checks.

use std::rc::Rc;

use cm_compiler_core::Member;
use cm_compiler_core::declaration::Within;
use cm_diagnostic::{Diagnostic, FileName, did_you_mean};
use cm_puppet_catalog::{Catalog, Name, Resource, ResourceId, ScopeId, State, TypeKind};
use cm_value::{Secrets, Value};

use super::variable::VariablesForHiera;
use super::{Evaluator, TOP};

/// Defines may declare further defines this many levels deep.
const ROUNDS: usize = 1000;

impl Evaluator {
    /// Evaluates the main manifest, and then the `node` that matches.
    pub fn evaluate_main(&self) {
        self.attempt(|| {
            self.begin()?;
            let main = self.code.main()?;
            self.run(&main.body, TOP).map_err(|it| self.error_of(it))?;
            self.evaluate_node()
        });
    }

    /// Keeps the catalog from being lowered, so that one that cm cannot apply can still be printed.
    pub fn only_declare(&self) {
        self.only_declares.set(true);
    }

    /// What was declared, in the shape of Puppet's catalog.
    pub fn declared(&self, secrets: Secrets) -> Result<serde_json::Value, Diagnostic> {
        self.begin()?;
        cm_puppet_catalog::to_json(&self.catalog.borrow(), &self.compilation, secrets)
    }

    /// Does `work` unless there is an error already, and reports its own.
    pub(super) fn attempt(&self, work: impl FnOnce() -> Result<(), Diagnostic>) {
        if !self.compilation.has_errors()
            && let Err(error) = work()
        {
            self.compilation.report(error);
            self.compilation.budget.halt();
        }
    }

    /// Makes the top scope and the first two resources, when Puppet code is first needed.
    pub(super) fn begin(&self) -> Result<(), Diagnostic> {
        if !self.scopes.borrow().is_empty() {
            return Ok(());
        }
        self.catalog.borrow_mut().reserve();
        let position = FileName::new("manifests").at(1, 1);
        for name in ["stage", "class"] {
            let main =
                Resource::new(self.existing_resource_type(name)?, "main".into(), position, TOP);
            self.catalog.borrow_mut().add(main)?;
        }
        self.catalog.borrow_mut().contain(Catalog::MAIN_STAGE, Catalog::MAIN_CLASS);
        let top = self.scopes.borrow_mut().add(None, Catalog::MAIN_CLASS, None);
        self.open_global(Catalog::MAIN_CLASS, top);
        self.compilation.share_variables(Rc::new(VariablesForHiera(self.this.clone())));
        Ok(())
    }

    /// Runs the collectors and the waiting defines in turn, until neither finds more to do.
    pub(super) fn evaluate_defines(&self) -> Result<(), Diagnostic> {
        for _ in 0..=ROUNDS {
            let has_collected = self.collect()?;
            let is_real = |id: &mut ResourceId| self.catalog.borrow()[*id].state != State::Virtual;
            let due: Vec<_> = self.waiting.borrow_mut().extract_if(.., is_real).collect();
            if due.is_empty() && !has_collected {
                return Ok(());
            }
            for id in due {
                let _reads = self.compilation.recorder.resume(&self.catalog.borrow()[id].context);
                self.evaluate_container(id)?;
            }
        }
        let last = self.waiting.borrow().last().map(|id| self.catalog.borrow()[*id].position);
        Err(Diagnostic::error(format!(
            "defines declare one another more than {ROUNDS} levels deep"
        ))
        .at(last)
        .hint("look for one that declares itself"))
    }

    /// Applies what had to wait for the whole catalog, and checks that.
    pub(super) fn finish(&self) -> Result<(), Diagnostic> {
        self.unknown_fields.refuse_if_used()?;
        self.add_arrows();
        self.catalog.borrow_mut().apply_arrows(&self.compilation)?;
        self.apply_early_overrides()?;
        self.refuse_unknown_attributes()?;
        let mut unchecked = self.waiting.take();
        unchecked.append(&mut self.amendments.borrow_mut().late);
        for id in unchecked {
            let position = self.catalog.borrow()[id].position;
            self.check_arguments(id).map_err(|it| {
                self.error_of(it).at(position).note(format!("it is declared at {position}"))
            })?;
        }
        self.refuse_unrealized()?;
        let mut catalog = self.catalog.borrow_mut();
        catalog.pass_down_metaparameters()?;
        catalog.resolve_relationships(&self.compilation)
    }

    fn evaluate_node(&self) -> Result<(), Diagnostic> {
        let Some(node) = self.code.main()?.node(self.compilation.node.as_str())? else {
            return Ok(());
        };
        self.node.get_or_init(|| (node.title.clone(), self.compilation.classes().len()));
        let callable = &node.definition.callable;
        let _reads = self.compilation.recorder.frame();
        self.compilation.recorder.source(|| Value::from(node.title.clone()).at(callable.position));
        let resource = self.new_resource(
            self.existing_resource_type("node")?,
            node.title.clone(),
            Vec::new(),
            callable.position,
            TOP,
        );
        let id = self.add_resource(resource)?;
        self.catalog.borrow_mut().settle_inherited_tags(id);
        let scope =
            self.scopes.borrow_mut().add(Some(TOP), id, Some(Rc::new(node.definition.clone())));
        self.scopes.borrow_mut()[scope].global = scope;
        self.open_global(id, scope);
        // The classes of site.yaml are declared in the node's scope.
        self.calling_scope.set(scope);
        self.with_own_captures(scope, || {
            node.captures
                .into_iter()
                .for_each(|groups| self.scopes.borrow_mut()[scope].set_captures(groups));
            self.run(&callable.body, scope).map_err(|it| self.error_of(it))
        })
    }

    /// Begins the evaluation of the main manifest or of the node.
    fn open_global(&self, id: ResourceId, scope: ScopeId) {
        let (mut catalog, scope) =
            (self.catalog.borrow_mut(), &mut self.scopes.borrow_mut()[scope]);
        let container = self.compilation.open_container(catalog.shown(id).into(), None);
        catalog[id].state = State::Evaluated;
        catalog[id].member = Some(Member::Container(container));
        catalog[id].within =
            Some(Rc::new(Within { container: Some(container), ..Within::default() }));
        if let Some(module) = self.main_module() {
            scope.bind(Name::fixed("module_name"), Some(module));
        }
        for name in ["title", "name"] {
            scope.bind(Name::fixed(name), Some(Value::from(catalog[id].title.clone())));
        }
    }

    fn refuse_unknown_attributes(&self) -> Result<(), Diagnostic> {
        let catalog = self.catalog.borrow();
        for id in catalog.ids() {
            let TypeKind::Native(schema) = &catalog.type_of(id).kind else { continue };
            let Some(unknown) =
                catalog[id].attributes.iter().find(|it| !schema.has_attribute(&it.name))
            else {
                continue;
            };
            let known = schema.attributes.iter().flatten().map(|name| &**name);
            return Err(Diagnostic::error(format!(
                "`{}` has no attribute `{}`",
                catalog.type_of(id).name,
                unknown.name
            ))
            .at(unknown.position)
            .masked()
            .note(format!("for {}, declared at {}", catalog.shown(id), catalog[id].position))
            .maybe_hint(did_you_mean(&unknown.name, known)));
        }
        Ok(())
    }
}
