//! The one interface between a compilation and a module language.

use std::rc::Rc;
use std::sync::Arc;

use cm_api::Export;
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

/// An instance of a define in a language's own catalog.
pub struct HeldInstance {
    pub title: Arc<str>,
    pub tags: Vec<Arc<str>>,
    pub arguments: Vec<Argument>,
    /// Another node has exported it, so it is none of this node's own.
    pub is_collected: bool,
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

    /// Completes and checks the parameters of an instance for `collect`, in a language that leaves
    /// an export's defaults to the node that collects it.
    fn collected_values(
        self: Rc<Self>,
        _signature: &Signature,
        _title: &Arc<str>,
        values: Vec<Value>,
    ) -> Result<Vec<Value>, Diagnostic> {
        Ok(values)
    }

    /// The instances of a define that the language has in a catalog of its own.
    fn held_instances(&self, _define: &str) -> Result<Vec<HeldInstance>, Diagnostic> {
        Ok(Vec::new())
    }

    /// What the language publishes from a catalog of its own. It reports its errors itself.
    fn held_exports(&self) -> Vec<Export> {
        Vec::new()
    }

    /// The parameters and other variables of a class whose evaluation has begun.
    fn class_variable_names(&self, class: &str) -> Vec<Arc<str>>;

    fn class_variable(self: Rc<Self>, class: &str, name: &str) -> Result<Option<Value>, Stop>;

    /// Renders the template that the argument names in `module`, with the node's variables.
    fn render(self: Rc<Self>, template: &Argument, module: &str) -> Result<Value, Stop>;

    /// Evaluates what the language has put off until the node is classified. It is called before
    /// the compilation's queue runs, and again after it.
    fn catch_up(self: Rc<Self>) {}

    /// Hands over the declarations that it has held open. Nothing is evaluated after this.
    fn hand_over(self: Rc<Self>) {}
}
