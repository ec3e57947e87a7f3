//! Limits the dependencies that one package brings in by what the catalog declares of them: one
//! that is absent stays out, and one with a version gets that version. Otherwise each run would
//! undo the last.

use cm_catalog::attribute::Version;
use cm_catalog::types::{Package, PackageEnsure, PackageProvider, ResourceType};

use super::find;
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::host::packages::{Incoming, Instance, Plan, Target, Transaction, Verb, manager};

/// A declaration of a package that is none of a transaction's targets.
struct Bound<'a> {
    title: &'a str,
    package: &'a Package,
    /// The declared version. It is `None` if the package is to be absent.
    pin: Option<&'a Version>,
    is_met: bool,
}

pub struct Bounds<'a> {
    provider: PackageProvider,
    all: Vec<Bound<'a>>,
}

impl<'a> Bounds<'a> {
    pub fn of(work: &Transaction, provider: PackageProvider, host: &Reader<'a>) -> Result<Self> {
        let (manager, inventory) = (manager(provider), host.packages().inventory(provider)?);
        let mut all = Vec::new();
        for (resource, package) in find::declared(host, provider) {
            let title = &*resource.title;
            let pin = match &package.ensure {
                _ if resource.noop || work.targets.iter().any(|it| it.name == title) => continue,
                Some(PackageEnsure::Version(pin)) => Some(pin),
                _ if package.is_absent() => None,
                _ => continue,
            };
            let mut present =
                manager.select(&inventory, title).into_iter().filter(Instance::has_files);
            let is_met = match pin {
                Some(pin) => present.any(|it| manager.matches(pin, &it)),
                None => present.next().is_none(),
            };
            all.push(Bound { title, package, pin, is_met });
        }
        Ok(Self { provider, all })
    }

    /// Asks the solver. If its answer runs into declarations, they become part of `work`, provided
    /// that it finds a solution with them.
    pub fn solve(
        &self,
        work: &mut Transaction,
        mut solver: impl FnMut(&Transaction) -> Result<Plan>,
    ) -> Result<Plan> {
        let answer = solver(work);
        let Some(narrowed) = self.narrow(work, &answer) else { return answer };
        let Ok(plan) = solver(&narrowed) else { return answer };
        *work = narrowed;
        Ok(plan)
    }

    fn narrow<'w>(&self, work: &Transaction<'w>, answer: &Result<Plan>) -> Option<Transaction<'w>> {
        let mut narrowed = work.clone();
        for bound in &self.all {
            let matters = match answer {
                // A package that is about to change its version may fit with this change at that
                // version.
                Ok(plan) if !bound.is_met && bound.pin.is_some() && self.removes(plan, bound) => {
                    true
                }
                Ok(plan) => self.offender(bound, plan).is_some(),
                // apt tries only the newest version of a dependency, and names it when that fails.
                Err(error) => {
                    let mut words = error.output().unwrap_or_default().split_whitespace();
                    bound.pin.is_some() && words.any(|word| word == bound.title)
                }
            };
            let name = bound.title.to_owned();
            match bound.pin {
                Some(pin)
                    if matters && work.verb == Verb::Install && bound.package.source.is_none() =>
                {
                    narrowed.targets.push(Target {
                        name,
                        version: Some(pin.to_string()),
                        file: None,
                    });
                }
                None if matters && bound.is_met => narrowed.kept_out.push(name),
                _ => {}
            }
        }
        let differs = narrowed.targets.len() > work.targets.len() || !narrowed.kept_out.is_empty();
        if differs { Some(narrowed) } else { None }
    }

    /// Fails if the plan would undo a declaration that is met. A declaration that is not met yet is
    /// left to its own turn.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        for bound in self.all.iter().filter(|it| it.is_met) {
            let Some(Incoming { name, version }) = self.offender(bound, plan) else { continue };
            let declared = bound.pin.map_or("absent".into(), |pin| format!("at {pin}"));
            return Err(Error::new(format!(
                "that would install {name} {version}, which the catalog declares {declared}: \
                 change one of the two declarations"
            )));
        }
        Ok(())
    }

    fn removes(&self, plan: &Plan, bound: &Bound) -> bool {
        let name = |title| manager(self.provider).split(title).0;
        plan.removals.iter().any(|it| name(it) == name(bound.title))
    }

    fn offender<'p>(&self, bound: &Bound, plan: &'p Plan) -> Option<&'p Incoming> {
        let manager = manager(self.provider);
        // A plan names only the architectures that are foreign to apt.
        let (name, architecture) = manager.split(bound.title);
        let planned_as = (name, architecture.filter(|it| !["native", "noarch"].contains(it)));
        let incoming = plan.installs.iter().find(|it| manager.split(&it.name) == planned_as)?;
        let keeps_pin =
            bound.pin.is_some_and(|pin| manager.matches_version(pin, &incoming.version));
        if keeps_pin { None } else { Some(incoming) }
    }
}
