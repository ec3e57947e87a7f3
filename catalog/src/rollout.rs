//! Which resources of a catalog belong to a rollout. Server and agent must agree on that.

use std::collections::BTreeSet;

use crate::types::{Attributes, Health, Kind, Rollout, Service};
use crate::{Catalog, Digest, EdgeKind};

/// A service that is in a rollout group.
#[derive(Clone, Copy)]
pub struct Membership<'a> {
    /// The service's index in the catalog.
    pub service: usize,
    pub health: &'a Health,
    pub rollout: &'a Rollout,
}

impl Catalog {
    pub fn memberships(&self) -> impl Iterator<Item = Membership<'_>> {
        self.resources.iter().enumerate().filter_map(|(service, resource)| {
            let Attributes::Service(it) = &resource.attributes else { return None };
            Some(Membership { service, health: it.health.as_ref()?, rollout: it.rollout.as_ref()? })
        })
    }

    /// The service, all that refreshes it directly or through others, and its packages: those of
    /// its name, and those of its class that it comes after. Their scripts ask for a restart.
    pub fn restarters(&self, service: usize) -> BTreeSet<usize> {
        let mut found = BTreeSet::from([service]);
        let mut open = vec![service];
        let incoming = |to| self.edges.iter().filter(move |it| it.to.binary_search(&to).is_ok());
        while let Some(target) = open.pop() {
            // Other types take no refresh, so they pass none on.
            let kind = self.resources[target].kind();
            if matches!(kind, Kind::Service | Kind::Exec | Kind::Script(_)) {
                let refreshing = incoming(target).filter(|edge| edge.kind != EdgeKind::Order);
                open.extend(refreshing.flat_map(|it| &it.from).filter(|it| found.insert(**it)));
            }
        }
        let own = &self.resources[service];
        let before: BTreeSet<_> = incoming(service).flat_map(|edge| &edge.from).collect();
        let packages = self.resources.iter().enumerate().filter(|(index, it)| {
            it.kind() == Kind::Package
                && (it.title == own.title || it.class == own.class && before.contains(index))
        });
        found.extend(packages.map(|(index, _)| index));
        found
    }

    /// The service's [restarters](Self::restarters), and those of the `upstream` units, whose
    /// restarts systemd passes on to it.
    pub fn disrupters(&self, service: usize, upstream: &BTreeSet<String>) -> BTreeSet<usize> {
        let mut found = self.restarters(service);
        for (index, it) in self.resources.iter().enumerate() {
            let is_upstream = || upstream.contains(&Service::unit_name(&it.title));
            match it.kind() {
                Kind::Service if is_upstream() => found.extend(self.restarters(index)),
                Kind::Unit if is_upstream() => found.extend([index]),
                _ => {}
            }
        }
        found
    }

    /// A digest that changes when a resource that would restart a member of `group` does. It covers
    /// secrets.
    pub fn rollout_digest(&self, group: &str, upstream: &BTreeSet<String>) -> Digest {
        let members = self.memberships().filter(|it| it.rollout.group_name() == group);
        let resources = members.flat_map(|it| self.disrupters(it.service, upstream));
        let described = resources.map(|index| {
            let resource = &self.resources[index];
            let attributes = serde_json::to_string(&resource.attributes).unwrap_or_default();
            format!("{resource} {attributes}\n")
        });
        Digest::of(described.collect::<BTreeSet<_>>().into_iter().collect::<String>())
    }
}
