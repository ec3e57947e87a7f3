//! Finds the values of the parameters of a class or a define: an argument, or else Hiera.

use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::Compilation;
use crate::declaration::Argument;
use crate::limits::ERRORS;
use crate::signature::{Parameter, Signature};
use crate::{Given, meter};

impl Compilation {
    /// Defaults are left to the language, as they may use the other parameters.
    pub(super) fn given(
        &self,
        signature: &Signature,
        arguments: &[Argument],
    ) -> Result<Given, Diagnostic> {
        let (mut given, mut errors, mut used) = (Given::new(), Vec::new(), 0);
        for parameter in &signature.parameters {
            meter::check()?;
            let argument = arguments.iter().find(|argument| argument.name == parameter.name);
            used += usize::from(argument.is_some());
            let value = match argument {
                Some(argument) => parameter.conform_argument(argument).map(Some),
                None if parameter.key.is_none() && parameter.default.is_some() => Ok(None),
                None => self.looked_up(parameter),
            };
            match value {
                Ok(value) => given.push(value),
                Err(error) => errors.push(error),
            }
        }
        if used < arguments.len() {
            let unknown = arguments.iter().filter_map(|it| signature.parameter_for(it).err());
            errors.splice(..0, unknown.take(ERRORS));
        }
        if errors.is_empty() { Ok(given) } else { Err(self.last_of(errors)) }
    }

    /// A parameter's value from Hiera. `None` leaves it to its default.
    #[inline(never)]
    fn looked_up(&self, parameter: &Parameter) -> Result<Option<Value>, Diagnostic> {
        let Parameter { name, full_name, position, key, merge, r#type, .. } = parameter;
        let node = &self.node;
        let explain =
            |key| format!("`cm lookup {key} --node {node} --explain` shows each level tried");
        if let Some(key) = key
            && let Some(value) = self.lookup(key, merge.as_ref()).map_err(|e| e.at(*position))?
            && !value.is_null()
        {
            return parameter.conform(value).map(Some).map_err(|error| {
                let error = error.at(*position);
                if error.hint.is_some() { error } else { error.hint(explain(key)) }
            });
        }
        if parameter.default.is_some() || r#type.is_optional() {
            return Ok(None);
        }
        let error = Diagnostic::error(format!("`{full_name}` needs a value")).at(*position);
        Err(error.hint(match key {
            Some(key) => format!("set `{key}` in Hiera; {}", explain(key)),
            None => format!("give `{name}` where the instance is declared"),
        }))
    }
}
