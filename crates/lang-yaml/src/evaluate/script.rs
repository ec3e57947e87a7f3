//! Declares a resource of a script type.
//!
//! To the evaluator a script type is a define whose instance holds this one resource, and has its
//! name. So its attributes, duplicates and edges work as a define's do.

use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::attribute::{Attribute, Seconds};
use cm_catalog::types::{Attributes, Program, SCRIPT_PROTOCOL, Script};
use cm_compiler_core::declaration::{Placement, Within, to_input};
use cm_compiler_core::provenance::AttributeReads;
use cm_compiler_core::signature::Signature;
use cm_compiler_core::{Stop, meter};
use cm_diagnostic::Diagnostic;
use cm_value::{Secrets, Value};

use super::{Evaluator, Scope};
use crate::manifest::ScriptType;

const DEFAULT_TIMEOUT: u32 = 60;

impl Evaluator {
    /// `scope` has the parameters, `placement` is that of the instance, and `container` is the instance itself.
    #[inline(never)]
    pub(super) fn declare_script(
        self: &Rc<Self>,
        signature: &Signature,
        script: &ScriptType,
        title: &Arc<str>,
        scope: &Scope,
        placement: Placement,
        container: Option<usize>,
    ) -> Result<(), Stop> {
        if title.is_empty() {
            return Err(Diagnostic::error(format!("a `{}` needs a title", signature.name)).into());
        }
        let (compilation, recorder) = (&self.compilation, &self.compilation.recorder);
        let (mut values, mut sensitive, mut bytes) = (serde_json::Map::new(), Vec::new(), 0);
        let mut reads = AttributeReads::default();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let value = self.binding_value(scope, index)?;
            if recorder.is_tracing() {
                reads.add(Script::attribute_name(&parameter.name), value, recorder.frame());
            }
            if value.has_secret() {
                sensitive.push(Script::attribute_name(&parameter.name));
                compilation.note_secrets(value);
            }
            bytes += value.weight() as usize;
            meter::check()?;
            values.insert(parameter.name.to_string(), value.to_json(Secrets::Show));
        }
        let frame = recorder.frame();
        let timeout = match &script.timeout {
            Some(term) => timeout(&self.term(term, scope)?).map_err(|e| e.at(term.position))?,
            None => DEFAULT_TIMEOUT,
        };
        let program = Program {
            protocol: SCRIPT_PROTOCOL,
            content: self.code.programs.of(script, recorder)?,
            timeout,
            refresh: script.refresh,
        };
        reads.add("script", &Value::NULL, frame);
        let attributes =
            Attributes::Script(Box::new(Script { name: script.name, program, values }));
        let resource = compilation.new_resource(title.clone(), attributes, sensitive, placement);
        // The entry's `noop` reaches the resource through the instance.
        let within = &Within { container, ..placement.within.clone() };
        compilation.add_resource(
            resource,
            &reads,
            bytes,
            Placement { within, noop: None, ..placement },
        )?;
        Ok(())
    }
}

pub fn timeout(value: &Value) -> Result<u32, Diagnostic> {
    match Seconds::parse(&to_input(value)) {
        Ok(Seconds(seconds)) if seconds > 0 && !value.has_secret() => Ok(seconds),
        _ => Err(Diagnostic::error(format!(
            "`timeout` must be {}, and more than 0, but is {}",
            Seconds::expected(),
            value.describe()
        ))),
    }
}
