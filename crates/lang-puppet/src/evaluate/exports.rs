//! Exported resources: publishing this node's, and taking those of others into the catalog.
//!
//! A node's own exports are matched like virtual resources. Those of other nodes are matched as a
//! PuppetDB does it, which is stricter.

use cm_api::Export;
use cm_compiler_core::{HeldInstance, meter};
use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::{Name, ResourceId, State, TypeKind, to_export};
use cm_puppet_value::catalog_json;
use cm_value::{Secrets, Value};

use super::Evaluator;
use super::collect::{Collector, Query};

impl Evaluator {
    /// As in Puppet, an export counts only for the first collector that finds it.
    pub(super) fn import_from_other_nodes(
        &self,
        collector: &Collector,
        found: &mut Vec<ResourceId>,
    ) -> Result<(), Diagnostic> {
        let type_name = self.catalog.borrow()[collector.r#type].name.clone();
        for export in &*self.compilation.stored_exports(&type_name)? {
            meter::check()?;
            if export.node == self.compilation.node || !collector.wants(export) {
                continue;
            }
            let existing = self.catalog.borrow().find(collector.r#type, &export.title);
            match existing {
                Some(id) => self.refuse_other_than(export, id)?,
                None => {
                    let id = self.import(export, collector)?;
                    self.catalog.borrow_mut()[id].origins.push(export.node.clone());
                    self.imported.borrow_mut().insert(id, export.node.clone());
                    found.push(id);
                }
            }
        }
        Ok(())
    }

    /// Takes the instances that this node's YAML has declared with `export: true`.
    pub(super) fn import_own_yaml_exports(
        &self,
        collector: &Collector,
        found: &mut Vec<ResourceId>,
    ) -> Result<(), Diagnostic> {
        let type_name = self.catalog.borrow()[collector.r#type].name.clone();
        for export in self.compilation.own_exports(&type_name) {
            if collector.wants(&export) {
                self.compilation.realize_own_export(&type_name, &export.title);
                found.push(self.import(&export, collector)?);
            }
        }
        Ok(())
    }

    pub(super) fn exports(&self) -> Vec<Export> {
        let ids: Vec<_> = {
            let catalog = self.catalog.borrow();
            catalog.ids().filter(|id| catalog[*id].is_exported).collect()
        };
        let exports = ids.into_iter().filter_map(|id| {
            let export = self.export(id).map_err(|it| it.at(self.catalog.borrow()[id].position));
            export.map_err(|error| self.compilation.report(error)).ok()
        });
        exports.collect()
    }

    /// The instances that Puppet code has declared, exported or collected, for YAML's `collect`.
    pub(super) fn instances(&self, define: &str) -> Result<Vec<HeldInstance>, Diagnostic> {
        let catalog = self.catalog.borrow();
        let ids = catalog.type_named(define).into_iter().flat_map(|it| catalog.of_type(it));
        let counts = |id: &&ResourceId| {
            let resource = &catalog[**id];
            resource.declarer.is_some()
                && (resource.is_exported || resource.state != State::Virtual)
        };
        let instance = |id: &ResourceId| {
            if catalog[*id].has_secret_title {
                return Err(cm_compiler_core::declaration::no_secrets(
                    "the title of what is collected",
                ));
            }
            let written = catalog[*id].value(&Name::fixed("tag")).into_iter();
            let written = written.flat_map(|it| it.as_array().unwrap_or(std::slice::from_ref(it)));
            let written = written.filter_map(Value::as_str).map(Into::into);
            let mut arguments = self.yaml_arguments(*id)?;
            if let Some(definition) = self.definition_of(*id)? {
                let parameters = &definition.callable.parameters;
                arguments.retain(|given| parameters.iter().any(|it| *it.name == *given.name));
            }
            Ok(HeldInstance {
                title: catalog[*id].title.clone(),
                tags: catalog.tags(*id).into_iter().map(Into::into).chain(written).collect(),
                arguments,
                is_collected: self.imported.borrow().contains_key(id),
            })
        };
        ids.filter(counts).map(instance).collect()
    }

    /// A YAML define has its defaults filled in on the exporting node, whichever language exports it.
    fn export(&self, id: ResourceId) -> Result<Export, Diagnostic> {
        let mut export = to_export(&self.catalog.borrow(), id, &self.compilation.node)?;
        let is_define = matches!(self.catalog.borrow().type_of(id).kind, TypeKind::Define);
        if is_define && self.definition_of(id)?.is_none() {
            let (title, arguments) = (export.title.as_str().into(), self.yaml_arguments(id)?);
            for (name, value) in
                self.compilation.parameters_for(&export.define, &title, &arguments)?
            {
                if value.has_secret() {
                    return Err(cm_compiler_core::secret_in_export(&name, "cm::reveal"));
                }
                export.parameters.insert(name.to_string(), value.to_json(Secrets::Redact));
            }
        }
        Ok(export)
    }

    /// Declares the export where the collector stands, so it gets the defaults and tags of that scope.
    fn import(&self, export: &Export, collector: &Collector) -> Result<ResourceId, Diagnostic> {
        let (scope, position) = (collector.amendment.scope, collector.amendment.position);
        let given = export.parameters.iter().filter(|(_, value)| !value.is_null());
        let attributes = given
            .map(|(name, value)| self.new_attribute(Name::new(name), value.into(), position, scope))
            .collect();
        let _reads = self.compilation.recorder.resume(&collector.context);
        let title = export.title.as_str().into();
        let mut resource = self.new_resource(collector.r#type, title, attributes, position, scope);
        resource.place = collector.place;
        self.add_resource(resource)
            .map_err(|error| error.note(format!("it is exported by {}", export.node)))
    }

    /// Fails unless `existing` is this very export, which another collector has taken.
    fn refuse_other_than(&self, export: &Export, existing: ResourceId) -> Result<(), Diagnostic> {
        let catalog = self.catalog.borrow();
        let (shown, node) = (catalog.shown(existing), &export.node);
        Err(match self.imported.borrow().get(&existing) {
            Some(first) if first == node && *catalog[existing].title == export.title => {
                return Ok(());
            }
            Some(first) => Diagnostic::error(format!(
                "{shown} is exported by both {first} and {node}"
            ))
            .hint(
                "give each its own title; if one replaced the other, `cm nodes retire` the old one",
            ),
            None => {
                Diagnostic::error(format!("{shown} is exported by {node}, and declared here too"))
                    .note(format!("this node declares it at {}", catalog[existing].position))
                    .hint("give each its own title, such as one with the node's name in it")
            }
        })
    }
}

impl Collector {
    fn wants(&self, export: &Export) -> bool {
        self.query.as_ref().is_none_or(|query| query.matches_export(export))
    }
}

impl Query {
    /// Only tags ignore case. A parameter must be equal as a whole, in its type too.
    fn matches_export(&self, export: &Export) -> bool {
        let has_tag = |tag: &str| export.tags.iter().any(|own| own.to_lowercase() == tag);
        let equals = |name: &Name, value: &Value| match &**name {
            "tag" => has_tag(&value.to_text(Secrets::Show).to_lowercase()),
            "title" => value.as_str() == Some(&export.title),
            name => export
                .parameters
                .get(name)
                .is_some_and(|own| !own.is_null() && *own == catalog_json(value, Secrets::Show)),
        };
        match self {
            Self::And(both) => both.iter().all(|it| it.matches_export(export)),
            Self::Or(both) => both.iter().any(|it| it.matches_export(export)),
            Self::Tagged(tags) => tags.iter().any(|tag| has_tag(tag)),
            Self::Equal(name, value) => equals(name, value),
            Self::NotEqual(name, value) => !equals(name, value),
        }
    }
}
