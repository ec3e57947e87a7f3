//! Commands, services, packages, accounts and the entries of tables.

mod accounts;
mod entries;
mod exec;
mod facts;
mod package;
mod service;

use crate::puppet::twins::{Twins, puppet};

/// Applies a manifest with both tools, and asserts that neither would then change the other's node.
#[track_caller]
fn agree_on(twins: &Twins, manifest: &str) {
    let output = twins.apply(manifest);
    assert!(output.code == 2, "{output}");
    twins.are_settled(manifest);
    let [_, by_cm] = twins.hosts();
    let theirs = puppet(by_cm, manifest, "--noop");
    assert!(theirs.code == 0 && !theirs.to_string().contains("(noop)"), "{theirs}");
}
