//! What this node exports.

use std::sync::Arc;

use cm_api::Export;
use cm_diagnostic::Diagnostic;
use cm_value::Secrets;

use super::{Compilation, Instance};
use crate::link::container_name;
use crate::{Publication, meter};

/// `reveal` is the language's function that makes a secret an ordinary value.
pub fn secret_in_export(name: &str, reveal: &str) -> Diagnostic {
    Diagnostic::error(format!("`{name}` of an export cannot be secret, as other nodes see it"))
        .masked()
        .hint(format!("let the collector look it up, or pass it through `{reveal}`"))
}

impl Compilation {
    /// The instances of `define` that have been declared with `export: true` so far, and that no
    /// collector of this node has taken.
    pub fn own_exports(&self, define: &str) -> Vec<Export> {
        self.as_exports(self.instances_where(|it| it.is_exported && *it.define == *define))
    }

    /// Lets this node declare an instance that it also exports.
    pub fn realize_own_export(&self, define: &str, title: &str) {
        let instance = self.instances.borrow_mut().remove(&container_name(define, title));
        self.others.realized.borrow_mut().extend(instance);
    }

    /// An export with an error is left out: the compile has failed by then.
    pub(in crate::compilation) fn publication(&self) -> Publication {
        let classes = self.classes.borrow().keys().cloned().collect();
        let mut instances = self.instances_where(|instance| instance.is_exported);
        instances.append(&mut self.others.realized.borrow_mut());
        let mut exports = self.as_exports(instances);
        let from_instances = exports.len();
        for export in self.languages().flat_map(|language| language.held_exports()) {
            let is_same = |it: &Export| it.define == export.define && it.title == export.title;
            if exports[..from_instances].iter().any(is_same) {
                let name = container_name(&export.define, &export.title);
                self.report(Diagnostic::error(format!(
                    "{name} is exported by both YAML and Puppet code"
                )));
            }
            exports.push(export);
        }
        Publication { classes, exports }
    }

    fn as_exports(&self, instances: Vec<Instance>) -> Vec<Export> {
        if instances.is_empty() {
            return Vec::new();
        }
        let mut tags = self.draft.borrow().container_tags();
        let exports = instances.iter().filter_map(|instance| {
            let export =
                self.as_export(instance, &tags.remove(&instance.container).unwrap_or_default());
            export.map_err(|error| self.report(error.at(instance.position))).ok()
        });
        exports.collect()
    }

    fn as_export(&self, instance: &Instance, tags: &[Arc<str>]) -> Result<Export, Diagnostic> {
        let parameters = self.parameters_of(instance)?;
        // An export's JSON has a copy of all that its values share.
        let weight: usize = parameters.iter().map(|(_, it)| it.weight() as usize).sum();
        meter::make_room(weight.saturating_mul(2))?;
        if let Some((name, _)) = parameters.iter().find(|(_, value)| value.has_secret()) {
            return Err(secret_in_export(name, "unwrap"));
        }
        Ok(Export {
            node: self.node.clone(),
            define: instance.define.to_string(),
            title: instance.title.to_string(),
            tags: tags.iter().map(ToString::to_string).collect(),
            parameters: (parameters.iter())
                .map(|(name, value)| (name.to_string(), value.to_json(Secrets::Redact)))
                .collect(),
        })
    }
}
