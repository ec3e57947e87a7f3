//! What is refused before a package is changed. A run and noop both ask here.

use cm_catalog::report::Step;
use cm_catalog::types::{Package, PackageEnsure, PackageProvider, ResourceType};

use super::find;
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::host::packages::{Instance, Manager, Plan, Transaction, Verb, manager};

/// The packages that a transaction would remove besides its targets, by what the catalog says of
/// them, and those that it would install in their place.
#[derive(Default, PartialEq)]
pub struct Removals {
    absent: Vec<String>,
    present: Vec<String>,
    undeclared: Vec<String>,
    /// apt installs an alternative where that saves a package that depends on the target.
    substitutes: Vec<String>,
    evicted: Vec<String>,
    /// The versions that make way for one that a title names, and whose step says only "install".
    replaced: Vec<String>,
}

impl Removals {
    pub fn of(
        plan: &Plan,
        work: &Transaction,
        provider: PackageProvider,
        host: &Reader,
    ) -> Result<Self> {
        let mut removals = Self::default();
        if [&plan.removals, &plan.evicted, &plan.replaced].iter().all(|it| it.is_empty()) {
            return Ok(removals);
        }
        if work.verb != Verb::Install {
            removals.substitutes = plan.installs.iter().map(|it| it.name.clone()).collect();
        }
        let (manager, inventory) = (manager(provider), host.packages().inventory(provider)?);
        let declared = find::declared(host, provider);
        let titled_by_version: Vec<Instance> = (declared.iter())
            .filter(|(it, package)| {
                !package.is_absent() && inventory.named(manager.split(&it.title).0).is_empty()
            })
            .flat_map(|(it, _)| manager.select(&inventory, &it.title))
            .collect();
        let spelled = |it: &Instance| format!("{}-{}", it.name, it.version);
        for old in plan.evicted.iter().flat_map(|name| manager.select(&inventory, name)) {
            let is_declared = titled_by_version.contains(&old);
            if is_declared { &mut removals.present } else { &mut removals.evicted }
                .push(spelled(&old));
        }
        for old in plan.replaced.iter().flat_map(|name| inventory.named(name)) {
            let has_version = |title: &str| {
                let rest = title.strip_prefix(&old.name).map(str::as_bytes);
                matches!(rest, Some([b'-', b'0'..=b'9', ..]))
            };
            if titled_by_version.contains(old) {
                removals.present.push(spelled(old));
            } else if work.targets.iter().any(|target| has_version(&target.name)) {
                removals.replaced.push(spelled(old));
            }
        }
        for name in &plan.removals {
            let going = manager.select(&inventory, name);
            let is_meant = |title: &str| {
                manager.select(&inventory, title).iter().any(|instance| going.contains(instance))
            };
            if work.targets.iter().any(|target| is_meant(&target.name)) {
                continue;
            }
            let (mut is_absent, mut is_present) = (false, false);
            for (resource, package) in &declared {
                if manager.split(&resource.title).0 == manager.split(name).0
                    && is_meant(&find::installed(package, &resource.title, host)?.name)
                {
                    is_absent |= package.is_absent() && !resource.noop;
                    is_present |= !package.is_absent()
                        && !will_be_provided(package, &resource.title, plan, work, manager)?;
                }
            }
            let list = match (is_absent, is_present) {
                (true, _) => &mut removals.absent,
                (false, true) => &mut removals.present,
                (false, false) => &mut removals.undeclared,
            };
            list.push(name.clone());
        }
        Ok(removals)
    }

    pub fn check(&self, package: &Package) -> Result<()> {
        if !self.present.is_empty() {
            return Err(Error::new(format!(
                "that would remove {}, which the catalog declares present: change one of the two \
                 declarations",
                self.present.join(", ")
            )));
        }
        if !self.undeclared.is_empty() && package.allow_removals != Some(true) {
            return Err(Error::new(format!(
                "that would remove {}: declare what is to go as absent, or give \
                 `allow_removals: true`",
                self.undeclared.join(", ")
            )));
        }
        Ok(())
    }

    pub fn steps(&self) -> Vec<Step> {
        let lists = [
            ("remove", &self.undeclared, "allow_removals"),
            ("remove", &self.absent, "declared absent"),
            ("remove", &self.evicted, "installonly_limit"),
            ("replace", &self.replaced, "only one version can be installed"),
            ("install", &self.substitutes, "in its place"),
        ];
        let lists = lists.into_iter().filter(|(_, names, _)| !names.is_empty());
        lists.map(|(verb, names, why)| Step::set(verb, names.join(", ")).note(why)).collect()
    }
}

/// Whether a package that comes in meets this declaration, as `sudo-ldap` does that of `sudo`.
fn will_be_provided(
    package: &Package,
    title: &str,
    plan: &Plan,
    work: &Transaction,
    manager: &dyn Manager,
) -> Result<bool> {
    if package.allow_virtual == Some(false)
        || package.prefer_real == Some(true)
        || matches!(package.ensure, Some(PackageEnsure::Version(_) | PackageEnsure::Range(_)))
    {
        return Ok(false);
    }
    let providers =
        manager.providers(manager.split(title).0, &manager.source_options(work.options))?;
    Ok(plan
        .installs
        .iter()
        .any(|it| providers.iter().any(|name| name == manager.split(&it.name).0)))
}

/// Fails if the package manager takes a target for another package. To apt an unknown `name+`
/// means `name`. To dnf an obsolete name means its successor.
pub fn check_names(manager: &dyn Manager, work: &Transaction, plan: &Plan) -> Result<()> {
    if work.verb != Verb::Install {
        return Ok(());
    }
    let installs: Vec<&str> = plan.installs.iter().map(|it| manager.split(&it.name).0).collect();
    let titles = work.targets.iter().map(|target| manager.split(&target.name).0);
    for title in titles.filter(|title| !installs.contains(title)) {
        if let Some(name) = title.strip_suffix('+').filter(|name| installs.contains(name)) {
            return Err(Error::new(format!("there is no package of that name, only `{name}`")));
        }
        let successors = manager.successors(title, &manager.source_options(work.options))?;
        let is_taken = |name: &&String| installs.is_empty() || installs.contains(&name.as_str());
        if let Some(name) = successors.iter().find(is_taken) {
            return Err(Error::new(format!("`{name}` has made it obsolete: declare that instead")));
        }
    }
    Ok(())
}

/// Fails unless the package in a `source` is the declared one.
pub fn check_source(
    manager: &dyn Manager,
    package: &Package,
    title: &str,
    found: &Instance,
) -> Result<()> {
    let (name, architecture) = manager.split(title);
    let is_other_version = matches!(
        &package.ensure,
        Some(PackageEnsure::Version(pin)) if !manager.matches(pin, found)
    );
    let is_other_architecture = found.architecture != "all"
        && architecture.is_some_and(|it| it != "native" && it != found.architecture);
    if found.name != name || is_other_version || is_other_architecture {
        return Err(Error::new(format!(
            "its `source` holds {} {} for {}: make the title and `ensure` agree with that",
            found.name, found.version, found.architecture
        )));
    }
    Ok(())
}
