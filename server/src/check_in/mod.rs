//! What a node asks and tells in each run: its catalog, the content that it names, and its report.
//!
//! Every run of every node comes through here, so each query and each copy counts.

mod catalog;
mod content;
mod report;

use std::sync::Arc;

pub use catalog::catalog;
pub use content::must_be_fetchable;
pub use report::record_report;

use crate::environment::Environments;
use crate::monitoring::metrics::Metrics;
use crate::settings::Settings;
use crate::store::Store;

pub struct CheckIns {
    pub settings: Arc<Settings>,
    pub store: Arc<Store>,
    pub environments: Arc<Environments>,
    pub metrics: Arc<Metrics>,
}
