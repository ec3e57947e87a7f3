//! Chooses one version of each module, so that every `requires` holds.
//!
//! It is a depth-first search. A dead end names the choices that led to it, and the search jumps
//! back over all others, as no change to them could help.

use std::collections::BTreeMap;

use cm_diagnostic::Diagnostic;
use semver::VersionReq;

use super::candidate::Candidate;
use super::conflict::{Conflict, Demand};
use crate::api::Release;
use crate::lock::fits;
use crate::{Locked, Name, Registry, Requires, Result};

const MAX_STEPS: usize = 100_000;
const MAX_MODULES: usize = 1000;

#[derive(Default)]
pub(super) struct Constraints {
    /// The modules that are there in any case, and in no other version.
    pub fixed: BTreeMap<Name, Candidate>,
    /// What modules.yaml asks of the registry.
    pub roots: Requires,
    /// The locked versions. Each is tried first, even if it has been yanked since.
    pub preferred: BTreeMap<Name, Candidate>,
}

struct VersionSearch<'a> {
    constraints: &'a Constraints,
    registry: &'a dyn Registry,
    /// What the registry has answered so far, newest first.
    releases: BTreeMap<Name, Vec<Release>>,
    chosen: BTreeMap<Name, Candidate>,
    steps: usize,
}

impl Constraints {
    pub fn solve(&self, registry: &dyn Registry) -> Result<BTreeMap<Name, Candidate>> {
        let (releases, chosen) = Default::default();
        let mut search = VersionSearch { constraints: self, registry, releases, chosen, steps: 0 };
        match search.descend()? {
            None => Ok(search.chosen),
            Some(conflict) => Err(conflict.explain(&self.fixed, &search.releases)),
        }
    }
}

impl VersionSearch<'_> {
    /// Completes `chosen`, or leaves it as it was and says why it cannot be completed.
    fn descend(&mut self) -> Result<Option<Conflict>> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.chosen.len() > MAX_MODULES {
            return Err(Diagnostic::error("there are too many combinations of modules to try")
                .hint("narrow the ranges in modules.yaml"));
        }
        let Some(name) = self.next() else { return Ok(None) };
        let demands = self.demands_on(&name);
        let mut conflict = Conflict::default();
        let fixed = self.constraints.fixed.get(&name);
        let first = fixed.or(self.constraints.preferred.get(&name));
        if self.try_each(&name, first.cloned(), &demands, &mut conflict)? {
            return Ok(None);
        }
        if fixed.is_none() && !conflict.is_independent_of(&name) {
            let mut others = self.candidates(&name, &demands)?;
            others.retain(|candidate| first.is_none_or(|first| first.version != candidate.version));
            if self.try_each(&name, others, &demands, &mut conflict)? {
                return Ok(None);
            }
        }
        if !conflict.is_independent_of(&name) {
            conflict.exhausted(&name, demands);
        }
        Ok(Some(conflict))
    }

    /// Whether one of `candidates` leads to a solution. If none does, `conflict` has the reasons.
    fn try_each(
        &mut self,
        name: &Name,
        candidates: impl IntoIterator<Item = Candidate>,
        demands: &[Demand],
        conflict: &mut Conflict,
    ) -> Result<bool> {
        for candidate in candidates {
            if !demands.iter().all(|demand| fits(candidate.version.as_ref(), &demand.range)) {
                continue;
            }
            self.chosen.insert(name.clone(), candidate.clone());
            let clash = candidate.requires.iter().find(|(other, range)| {
                self.chosen.get(other).is_some_and(|it| !fits(it.version.as_ref(), range))
            });
            let dead_end = match clash {
                Some((other, range)) => {
                    Conflict::clash(demand(Some((name, &candidate)), other, range))
                }
                None => match self.descend()? {
                    Some(dead_end) => dead_end,
                    None => return Ok(true),
                },
            };
            self.chosen.remove(name);
            if dead_end.is_independent_of(name) {
                *conflict = dead_end;
                break;
            }
            conflict.merge(dead_end);
        }
        Ok(false)
    }

    /// Modules that are free to move come before locked ones, which must not hold them back.
    fn next(&self) -> Option<Name> {
        let Constraints { fixed, roots, preferred } = self.constraints;
        let required = self.chosen.values().flat_map(|candidate| candidate.requires.keys());
        let open = fixed.keys().chain(roots.keys()).chain(required);
        let open = open.filter(|name| !self.chosen.contains_key(name));
        open.min_by_key(|name| !fixed.contains_key(name) && preferred.contains_key(name)).cloned()
    }

    fn demands_on(&self, name: &Name) -> Vec<Demand> {
        let root = self.constraints.roots.get(name).map(|range| demand(None, name, range));
        let required = self.chosen.iter().filter_map(|(by, candidate)| {
            Some(demand(Some((by, candidate)), name, candidate.requires.get(name)?))
        });
        root.into_iter().chain(required).collect()
    }

    fn candidates(&mut self, name: &Name, demands: &[Demand]) -> Result<Vec<Candidate>> {
        if !self.releases.contains_key(name) {
            let mut releases = self.registry.releases(name).map_err(|error| {
                demands.iter().map(ToString::to_string).fold(error, Diagnostic::note)
            })?;
            releases.sort_by(|a, b| b.about.version.cmp(&a.about.version));
            self.releases.insert(name.clone(), releases);
        }
        let releases = self.releases.get(name).into_iter().flatten();
        let candidate = |Release { about, sha256, .. }: &Release| {
            let (version, requires) = (about.version.clone(), about.requires.clone());
            Locked::Registry { version, sha256: *sha256, requires }.into()
        };
        Ok(releases.filter(|release| release.yanked.is_none()).map(candidate).collect())
    }
}

fn demand(by: Option<(&Name, &Candidate)>, on: &Name, range: &VersionReq) -> Demand {
    let by = by.map(|(name, candidate)| (name.clone(), candidate.version.clone()));
    Demand { by, on: on.clone(), range: range.clone() }
}
