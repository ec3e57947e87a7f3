//! `package`: what is installed, at which version, and whether it is held.

mod diff;
mod transaction;

use std::path::Path;
use std::rc::Rc;

use cm_catalog::Resource;
use cm_catalog::attribute::Source;
use cm_catalog::types::{Attributes, Package, PackageEnsure, PackageProvider};

use crate::engine::{Applied, Converge, Declared, Planned};
use crate::host::packages::{Candidates, HoldBack, Instance, PerProvider, manager};
use crate::host::{Error, Foresight, Reader, Result, Writer};
use diff::{Found, PackageChange};
use transaction::Member;

impl Converge for Package {
    type State = Found;
    type Change = PackageChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        let provider = host.package_provider(self.provider);
        let (manager, inventory) = (manager(provider), host.packages(provider)?);
        let instances = manager.select(&inventory, it.title);
        let is_there = instances.iter().any(Instance::has_files);
        let may_be_virtual = !is_there && self.allow_virtual != Some(false);
        let is_provided = may_be_virtual && inventory.provider(it.title).is_some();
        let candidate = match &self.source {
            _ if !is_there || self.ensure != Some(PackageEnsure::Latest) => None,
            Some(Source::Local(file)) if !Path::new(&**file).exists() => {
                return Err(Error::missing(format!("its `source` {file} does not exist")));
            }
            Some(Source::Local(file)) => Some(manager.inspect(file.as_ref())?.version),
            _ => candidates(host, provider)?.0.get(it.title).cloned(),
        };
        Ok(Found { provider, instances, is_provided, candidate })
    }

    fn diff(&self, _: &Declared, found: Found) -> Result<Option<PackageChange>> {
        diff::diff(self, found)
    }

    fn apply(&self, it: &Declared, change: &PackageChange, host: &mut Writer) -> Result<Applied> {
        let mut results = transaction::apply(&[Member { package: self, it, change }], host);
        results.pop().unwrap_or(Ok(Applied::Done))
    }

    fn foresee(&self, _: &Declared, change: &PackageChange, future: &mut Foresight) {
        if change.action.is_some() {
            future.anything();
        }
    }

    fn joins(_: &PackageChange) -> bool {
        true
    }

    fn apply_together(batch: &[Planned<Self>], host: &mut Writer) -> Vec<Result<Applied>> {
        let members: Vec<Member> = batch
            .iter()
            .map(|one| Member { package: one.attributes, it: &one.it, change: &one.change })
            .collect();
        let groups = members.chunk_by(Member::can_share_with);
        groups.flat_map(|group| transaction::apply(group, host)).collect()
    }

    fn recover(host: &mut Writer) -> Result<()> {
        HoldBack::collect(host, "a package's script")
    }
}

/// The catalog's packages of one package manager.
fn declared<'a>(host: &Reader<'a>, provider: PackageProvider) -> Vec<(&'a Resource, &'a Package)> {
    let resources = host.catalog().resources.iter();
    let packages = resources.filter_map(|resource| match &resource.attributes {
        Attributes::Package(package) => Some((resource, &**package)),
        _ => None,
    });
    packages.filter(|(_, it)| host.package_provider(it.provider) == provider).collect()
}

/// Asks once for all installed packages that are to be the latest.
fn candidates(host: &Reader, provider: PackageProvider) -> Result<Rc<Candidates>> {
    host.cached(|| Ok(PerProvider::<Candidates>::default()))?.get(provider, || {
        let (manager, inventory) = (manager(provider), host.packages(provider)?);
        let mut titles = declared(host, provider);
        titles.retain(|(it, package)| {
            package.ensure == Some(PackageEnsure::Latest)
                && manager.select(&inventory, &it.title).iter().any(Instance::has_files)
        });
        let titles: Vec<&str> = titles.into_iter().map(|(it, _)| &*it.title).collect();
        manager.candidates(&titles).map(Candidates)
    })
}
