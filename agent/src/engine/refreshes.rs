//! The refreshes that a run's changes owe to other resources.

use cm_catalog::without_credentials;

use super::Run;
use crate::error::{Error, Result};
use crate::state::{AddedRefresh, Refresh, RefreshKind};

impl Run<'_> {
    pub(super) fn refresh(&self, index: usize) -> Option<Refresh> {
        if self.replaced.contains(&index) {
            return Some(Refresh { kind: RefreshKind::Restart, causes: vec!["--replace".into()] });
        }
        self.context.owed().refresh(&self.resources[index].to_string())
    }

    /// Notes, in memory, the refreshes that a change of this resource owes.
    pub(super) fn owe(&self, index: usize) -> Vec<AddedRefresh> {
        let cause = without_credentials(&self.resources[index].to_string());
        let mut owed = self.context.owed();
        let targets = self.graph.refreshed_by(index).into_iter();
        targets.map(|(to, kind)| owed.add(self.resources[to].to_string(), &cause, kind)).collect()
    }

    pub(super) fn save_refreshes(&self) -> Result<()> {
        self.context.owed().save().map_err(|error| {
            Error::new(format!("not changed, as the refresh it owes cannot be recorded: {error}"))
        })
    }

    /// A package can come to owe a restart to a service that has already had its turn.
    pub(super) fn deliver_late_refreshes(&mut self) {
        for index in self.context.take_restarted() {
            let resource = &self.resources[index];
            let is_owed = self.context.owed().refresh(&resource.to_string()).is_some();
            if is_owed && self.settled[index] && !resource.noop {
                self.settled[index] = false;
                self.visit(index);
            }
        }
    }
}
