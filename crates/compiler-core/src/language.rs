//! The one interface between a compilation and a module language.

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_value::Value;

use crate::Stop;
use crate::declaration::{Argument, Placement, Within};
use crate::signature::{DefinitionKind, Signature};

/// A value for each parameter, from an argument or from Hiera. `None` leaves it to its default.
pub type Given = smallvec::SmallVec<[Option<Value>; 8]>;

/// One evaluation of a class or a define.
pub struct Call<'a> {
    pub signature: &'a Signature,
    pub given: Given,
    /// The title of an instance and where it was declared. A class has neither.
    pub instance: Option<(&'a Arc<str>, Placement<'a>)>,
    /// The class or instance itself, which contains all that its body declares.
    pub within: &'a Within,
}

/// A language's part in one compile. Languages reach each other only through the compilation.
///
/// Where two languages have a name, the first one answers. Where none has it, the first one says
/// what is missing.
pub trait Language {
    fn has_definition(&self, name: &str) -> bool;

    fn has_template(&self, name: &str, module: &str) -> bool;

    /// Errors in the definition have their own positions; an error about the name has none.
    fn signature(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Result<Arc<Signature>, Vec<Diagnostic>>;

    /// Fills in the defaults, and evaluates the body unless the instance is exported.
    fn evaluate(self: Rc<Self>, call: Call) -> Result<(), Stop>;

    /// The values of all the parameters of an instance, defaults included. No body is evaluated.
    fn parameter_values(
        self: Rc<Self>,
        signature: &Signature,
        title: &Arc<str>,
        given: Given,
    ) -> Result<Vec<Value>, Stop>;

    /// The parameters and other variables of a class whose evaluation has begun.
    fn class_variable_names(&self, class: &str) -> Vec<Arc<str>>;

    fn class_variable(self: Rc<Self>, class: &str, name: &str) -> Result<Option<Value>, Stop>;

    /// Renders the template that the argument names in `module`, with the node's variables.
    fn render(self: Rc<Self>, template: &Argument, module: &str) -> Result<Value, Stop>;
}
