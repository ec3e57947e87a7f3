//! Resolves the names of data types, type aliases and resource types.

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_puppet_catalog::{ResourceType, Schema, TypeId, TypeKind};
use cm_puppet_value::{Alias, Type};

use super::{Evaluator, TOP};
use crate::program::{Definition, DefinitionKind};

const BUNDLED_TYPES: [&str; 5] = ["augeas", "selboolean", "selmodule", "sshkey", "yumrepo"];

impl Evaluator {
    pub(super) fn type_named(&self, written: &str) -> Result<Type, Diagnostic> {
        let written = written.trim_start_matches("::");
        if let Some(r#type) = Type::built_in(written) {
            return Ok(r#type);
        }
        let name = written.to_lowercase();
        let resolving =
            self.resolving.borrow().iter().find(|it| *it.0 == name).map(|it| it.1.reference());
        if let Some(known) = resolving.or_else(|| self.code.aliases.get(&name)) {
            return Ok(known);
        }
        if let Some(alias) = self.definition(DefinitionKind::TypeAlias, &name)? {
            return self.resolve_alias(alias);
        }
        if self.resource_type(&name)?.is_some() {
            return Ok(Type::Resource { type_name: Some(name.into()), title: None });
        }
        if name == "typeset" {
            return Err(Diagnostic::error("the type `TypeSet` is not supported"));
        }
        let aliases = self.code.manifests.names(DefinitionKind::TypeAlias);
        let hint = did_you_mean(&name, aliases.chain(self.resource_type_names()));
        Err(Diagnostic::error(format!("there is no type `{written}`"))
            .maybe_hint(hint.or_else(|| self.missing_module(&name))))
    }

    /// Finds a class, a define, a function or an alias, and notes that the node uses its module.
    pub(super) fn definition(
        &self,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<Option<&Arc<Definition>>, Diagnostic> {
        self.compilation.recorder.module(name);
        self.code.definition(kind, name)
    }

    /// `name` is in lower case.
    pub(super) fn resource_type(&self, name: &str) -> Result<Option<TypeId>, Diagnostic> {
        if let Some(known) = self.catalog.borrow().type_named(name) {
            return Ok(Some(known));
        }
        let (kind, define) = match (name, self.native_schema(name)?) {
            ("class", _) => (TypeKind::Class, None),
            ("node", _) => (TypeKind::Node, None),
            (_, Some(schema)) => (TypeKind::Native(schema), None),
            _ if name.contains("::") && self.compilation.is_defined_before(self, name) => {
                (TypeKind::Define, None)
            }
            _ => match self.definition(DefinitionKind::Define, name)? {
                Some(define) => (TypeKind::Define, Some(Rc::new(define.clone()))),
                None => return Ok(None),
            },
        };
        let id = self.catalog.borrow_mut().add_type(ResourceType { name: name.into(), kind });
        self.defines.borrow_mut().extend(define.map(|define| (id, define)));
        Ok(Some(id))
    }

    pub(super) fn existing_resource_type(&self, name: &str) -> Result<TypeId, Diagnostic> {
        self.resource_type(name)?.ok_or_else(|| {
            let hint = match self.definition(DefinitionKind::Class, name) {
                Ok(Some(_)) => Some(format!("it is a class: write `include {name}`")),
                _ if BUNDLED_TYPES.contains(&name) => {
                    Some("Puppet's packages bring it, but cm cannot apply it".into())
                }
                _ => did_you_mean(name, self.resource_type_names())
                    .or_else(|| self.missing_module(name)),
            };
            Diagnostic::error(format!("there is no resource type `{name}`")).maybe_hint(hint)
        })
    }

    /// A hint for a name whose module the repo lacks.
    pub(super) fn missing_module(&self, name: &str) -> Option<String> {
        let module = name.split("::").next()?;
        let has_it = self.code.tree.modules().ok()?.contains_key(module);
        if has_it { None } else { Some(format!("the repo has no module `{module}`")) }
    }

    fn native_schema(&self, name: &str) -> Result<Option<Arc<Schema>>, Diagnostic> {
        // Puppet has these types only from modules, so a site that lacks those may have such a define.
        let is_from_module = matches!(name, "cron" | "host" | "mount" | "ssh_authorized_key");
        if is_from_module
            && self.code.ruby.type_names().all(|known| known != name)
            && matches!(self.definition(DefinitionKind::Define, name), Ok(Some(_)))
        {
            return Ok(None);
        }
        match Schema::core(name) {
            Some(core) => Ok(Some(core.clone())),
            None => self.code.ruby.schema(name),
        }
    }

    fn resource_type_names(&self) -> impl Iterator<Item = &str> {
        let core = Schema::core_names().map(|name| -> &str { name });
        core.chain(self.code.ruby.type_names())
            .chain(self.code.manifests.names(DefinitionKind::Define))
    }

    /// Other compiles get an alias only once all those that it refers to are whole.
    fn resolve_alias(&self, definition: &Definition) -> Result<Type, Diagnostic> {
        let alias = Alias::new(&definition.written_name);
        let is_outermost = self.resolving.borrow().is_empty();
        self.resolving.borrow_mut().push((definition.name.clone(), alias.clone()));
        let defined = self
            .nested(|| self.block(&definition.callable.body, TOP))
            .map_err(|it| self.error_of(it))
            .and_then(|value| {
                let no_type = || {
                    Diagnostic::error(format!(
                        "an alias must be a type, but is {}",
                        value.describe()
                    ))
                };
                alias.define(Type::of(&value).ok_or_else(no_type)?.clone())
            });
        if is_outermost {
            let resolved = self.resolving.take();
            if defined.is_ok() {
                self.code.aliases.add(resolved);
            }
        }
        defined.map(|()| alias.reference()).map_err(|error| error.at(definition.callable.position))
    }
}
