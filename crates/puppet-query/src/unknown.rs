//! The fields that a PuppetDB's rows have and cm's lack, such as a node's timestamps.
//!
//! Most code that asks for whole rows reads only `certname` or `facts`. So such a field is in the
//! row as a placeholder, and only using that fails the compile.

use std::hash::Hasher;
use std::sync::{Arc, OnceLock};

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Rich, Secrets, Value};

use crate::Result;

/// Makes the placeholders of one compile, and knows of the first that was printed or compared.
#[derive(Default)]
pub struct UnknownFields(Arc<OnceLock<Diagnostic>>);

struct Placeholder {
    error: Diagnostic,
    first_used: Arc<OnceLock<Diagnostic>>,
}

impl UnknownFields {
    pub fn refuse_if_used(&self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }

    pub(crate) fn placeholder(&self, error: Diagnostic) -> Value {
        Value::new(Kind::Rich(Arc::new(Placeholder { error, first_used: self.0.clone() })))
    }
}

/// Fails for a placeholder, so that the error has the position of the code that took it from its row.
#[inline]
pub fn refuse_unknown_field(value: &Value) -> Result<()> {
    value.as_rich::<Placeholder>().map_or(Ok(()), |it| Err(it.error.clone()))
}

impl Placeholder {
    fn note_use(&self) {
        self.first_used.get_or_init(|| {
            let hint = "name the fields that the code needs, as in `nodes[certname] { … }`";
            self.error.clone().note("code uses a whole row of a query's answer").hint(hint)
        });
    }
}

impl Rich for Placeholder {
    fn type_name(&self) -> &'static str {
        "field that cm does not keep"
    }

    fn equals(&self, _: &dyn Rich) -> bool {
        self.note_use();
        false
    }

    fn write_hash(&self, _: &mut dyn Hasher) {}

    fn text(&self, _: Secrets) -> String {
        self.note_use();
        String::new()
    }

    fn members(&self) -> &[Value] {
        &[]
    }
}
