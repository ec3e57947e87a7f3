//! Under noop, asks the package manager's solver what a run would ask it before a change.
//!
//! The solver sees the host as it is. Where the run would have installed packages or changed
//! repositories by then, its objections are warnings and not failures.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use cm_catalog::attribute::Source;
use cm_catalog::report::Step;
use cm_catalog::types::{Package, PackageProvider};

use super::bounds::Bounds;
use super::diff::{self, Action, Found, PackageChange};
use super::review::{self, Removals};
use super::{find, transaction};
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::host::packages::{Skipped, Target, Transaction, Verb, manager};

/// The packages that can be installed together without removing any, for each package manager and
/// list of options. One question about all of them saves one for each.
#[derive(Default)]
struct Harmless(RefCell<HashMap<Vec<String>, HashSet<String>>>);

/// The steps that the change would bring along, or the failure that it would meet.
pub fn side_effects(
    package: &Package,
    title: &str,
    change: &PackageChange,
    host: &Reader,
) -> Result<Vec<Step>> {
    let (found, manager) = (&change.found, manager(change.found.provider));
    if change.hold == Some(true) {
        manager.check_can_hold()?;
    }
    let Some(action) = &change.action else { return Ok(Vec::new()) };
    let mut work = alone(package, found, action);
    let installs = work.verb == Verb::Install;
    let source = if installs { package.source.as_ref() } else { None };
    match source {
        Some(Source::Local(file)) if !host.simulation().is_simulated(Path::new(&**file)) => {
            review::check_source(manager, package, title, &find::in_local_file(found, file)?)?;
            // The package manager tells a file from a name by its ending.
            if !file.ends_with(&format!(".{}", manager.extension())) {
                return Ok(Vec::new());
            }
            work.targets.iter_mut().for_each(|target| target.file = Some(Path::new(&**file)));
        }
        // Noop fetches no package.
        Some(_) => return Ok(Vec::new()),
        None if installs && is_harmless(&work, found, host) => return Ok(Vec::new()),
        None => {}
    }
    // The run first finishes what an earlier one left undone, which apt insists on.
    if host.packages().inventory(found.provider)?.needs_repair() {
        return Ok(Vec::new());
    }

    let skipped = host.kept::<Skipped>();
    let has_other_sources = installs && skipped.repositories.get();
    let is_certain = !has_other_sources && !skipped.installs.get();
    let bounds = Bounds::of(&work, found.provider, host)?;
    let objection = match bounds
        .solve(&mut work, |work| host.packages().run_solver(found.provider, work))
    {
        Ok(plan) if !installs && plan.removals.is_empty() => {
            Error::new("the package manager would not remove it: see whether it is excluded")
        }
        Ok(plan) => {
            let removals = Removals::of(&plan, &work, found.provider, host)?;
            let checked = review::check_names(manager, &work, &plan)
                .and_then(|()| bounds.check(&plan))
                .and_then(|()| removals.check(package));
            match checked {
                Ok(()) => return Ok(removals.steps()),
                Err(error) => error,
            }
        }
        Err(_) if has_other_sources => return Ok(Vec::new()),
        Err(error) if manager.lock_holder().is_some() => {
            return warn(host, "it cannot be checked while the package manager is busy", &error);
        }
        Err(error) if installs => {
            return warn(host, "a run fails unless fresh package lists change this", &error);
        }
        Err(error) => error,
    };
    if is_certain {
        return Err(objection);
    }
    warn(host, "a run fails unless the changes before it prevent this", &objection)
}

fn warn(host: &Reader, what: &str, error: &Error) -> Result<Vec<Step>> {
    host.messages.warn_of_resource(format!("{what}: {}", error.with_its_output()));
    Ok(Vec::new())
}

fn alone<'a>(package: &'a Package, found: &Found, action: &Action) -> Transaction<'a> {
    Transaction {
        verb: action.verb(),
        targets: vec![target(found, action)],
        options: transaction::options(package),
        kept_out: Vec::new(),
        reinstall: false,
        ignore_holds: found.is_held(),
        replaces_configuration: false,
    }
}

fn target<'a>(found: &Found, action: &Action) -> Target<'a> {
    Target { name: found.name.clone(), version: action.version().cloned(), file: None }
}

fn is_harmless(work: &Transaction, found: &Found, host: &Reader) -> bool {
    let command = [manager(found.provider).program()].into_iter();
    let key = command.chain(work.options.iter().map(|it| &**it)).map(String::from).collect();
    let known = host.kept::<Harmless>();
    let mut known = known.0.borrow_mut();
    known.entry(key).or_insert_with(|| harmless(work, found.provider, host)).contains(&found.name)
}

/// The packages that are to be installed with the options of `like`, if the solver has no objection
/// to them all. Otherwise the set is empty.
fn harmless(like: &Transaction, provider: PackageProvider, host: &Reader) -> HashSet<String> {
    let mut all = Transaction { targets: Vec::new(), ignore_holds: false, ..like.clone() };
    for (resource, package) in find::declared(host, provider) {
        if package.source.is_none()
            && find::install_options(package) == like.options
            && let Ok(found) = find::installed(package, &resource.title, host)
            && !found.is_held()
            && let Ok(Some(PackageChange { action: Some(action), found, .. })) =
                diff::diff(package, found)
            && action.verb() == Verb::Install
        {
            all.targets.push(target(&found, &action));
        }
    }
    let has_no_objection = all.targets.len() > 1
        && host.packages().run_solver(provider, &all).is_ok_and(|plan| {
            plan.removals.is_empty()
                && Removals::of(&plan, &all, provider, host)
                    .is_ok_and(|it| it == Removals::default())
                && review::check_names(manager(provider), &all, &plan).is_ok()
                && Bounds::of(&all, provider, host).and_then(|it| it.check(&plan)).is_ok()
        });
    if !has_no_objection {
        return HashSet::new();
    }
    all.targets.into_iter().map(|target| target.name).collect()
}
