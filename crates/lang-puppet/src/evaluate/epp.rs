//! Renders EPP templates.

use cm_compiler_core::meter;
use cm_diagnostic::{Diagnostic, FileName};
use cm_puppet_catalog::{Name, ScopeId};
use cm_puppet_functions::{Interrupt, Outcome};
use cm_puppet_syntax::parse_template;
use cm_puppet_value::Object;
use cm_value::{Map, Value};

use super::arguments::unknown;
use super::scope::Sight;
use super::text::Text;
use super::{Evaluator, fail};
use crate::program::{Builder, Expression, Template};

const CALLEE: &str = "the template";

fn compile(text: &str, file: FileName) -> Result<Template, Diagnostic> {
    Ok(Builder::new(file).template(parse_template(text, file)?))
}

impl Evaluator {
    /// A template of a file sees the variables of the node and of the top scope.
    pub(super) fn epp(&self, name: &str, arguments: Option<&Map>, scope: ScopeId) -> Outcome {
        let known = self.epp_templates.borrow().get(name).cloned();
        let template = match known {
            Some(template) => template,
            None => {
                let full =
                    if name.ends_with(".epp") { name.to_owned() } else { format!("{name}.epp") };
                let template: super::UsedEpp =
                    self.code.epp.of_file(&*self.template_file(&full)?, compile)?.into();
                self.epp_templates.borrow_mut().insert(name.into(), template.clone());
                template
            }
        };
        self.note_file(template.callable.position.file);
        let global = self.scopes.borrow()[scope].global;
        self.in_frame(global, Sight::OnlyScope, || self.run_template(&template, arguments, global))
    }

    /// An inline template also sees the variables of its caller.
    pub(super) fn inline_epp(
        &self,
        source: &Value,
        arguments: Option<&Map>,
        scope: ScopeId,
    ) -> Outcome {
        let template = self.code.epp.inline(source, compile)?;
        let text = self
            .in_frame(scope, Sight::Enclosing, || self.run_template(&template, arguments, scope))?;
        Ok(text.secret_if(source.has_secret()))
    }

    pub(super) fn render_text(&self, text: &str) -> Outcome {
        self.compilation.budget.render(text.len())?;
        if let Some(output) = &mut *self.output.borrow_mut() {
            output.text.push_str(text);
        }
        Ok(Value::NULL)
    }

    pub(super) fn render(&self, expression: &Expression, scope: ScopeId) -> Outcome {
        let value = self.borrow(expression, scope)?;
        let Some(output) = &mut *self.output.borrow_mut() else { return Ok(Value::NULL) };
        match Object::of(&value) {
            Some(Object::Sensitive(inner)) => {
                output.is_sensitive = true;
                self.append(inner, output)?;
            }
            _ => self.append(&value, output)?,
        }
        Ok(Value::NULL)
    }

    fn run_template(
        &self,
        template: &Template,
        arguments: Option<&Map>,
        scope: ScopeId,
    ) -> Outcome {
        self.bind_by_name(template, arguments, scope)?;
        let outer = self.output.replace(Some(Text::default()));
        let ended = self.block(&template.callable.body, scope);
        let Text { text, is_secret, is_sensitive } = self.output.replace(outer).unwrap_or_default();
        match ended {
            Ok(_) if is_sensitive => Ok(Object::Sensitive(Value::from(text).into_secret()).into()),
            Ok(_) => Ok(Value::from(text).secret_if(is_secret)),
            Err(Interrupt::Next(value)) if value.as_str().is_some() => Ok(value),
            other => other,
        }
    }

    /// Undef stands for the default, where there is one.
    fn bind_by_name(
        &self,
        template: &Template,
        arguments: Option<&Map>,
        scope: ScopeId,
    ) -> Result<(), Interrupt> {
        let callable = &template.callable;
        let mut used = 0;
        for parameter in &callable.parameters {
            let given = arguments.and_then(|map| map.get(&parameter.name));
            used += usize::from(given.is_some());
            let given = given.filter(|value| !value.is_null() || parameter.default.is_none());
            self.scopes.borrow_mut()[scope].bind(parameter.name.clone(), given.cloned());
        }
        for (key, value) in arguments.into_iter().filter(|map| map.len() > used).flatten() {
            meter::check()?;
            let is_word = |text: &&str| {
                !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            };
            let Some(name) =
                key.as_str().filter(is_word).filter(|_| !key.is_secret()).map(Name::new)
            else {
                return fail(format!(
                    "{} cannot be the name of a template's argument",
                    key.describe()
                ));
            };
            if !template.declares_parameters {
                self.set_variable(&name, value.clone(), scope)?;
            } else if !value.is_null() && callable.parameters.iter().all(|it| it.name != name) {
                return Err(unknown(&name, callable, CALLEE).into());
            }
        }
        self.fill_defaults(callable, 0, scope, |_, _| Ok(()))?;
        self.check_types(callable, CALLEE, 0, scope)
    }
}
