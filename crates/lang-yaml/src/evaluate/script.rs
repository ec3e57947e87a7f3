//! Declares a resource of a script type.
//!
//! To the evaluator a script type is a define whose instance holds this one resource, and has its
//! name. So its attributes, duplicates and edges work as a define's do.

use cm_catalog::Resource;
use cm_catalog::attribute::{Attribute, Seconds};
use cm_catalog::types::{Attributes, Program, SCRIPT_PROTOCOL, Script};
use cm_diagnostic::Diagnostic;
use cm_value::{Secrets, Value};

use super::entry::Declaration;
use super::{Evaluator, Scope, to_input};
use crate::manifest::{Manifest, ScriptType};
use crate::meter;
use crate::provenance::record;

const DEFAULT_TIMEOUT: u32 = 60;

impl Evaluator {
    /// `scope` has the parameters bound, and `container` is the instance.
    #[inline(never)]
    pub(super) fn declare_script(
        &self,
        (manifest, script): (&Manifest, &ScriptType),
        title: &str,
        (scope, container): (&Scope, usize),
        declaration: &Declaration,
    ) -> Result<(), Diagnostic> {
        if title.is_empty() {
            return Err(Diagnostic::error(format!("a `{}` needs a title", manifest.name)));
        }
        let (mut values, mut sensitive, mut bytes) = (serde_json::Map::new(), Vec::new(), 0);
        let mut reads = record::AttributeReads::default();
        for (index, (binding, _)) in manifest.parameters().enumerate() {
            let value = self.force(scope, index)?;
            if record::is_tracing() {
                reads.add(Script::attribute_name(&binding.name), value, record::frame());
            }
            if value.has_secret() {
                sensitive.push(Script::attribute_name(&binding.name));
                self.note_secrets(value);
            }
            bytes += value.weight() as usize;
            meter::check()?;
            values.insert(binding.name.to_string(), value.to_json(Secrets::Show));
        }
        let frame = record::frame();
        let timeout = match &script.timeout {
            Some(term) => timeout(&self.term(term, scope)?).map_err(|e| e.at(term.position))?,
            None => DEFAULT_TIMEOUT,
        };
        let program = Program {
            protocol: SCRIPT_PROTOCOL,
            content: self.repo.programs.of(script)?,
            timeout,
            refresh: script.refresh,
        };
        reads.add("script", &Value::NULL, frame);
        let attributes =
            Attributes::Script(Box::new(Script { name: script.name, program, values }));
        let resource = Resource {
            sensitive,
            origins: self.origins(),
            class: declaration.within.class.clone(),
            instance: declaration.within.instance.clone(),
            position: declaration.place.clone(),
            ..Resource::new(title, attributes)
        };
        record::declared(&resource, &reads);
        let mut draft = self.draft.borrow_mut();
        draft.declare(resource, None, declaration.position, Some(container))?;
        self.budget.hold(draft.len(), bytes)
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
