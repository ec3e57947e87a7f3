//! One run of a template or an expression in minijinja's machine.

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use fragile::Fragile;
use minijinja::value::{Enumerator, Object};
use minijinja::{Error, State, Value as Jinja};

use super::Host;
use super::error::{raise, refuse};
use super::filters::PatternCache;
use super::trace::Trace;

/// The variable by which filters and functions find their render. No template can spell this name,
/// so none can read or hide it.
const ITSELF: &str = "the render";

/// Cheap to clone. minijinja's objects must be `Send`, so they hold a render in a [`Fragile`]. None
/// of them leaves the thread that runs the template.
#[derive(Clone)]
pub struct Render(Rc<Parts>);

struct Parts {
    host: Box<dyn Host>,
    trace: RefCell<Trace>,
    patterns: Arc<PatternCache>,
}

impl Render {
    pub(super) fn new(host: Box<dyn Host>, trace: Trace, patterns: Arc<PatternCache>) -> Self {
        Self(Rc::new(Parts { host, trace: trace.into(), patterns }))
    }

    /// The render that has called a filter or a function.
    pub fn of(state: &State) -> Result<Self, Error> {
        let variables = state.lookup(ITSELF).and_then(|it| it.downcast_object::<Variables>());
        variables.map(|it| it.0.get().clone()).ok_or_else(|| refuse("no template is running"))
    }

    pub fn host(&self) -> &dyn Host {
        &*self.0.host
    }

    pub(super) fn trace(&self) -> RefMut<'_, Trace> {
        self.0.trace.borrow_mut()
    }

    pub(super) fn patterns(&self) -> &PatternCache {
        &self.0.patterns
    }

    pub(super) fn variables(&self) -> Jinja {
        Jinja::from_object(Variables(Fragile::new(self.clone())))
    }

    /// Whether `text` has a secret that this render has read, or made with a filter.
    pub fn holds_secret(&self, text: &str) -> bool {
        self.trace().holds_secret(text)
    }
}

/// The module in which the running template was written.
pub fn module<'a>(state: &'a State) -> &'a str {
    module_of_template(state.name())
}

/// The module in a template's full name, `module:file`.
pub(super) fn module_of_template(name: &str) -> &str {
    name.split_once(':').map_or("", |(module, _)| module)
}

struct Variables(Fragile<Render>);

impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<scope>")
    }
}

impl Object for Variables {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Jinja> {
        if name == ITSELF {
            return Some(Jinja::from_dyn_object(self.clone()));
        }
        let render = self.0.get();
        match render.host().variable(name) {
            Ok(found) => found.map(|found| render.hand_out_reached(found)),
            Err(stop) => Some(raise(stop).into()),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.get().host().variable_names().iter().map(Jinja::from).collect())
    }
}
