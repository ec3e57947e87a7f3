//! Finds the installed package that a resource stands for, however its title spells it.

use std::collections::HashMap;
use std::path::Path;

use cm_catalog::Resource;
use cm_catalog::attribute::{Line, Source};
use cm_catalog::types::{
    Attributes, Package, PackageEnsure, PackageProvider, ResourceType, VersionRange,
};

use super::diff::Found;
use crate::error::{Error, Result};
use crate::host::packages::{Instance, Skipped, manager};
use crate::host::{Reader, SimulatedHost};

/// The catalog's packages of one package manager.
pub fn declared<'a>(
    host: &Reader<'a>,
    provider: PackageProvider,
) -> Vec<(&'a Resource, &'a Package)> {
    let resources = host.context.catalog().resources.iter();
    let packages = resources.filter_map(|resource| match &resource.attributes {
        Attributes::Package(package) => Some((resource, &**package)),
        _ => None,
    });
    packages.filter(|(_, it)| host.packages().provider(it.provider) == provider).collect()
}

pub fn install_options(package: &Package) -> &[Line] {
    package.install_options.as_deref().unwrap_or_default()
}

/// All that is known of a package, with the version that `latest` would take.
pub fn observe(package: &Package, title: &str, host: &Reader) -> Result<Found> {
    let mut found = installed(package, title, host)?;
    if package.is_absent() {
        return Ok(found);
    }
    // The provider's own resource decides its version and its marks.
    if found.is_provided && is_declared(&found, host) {
        found.is_settled = true;
        return Ok(found);
    }
    // With this option the catalog itself asks for the mark that would be taken off.
    let asks_for_mark = install_options(package).iter().any(|option| &**option == "--mark-auto");
    if package.mark_manual != Some(false) && !asks_for_mark {
        for instance in found.instances.iter().filter(|it| it.has_files()) {
            found.is_automatic |= host.packages().is_automatic(found.provider, instance)?;
        }
    }
    if let Some(PackageEnsure::Range(range)) = &package.ensure {
        found.candidate = version_for(range, package, &found)?;
    } else if wants_candidate(package, &found) {
        found.candidate = match &package.source {
            Some(Source::Local(file)) => Some(in_local_file(&found, file)?.version),
            _ => candidate(package, &found, host)?,
        };
    }
    Ok(found)
}

/// The newest version on offer that is in the range, unless an installed one is in it.
fn version_for(range: &VersionRange, package: &Package, found: &Found) -> Result<Option<String>> {
    let manager = manager(found.provider);
    let fits = |version: &str| range.includes(version, |one, other| manager.compare(one, other));
    if found.instances.iter().any(|it| it.has_files() && fits(&it.version)) {
        return Ok(None);
    }
    let offered =
        manager.versions(&found.name, &manager.source_options(install_options(package)))?;
    let newest = offered.into_iter().filter(|it| fits(it)).max_by(|a, b| manager.compare(a, b));
    let none = || Error::missing(format!("the package lists have no version that is {range}"));
    newest.map(Some).ok_or_else(none)
}

fn is_declared(provider: &Found, host: &Reader) -> bool {
    let name = |title| manager(provider.provider).split(title).0;
    let mut all = declared(host, provider.provider).into_iter();
    all.any(|(it, package)| !package.is_absent() && name(&it.title) == name(&provider.name))
}

pub fn in_local_file(found: &Found, file: &str) -> Result<Instance> {
    if !Path::new(file).exists() {
        return Err(Error::missing(format!("its `source` {file} does not exist")));
    }
    manager(found.provider).inspect(file.as_ref())
}

/// What the package database has under a title, or else the package that provides that name.
pub fn installed(package: &Package, title: &str, host: &Reader) -> Result<Found> {
    let provider = host.packages().provider(package.provider);
    if provider == PackageProvider::Apt && title.contains('(') {
        return Err(Error::new("only dnf has names with parentheses, and this node uses apt"));
    }
    let (manager, inventory) = (manager(provider), host.packages().inventory(provider)?);
    let mut found = Found::new(provider, title, manager.select(&inventory, title));
    let may_be_foreign = !inventory.named(manager.split(title).0).is_empty();
    if !found.has_files()
        && may_be_foreign
        && let Some(name) = foreign_name(title, provider, host)?
    {
        found = Found::new(provider, &name, manager.select(&inventory, &name));
    }
    if found.has_files() || package.is_absent() || package.allow_virtual == Some(false) {
        return Ok(found);
    }
    let is_real = || -> Result<bool> {
        Ok(!manager.versions(title, &manager.source_options(install_options(package)))?.is_empty())
    };
    Ok(match stand_in(package, title, provider, host)? {
        Some(_) if package.prefer_real == Some(true) && is_real()? => found,
        Some(it) => {
            Found { is_provided: true, ..Found::new(provider, &manager.full_name(&it), vec![it]) }
        }
        None => found,
    })
}

fn foreign_name(title: &str, provider: PackageProvider, host: &Reader) -> Result<Option<String>> {
    let offers = host.packages().offers(provider)?;
    if let Some(names) = offers.foreign_names.get() {
        return Ok(names.get(title).cloned());
    }
    let titles: Vec<&str> = declared(host, provider).iter().map(|(it, _)| &*it.title).collect();
    let names = manager(provider).foreign_names(&*host.packages().inventory(provider)?, &titles)?;
    Ok(offers.foreign_names.get_or_init(|| names).get(title).cloned())
}

/// The installed package that provides a name. Among several, one that `autoremove` would not take
/// is preferred.
fn stand_in(
    package: &Package,
    title: &str,
    provider: PackageProvider,
    host: &Reader,
) -> Result<Option<Instance>> {
    let (manager, inventory) = (manager(provider), host.packages().inventory(provider)?);
    let (name, architecture) = manager.split(title);
    let mut first = None;
    for (instance, provided) in inventory.providers(name) {
        let has_architecture = architecture.is_none() || {
            let own_title = title.replacen(name, &instance.name, 1);
            manager.select(&inventory, &own_title).contains(instance)
        };
        let has_version = match (&package.ensure, &provided.version) {
            (Some(PackageEnsure::Version(_)), None) | (Some(PackageEnsure::Range(_)), _) => false,
            (Some(PackageEnsure::Version(pin)), Some(version)) => {
                manager.matches_version(pin, version)
            }
            _ => true,
        };
        if has_architecture && has_version {
            if !host.packages().is_automatic(provider, instance)? {
                return Ok(Some(instance.clone()));
            }
            first = first.or(Some(instance));
        }
    }
    Ok(first.cloned())
}

fn wants_candidate(package: &Package, found: &Found) -> bool {
    // The version in a file says nothing about another package that provides its name.
    // And a hold on that package is not this resource's to question.
    let is_other_package = found.is_provided && (package.source.is_some() || found.is_held());
    package.ensure == Some(PackageEnsure::Latest) && found.has_files() && !is_other_package
}

/// The version that an upgrade would take. Packages with the same options share one query.
fn candidate(package: &Package, found: &Found, host: &Reader) -> Result<Option<String>> {
    let offers = host.packages().offers(found.provider)?;
    let options = manager(found.provider).source_options(install_options(package));
    let key: Vec<String> = options.iter().map(|option| (*option).to_owned()).collect();
    let has_other_sources = host.kept::<Skipped>().repositories.get();
    if has_other_sources {
        host.messages.warn("noop cannot tell whether a changed repository offers newer packages");
    }
    if !offers.candidates.borrow().contains_key(&key) {
        let answer = candidates(found.provider, &options, host).map_err(|error| {
            // The options may name a repository that the run would have added by now.
            if has_other_sources && let Some(mut simulated) = SimulatedHost::new(host) {
                simulated.anything();
                return Error::missing(error.to_string());
            }
            error
        })?;
        offers.candidates.borrow_mut().insert(key.clone(), answer);
    }
    Ok(offers.candidates.borrow().get(&key).and_then(|it| it.get(&found.name)).cloned())
}

fn candidates(
    provider: PackageProvider,
    options: &[&str],
    host: &Reader,
) -> Result<HashMap<String, String>> {
    let (manager, mut names) = (manager(provider), Vec::new());
    for (resource, package) in declared(host, provider) {
        // A package that cannot be looked up fails in its own turn.
        if package.ensure == Some(PackageEnsure::Latest)
            && manager.source_options(install_options(package)) == options
            && let Ok(found) = installed(package, &resource.title, host)
            && wants_candidate(package, &found)
        {
            names.push(found.name);
        }
    }
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    manager.candidates(&*host.packages().inventory(provider)?, &names, options)
}
