//! The limit on the size of a catalog's edges.

use cm_diagnostic::Diagnostic;

use crate::limits::EDGE_ENDS;
use crate::meter;

/// Counts the resources on both sides of all edges.
#[derive(Default)]
pub struct Ends(usize);

impl Ends {
    pub fn add(&mut self, ends: usize) -> Result<(), Diagnostic> {
        self.0 += ends;
        if self.0 > EDGE_ENDS {
            let message =
                format!("the catalog's edges reach more than {EDGE_ENDS} resources in all");
            return Err(Diagnostic::error(message));
        }
        meter::check()
    }
}
