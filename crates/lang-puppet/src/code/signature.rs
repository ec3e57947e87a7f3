//! A class or a define as other languages know it.

use std::sync::Arc;

use cm_compiler_core::signature::{self, DefaultValue, Signature};
use cm_compiler_core::types;
use cm_diagnostic::Diagnostic;

use super::Code;
use crate::program::{Definition, DefinitionKind, Parameter};

impl Code {
    pub fn has_class_or_define(&self, name: &str) -> bool {
        // A file that cannot be parsed counts as having it, so that its error is reported.
        let has = |kind| !matches!(self.definition(kind, name), Ok(None));
        has(DefinitionKind::Class) || has(DefinitionKind::Define)
    }

    pub fn signature(
        &self,
        name: &str,
        kind: signature::DefinitionKind,
    ) -> Result<Arc<Signature>, Diagnostic> {
        let definition = self.asked_for(name, kind)?;
        Ok(definition.signature.get_or_init(|| signature_of(definition, kind).into()).clone())
    }

    pub fn asked_for(
        &self,
        name: &str,
        kind: signature::DefinitionKind,
    ) -> Result<&Arc<Definition>, Diagnostic> {
        let (wanted, other, hint) = match kind {
            signature::DefinitionKind::Class => {
                (DefinitionKind::Class, "define", format!("write `- {name}: TITLE`"))
            }
            signature::DefinitionKind::Define => {
                (DefinitionKind::Define, "class", format!("write `- include: {name}`"))
            }
        };
        let found = self.definition(wanted, name)?;
        found.ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is a {other}, not a {}", wanted.word())).hint(hint)
        })
    }
}

/// The compilation only passes arguments on: types, defaults and Hiera are this language's business.
fn signature_of(definition: &Definition, kind: signature::DefinitionKind) -> Signature {
    let parameter = |Parameter { name, position, .. }: &Parameter| signature::Parameter {
        name: (**name).into(),
        full_name: format!("{}::{name}", definition.name).into(),
        position: *position,
        r#type: types::Type::Any,
        is_sensitive: false,
        key: None,
        merge: None,
        default: Some(DefaultValue::Computed),
    };
    Signature::new(
        &definition.name,
        kind,
        definition.callable.parameters.iter().map(parameter).collect(),
    )
}
