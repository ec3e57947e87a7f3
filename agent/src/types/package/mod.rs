//! `package`: what is installed, at which version, and whether it is held.

mod bounds;
mod diff;
mod find;
mod preview;
mod review;
mod transaction;

use cm_catalog::types::{Package, PackageProvider};
use diff::{Action, Found, PackageChange};
use transaction::PackageRequest;

use crate::change::Applied;
use crate::converge::{Converge, Declared, Planned};
use crate::error::Result;
use crate::host::packages::{HoldBack, Skipped, Verb};
use crate::host::{Reader, SimulatedHost, Writer};

impl Converge for Package {
    type State = Found;
    type Change = PackageChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        let mut found = find::observe(self, it.title, host)?;
        let Some(change) = diff::diff(self, found.clone())? else { return Ok(found) };
        if found.provider == PackageProvider::Dnf
            && matches!(change.action, Some(Action::Purge { .. }))
        {
            host.messages.warn_of_resource(
                "dnf cannot purge: a configuration file that was changed stays, as `.rpmsave`"
                    .into(),
            );
        }
        // A run asks the solver when it holds the package manager, and the answer is final.
        if host.context.is_noop() || it.resource.noop {
            match preview::side_effects(self, it.title, &change, host) {
                Ok(steps) => found.side_effects = steps,
                // A `noop: true` package is only reported, and must not hold back what depends on
                // it.
                Err(error) if it.resource.noop => {
                    host.messages
                        .warn_of_resource(format!("it would fail: {}", error.with_its_output()));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    fn diff(&self, _: &Declared, found: Found) -> Result<Option<PackageChange>> {
        diff::diff(self, found)
    }

    fn apply(&self, it: &Declared, change: &PackageChange, host: &mut Writer) -> Result<Applied> {
        let mut results = transaction::apply(&[PackageRequest { package: self, it, change }], host);
        results.pop().unwrap_or(Ok(Applied::Done))
    }

    fn simulate(&self, _: &Declared, change: &PackageChange, host: &mut SimulatedHost) {
        let Some(action) = &change.action else { return };
        host.anything();
        if action.verb() == Verb::Install {
            host.kept::<Skipped>().installs.set(true);
        }
    }

    fn disrupts(change: &PackageChange) -> bool {
        !change.only_marks_manual()
    }

    fn notifies(change: &PackageChange) -> bool {
        !change.only_marks_manual()
    }

    fn joins(_: &PackageChange) -> bool {
        true
    }

    fn apply_together(batch: &[Planned<Self>], host: &mut Writer) -> Vec<Result<Applied>> {
        let members: Vec<PackageRequest> = batch
            .iter()
            .map(|one| PackageRequest { package: one.attributes, it: &one.it, change: &one.change })
            .collect();
        let groups = members.chunk_by(PackageRequest::can_share_with);
        groups.flat_map(|group| transaction::apply(group, host)).collect()
    }

    fn recover(host: &mut Writer) -> Result<()> {
        HoldBack::collect(host, "a package's script")
    }
}
