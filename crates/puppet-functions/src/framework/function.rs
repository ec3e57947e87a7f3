//! Declares a function, and calls it.
//!
//! ```text
//! Function::new("join").form(&["Array", "String?"], join)
//! Function::new("each").moves_values().form(&["Iterable"], each).with_block(1..=2)
//! Function::legacy("shellquote").form(&["Any*"], shellquote)
//! ```

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;

use super::call::{Call, Outcome};
use super::legacy::legacy_arguments;
use super::signature::{BlockRule, Body, Form, explain};
use super::taint::taint;

pub struct Function {
    name: &'static str,
    forms: Vec<Form>,
    is_legacy: bool,
    moves_values: bool,
}

impl Function {
    pub fn new(name: &'static str) -> Self {
        Self { name, forms: Vec::new(), is_legacy: false, moves_values: false }
    }

    /// A function of Puppet's old API. Its arguments go through [`super::legacy_argument`] before
    /// they are checked, and it ignores a block.
    pub fn legacy(name: &'static str) -> Self {
        Self { is_legacy: true, ..Self::new(name) }
    }

    /// Adds a form of call. The first form that fits a call is used.
    ///
    /// Each parameter is a built-in type in Puppet's language. One that ends in `?` may be left
    /// out, and one that ends in `*` takes all further arguments.
    pub fn form(mut self, parameters: &'static [&'static str], body: Body) -> Self {
        self.forms.push(Form::new(parameters, body));
        self
    }

    /// The last form needs a block that can be called with one of these numbers of arguments.
    pub fn with_block(self, counts: RangeInclusive<usize>) -> Self {
        self.block(BlockRule::Required(counts))
    }

    /// As [`Self::with_block`], but the block may be left out.
    pub fn with_optional_block(self, counts: RangeInclusive<usize>) -> Self {
        self.block(BlockRule::Optional(counts))
    }

    fn block(mut self, rule: BlockRule) -> Self {
        if let Some(form) = self.forms.last_mut() {
            form.block = rule;
        }
        self
    }

    /// The function computes nothing from its arguments, or taints that itself. So its result is
    /// spared the rule of [`taint`].
    pub fn moves_values(self) -> Self {
        Self { moves_values: true, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn is_legacy(&self) -> bool {
        self.is_legacy
    }

    pub fn call(&self, mut call: Call) -> Outcome {
        let mut arguments = Cow::Borrowed(call.arguments);
        if self.is_legacy {
            call.block = None;
            if !call.context.is_legacy_ruby() {
                arguments = legacy_arguments(call.arguments)?;
            }
        }
        let call = Call { arguments: &arguments, ..call };
        for form in &self.forms {
            if form.accepts(call)? {
                let mut result = (form.body)(call)?;
                if self.is_legacy && result.depth() > 0 {
                    result = result.unshared();
                }
                return Ok(if self.moves_values { result } else { taint(result, call.arguments) });
            }
        }
        Err(explain(self.name, &self.forms, call)?.into())
    }

    #[cfg(test)]
    pub(crate) fn check_forms(&self) -> Result<(), cm_diagnostic::Diagnostic> {
        self.forms.iter().try_for_each(|form| form.types().map(drop))
    }
}

/// Functions by name.
pub struct Library(HashMap<&'static str, Function, RandomState>);

impl Library {
    pub fn get(&self, name: &str) -> Option<&Function> {
        self.0.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }
}

impl FromIterator<Function> for Library {
    fn from_iter<I: IntoIterator<Item = Function>>(functions: I) -> Self {
        Self(functions.into_iter().map(|function| (function.name, function)).collect())
    }
}
