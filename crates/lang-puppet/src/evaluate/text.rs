//! Strings with interpolation, and heredocs.

use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::ScopeId;
use cm_puppet_functions::Outcome;
use cm_puppet_syntax::check_heredoc;
use cm_puppet_value::text::interpolate;
use cm_value::Value;

use super::Evaluator;
use crate::code::inline_file;
use crate::program::Expression;

/// A text that is being put together.
#[derive(Default)]
pub struct Text {
    pub text: String,
    pub is_secret: bool,
    /// A template has printed a `Sensitive` value, which makes its result one.
    pub is_sensitive: bool,
}

impl Evaluator {
    pub(super) fn interpolate(&self, parts: &[Expression], scope: ScopeId) -> Outcome {
        let mut text = Text { text: String::with_capacity(96), ..Text::default() };
        for part in parts {
            self.append(&*self.borrow(part, scope)?, &mut text)?;
        }
        Ok(Value::from(text.text).secret_if(text.is_secret))
    }

    pub(super) fn append(&self, value: &Value, text: &mut Text) -> Result<(), Diagnostic> {
        self.compilation.recorder.whole(value);
        let before = text.text.len();
        if interpolate(value, &mut text.text)? {
            text.is_secret = true;
            self.compilation.note_secrets(value);
        }
        self.compilation.budget.render(text.text.len() - before)
    }

    /// Checks a heredoc against the syntax that it names, if that is one that Puppet knows.
    pub(super) fn heredoc(&self, syntax: &str, text: &Expression, scope: ScopeId) -> Outcome {
        let value = self.evaluate(text, scope)?;
        let checked = check_heredoc(syntax, value.as_str().unwrap_or_default(), inline_file());
        checked.map_err(|error| {
            Diagnostic::error(format!("the text of this heredoc is not valid {syntax}"))
                .note(error.message.clone())
        })?;
        Ok(value)
    }
}
