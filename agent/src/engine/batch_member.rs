//! What a run remembers of a resource while its batch is still to be applied.

use crate::change::Description;
use crate::host::Location;
use crate::state::AddedRefresh;

/// A change that is made together with others, and the refreshes that it has noted as owed.
pub(super) struct BatchMember {
    pub index: usize,
    pub what: Description,
    pub refreshes: Vec<AddedRefresh>,
}

/// A resource whose outcome depends on a write that is yet to be made.
pub(super) struct UnwrittenEdit {
    pub index: usize,
    pub file: Location,
    /// The resource's edit. It is `None` if the resource made none, but is in sync with what others
    /// have edited.
    pub edit: Option<BatchMember>,
}
