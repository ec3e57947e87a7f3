//! Evaluates classes and defines for one node, in written order.
//!
//! The evaluator keeps only scopes: all else belongs to the compilation. Templates call back into
//! it, so no borrow of its state is held while a term is evaluated.

mod entry;
mod functions;
mod host;
mod language;
mod resource;
mod reuse;
mod scope;
mod script;
mod term;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::Compilation;
use foldhash::HashMap;
pub use functions::install as install_functions;
use reuse::Recording;
use scope::{Scope, Variables};
pub use script::timeout as script_timeout;

use crate::code::Code;

pub struct Evaluator {
    compilation: Rc<Compilation>,
    code: Arc<Code>,
    globals: Scope,
    /// The scope of each class whose evaluation has begun.
    classes: RefCell<HashMap<Arc<str>, Scope>>,
    /// What has been read for the result that is about to be kept, if there is one.
    recording: RefCell<Option<Recording>>,
    /// An empty string with room, which saves each render from growing its own.
    scratch: Cell<String>,
    /// The text `title`, which every instance has as the name of a variable.
    title: Arc<str>,
}

impl Evaluator {
    pub fn new(compilation: &Rc<Compilation>, code: &Arc<Code>) -> Self {
        Self {
            compilation: compilation.clone(),
            code: code.clone(),
            globals: Scope::global(compilation),
            classes: RefCell::default(),
            recording: RefCell::default(),
            scratch: Cell::default(),
            title: "title".into(),
        }
    }
}
