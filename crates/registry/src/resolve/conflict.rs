//! Why no choice of versions works, in words.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use cm_diagnostic::Diagnostic;
use semver::{Version, VersionReq};

use super::candidate::Candidate;
use crate::api::Release;
use crate::{Locked, Name};

/// How many versions one sentence names.
const LISTED: usize = 8;

#[derive(Clone, PartialEq)]
pub(super) struct Demand {
    /// The module and version that make the demand, or `None` if modules.yaml does.
    pub by: Option<(Name, Option<Version>)>,
    pub on: Name,
    pub range: VersionReq,
}

/// A dead end of the search.
#[derive(Default)]
pub(super) struct Conflict {
    /// The modules of which another version might avoid the conflict.
    culprits: BTreeSet<Name>,
    /// The module whose demands first could not be met. None while nothing has been tried.
    contested: Option<Name>,
    demands: Vec<Demand>,
}

impl Conflict {
    /// `demand` excludes a version that is already chosen.
    pub fn clash(demand: Demand) -> Self {
        let culprits = demand.by.iter().map(|(by, _)| by).chain([&demand.on]).cloned().collect();
        Self { culprits, contested: Some(demand.on.clone()), demands: vec![demand] }
    }

    /// Whether the conflict remains whichever version `name` has.
    pub fn is_independent_of(&self, name: &Name) -> bool {
        self.contested.is_some() && !self.culprits.contains(name)
    }

    pub fn merge(&mut self, other: Self) {
        self.culprits.extend(other.culprits);
        self.contested = self.contested.take().or(other.contested);
        self.learn(other.demands);
    }

    /// No version of `name` works, so the blame passes to those that brought it in.
    pub fn exhausted(&mut self, name: &Name, demands: Vec<Demand>) {
        self.culprits.remove(name);
        self.culprits.extend(demands.iter().filter_map(|it| Some(it.by.clone()?.0)));
        self.contested.get_or_insert_with(|| name.clone());
        self.learn(demands);
    }

    fn learn(&mut self, demands: Vec<Demand>) {
        for demand in demands {
            if !self.demands.contains(&demand) {
                self.demands.push(demand);
            }
        }
    }

    pub fn explain(
        self,
        fixed: &BTreeMap<Name, Candidate>,
        releases: &BTreeMap<Name, Vec<Release>>,
    ) -> Diagnostic {
        let Some(name) = &self.contested else { return Diagnostic::error("no versions fit") };
        if releases.get(name).is_some_and(Vec::is_empty) {
            let error = Diagnostic::error(format!("the registry has no module `{name}`"));
            return self.sentences().into_iter().fold(error, Diagnostic::note).hint(
                "`cm module search` lists what it has; in modules.yaml a module can also come \
                 from `git` or a `path`",
            );
        }
        let error = Diagnostic::error(format!("no version of `{name}` fits all that require it"));
        let asked: BTreeSet<&Name> = self.demands.iter().map(|demand| &demand.on).collect();
        let supply = asked.into_iter().filter_map(|other| match fixed.get(other) {
            Some(candidate) => Some(describe_fixed(other, candidate)),
            None => Some(describe_releases(other, releases.get(other)?)),
        });
        let notes = self.sentences().into_iter().chain(supply);
        notes.fold(error, Diagnostic::note).hint("change a range, or publish a version that fits")
    }

    /// Returns a sentence for each demand, which lists all the versions of a module that make it.
    /// Those of modules.yaml come first.
    fn sentences(&self) -> Vec<String> {
        let mut grouped: BTreeMap<_, BTreeSet<&Version>> = BTreeMap::new();
        for Demand { by, on, range } in &self.demands {
            let key = (by.as_ref().map(|(name, _)| name), on, range.to_string());
            grouped.entry(key).or_default().extend(by.as_ref().and_then(|by| by.1.as_ref()));
        }
        let sentence = |((by, on, range), versions): ((Option<&Name>, _, String), BTreeSet<_>)| {
            let verb = if versions.len() > 1 { "require" } else { "requires" };
            match by {
                None => format!("modules.yaml asks for {on} {range}"),
                Some(by) if versions.is_empty() => format!("{by} requires {on} {range}"),
                Some(by) => format!("{by} {} {verb} {on} {range}", list(versions)),
            }
        };
        grouped.into_iter().map(sentence).collect()
    }
}

fn describe_fixed(name: &Name, candidate: &Candidate) -> String {
    let place = match &candidate.locked {
        Some(Locked::Git { git, .. }) => git.clone(),
        Some(Locked::Path { path }) => path.clone(),
        _ => format!("modules/{name}"),
    };
    let version = candidate.version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    format!("{place} has {name}{version}")
}

/// `releases` are newest first.
fn describe_releases(name: &Name, releases: &[Release]) -> String {
    let versions = releases.iter().rev().map(|release| {
        let mark = if release.yanked.is_some() { " (yanked)" } else { "" };
        format!("{}{mark}", release.about.version)
    });
    match releases {
        [] => format!("the registry has no {name}"),
        _ => format!("the registry has {name} {}", list(versions)),
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > LISTED {
        items.splice(1..items.len() + 2 - LISTED, ["…".to_owned()]);
    }
    items.join(", ")
}

impl fmt::Display for Demand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let alone = Conflict { demands: vec![self.clone()], ..Conflict::default() };
        f.write_str(&alone.sentences().concat())
    }
}
