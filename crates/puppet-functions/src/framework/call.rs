//! One call of a function, and what the function may ask of its caller.

use std::ops::RangeInclusive;

use cm_diagnostic::Diagnostic;
use cm_puppet_value::{Caller, Items, Type, describe};
use cm_ruby_library::time::Time;
use cm_value::{Map, Value};

/// Why an evaluation ended without a value.
#[derive(Debug)]
pub enum Interrupt {
    Error(Diagnostic),
    Break,
    Next(Value),
    Return(Value),
}

impl From<Diagnostic> for Interrupt {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

impl From<cm_ruby_library::Error> for Interrupt {
    fn from(error: cm_ruby_library::Error) -> Self {
        Self::Error(error.into())
    }
}

#[cold]
pub fn error(message: impl Into<String>) -> Interrupt {
    Diagnostic::error(message).into()
}

pub type Outcome = Result<Value, Interrupt>;

/// The lambda that follows a call.
pub trait Block {
    /// Arguments beyond its parameters are ignored, as in Puppet.
    ///
    /// `next` has become the result here. `break` goes on to the function that iterates.
    fn call(&self, arguments: &[Value]) -> Outcome;

    /// How many arguments it takes.
    fn arity(&self) -> RangeInclusive<usize>;

    fn parameter_count(&self) -> usize;
}

/// The compile in which a function is called.
pub trait Context {
    fn call(&self, name: &str, arguments: &[Value], block: Option<&dyn Block>) -> Outcome;

    /// Reads a variable as `$name` does in the caller's scope.
    fn variable(&self, name: &str) -> Result<Option<Value>, Diagnostic>;

    /// Whether the caller is Ruby's `function_NAME`, whose arguments reach a function of the old API
    /// as they are. From anywhere else, undef becomes the empty string.
    fn is_legacy_ruby(&self) -> bool {
        false
    }

    fn fact(&self, path: &[&str]) -> Option<Value>;

    fn type_named(&self, name: &str) -> Result<Type, Diagnostic>;

    /// Shows the message as a warning of the compile. It may be secret.
    fn warn(&self, message: &Value);

    /// A catalog that has asked for the time cannot be reused.
    fn now(&self) -> Time;

    /// A catalog that has asked for a seed cannot be reused.
    fn random_seed(&self) -> u64;

    /// The major and the minor version of the site's stdlib.
    fn stdlib_version(&self) -> (u32, u32);
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub context: &'a dyn Context,
    pub arguments: &'a [Value],
    pub block: Option<&'a dyn Block>,
}

/// The readers of arguments count from 0. They fail only where the function's form has not
/// checked the argument already.
impl<'a> Call<'a> {
    /// An argument that is left out is undef.
    pub fn value(&self, index: usize) -> &'a Value {
        self.arguments.get(index).unwrap_or(&Value::NULL)
    }

    /// The arguments from `index` on.
    pub fn rest(&self, index: usize) -> &'a [Value] {
        self.arguments.get(index..).unwrap_or_default()
    }

    pub fn text(&self, index: usize) -> Result<&'a str, Diagnostic> {
        self.read(index, "a string", Value::as_str)
    }

    pub fn integer(&self, index: usize) -> Result<i64, Diagnostic> {
        self.read(index, "an integer", Value::as_int)
    }

    pub fn list(&self, index: usize) -> Result<&'a [Value], Diagnostic> {
        self.read(index, "a list", Value::as_array)
    }

    pub fn hash(&self, index: usize) -> Result<&'a Map, Diagnostic> {
        self.read(index, "a hash", Value::as_hash)
    }

    pub fn items(&self, index: usize) -> Result<Items<'a>, Diagnostic> {
        self.read(index, "something to iterate over", Items::of)
    }

    /// A type, which may be written in a string.
    pub fn a_type(&self, index: usize) -> Result<Type, Diagnostic> {
        match self.value(index).as_str() {
            Some(_) => {
                let made =
                    cm_puppet_value::new(&Type::Type(None), &[self.value(index).clone()], self)?;
                Ok(Type::of(&made).cloned().unwrap_or(Type::Any))
            }
            None => self.read(index, "a type", Type::of).cloned(),
        }
    }

    pub fn required_block(&self) -> Result<&'a dyn Block, Diagnostic> {
        self.block.ok_or_else(|| Diagnostic::error("the function needs a block"))
    }

    /// What the block makes of `value`, or `value` itself if there is no block.
    pub fn through_block(&self, value: Value) -> Outcome {
        match self.block {
            Some(block) => block.call(&[value]),
            None => Ok(value),
        }
    }

    fn read<T>(
        &self,
        index: usize,
        wanted: &str,
        read: fn(&'a Value) -> Option<T>,
    ) -> Result<T, Diagnostic> {
        let value = self.value(index);
        read(value).ok_or_else(|| {
            Diagnostic::error(format!(
                "argument {} must be {wanted}, but is {}",
                index + 1,
                describe(value)
            ))
        })
    }
}

impl Caller for Call<'_> {
    fn now(&self) -> Time {
        self.context.now()
    }

    fn type_named(&self, name: &str) -> Result<Type, Diagnostic> {
        self.context.type_named(name)
    }
}
