//! What operators ask of the fleet, and what is kept so that the answers come quickly.
//!
//! Invariants: no answer reads more than a page of reports, however many are stored. A run that
//! changes nothing, with the catalog that it had, costs no statement for any of this.

mod fact_reader;
mod failure;
mod fleet;
mod nodes;
mod resource_lists;
mod resources;
mod signature;
mod sql;
#[cfg(test)]
mod tests;

pub(super) use failure::failure_of;
pub use fleet::Cohort;
pub use resource_lists::{ResourceList, ResourceListId};
pub(super) use resources::Changes;
pub(super) use signature::signature_of;
