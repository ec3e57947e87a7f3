//! Finds the locked modules that have something newer.

use cm_git::{Commit, Reference};
use semver::{Version, VersionReq};
use serde::Serialize;

use crate::wanted::{GitSource, Source};
use crate::{Fetcher, Locked, Name, Project, Result, api};

/// One row of `cm module outdated`. It has versions for a module from the registry, and tags or
/// commits for one from git.
#[derive(Debug, Serialize)]
pub struct Outdated {
    pub name: Name,
    pub locked: String,
    /// The newest version that fits the ranges of modules.yaml and of the other locked modules.
    pub allowed: String,
    pub latest: String,
    /// A note that the locked version is yanked or gone, or that its tag was moved.
    pub warning: Option<String>,
}

impl Project {
    pub fn outdated(&self, fetcher: &Fetcher) -> Result<Vec<Outdated>> {
        self.check()?;
        let locals = self.locals()?;
        let mut rows = Vec::new();
        for (name, locked) in &self.lock.modules {
            let source = self.wanted.modules.get(name).map(|want| &want.source);
            rows.push(match (locked, source) {
                (Locked::Registry { version, .. }, _) => {
                    let requires = self.lock.modules.values().filter_map(Locked::requires);
                    let requires = requires.chain(locals.modules.values().map(|it| &it.requires));
                    let mut ranges: Vec<_> = requires.filter_map(|it| it.get(name)).collect();
                    if let Some(Source::Registry(range)) = source {
                        ranges.push(range);
                    }
                    in_registry(name, version, &ranges, fetcher)?
                }
                (Locked::Git { commit, .. }, Some(Source::Git(source))) => {
                    in_git(name, commit, source, fetcher)?
                }
                _ => continue,
            });
        }
        rows.retain(|row| {
            row.warning.is_some() || row.allowed != row.locked || row.latest != row.locked
        });
        Ok(rows)
    }
}

fn in_registry(
    name: &Name,
    locked: &Version,
    ranges: &[&VersionReq],
    fetcher: &Fetcher,
) -> Result<Outdated> {
    let releases = fetcher.registry.releases(name)?;
    let offered = || releases.iter().filter(|release| release.yanked.is_none());
    let allowed = offered().map(|it| &it.about.version);
    let allowed = allowed.filter(|version| ranges.iter().all(|range| range.matches(version))).max();
    let latest = api::latest(offered()).map(|it| &it.about.version).max(allowed);
    let warning =
        match releases.iter().find(|it| it.about.version == *locked).map(|it| it.yanked.as_deref())
        {
            None => Some("not in the registry".to_owned()),
            Some(Some("")) => Some("yanked".to_owned()),
            Some(reason) => reason.map(|reason| format!("yanked: {reason}")),
        };
    let [allowed, latest] =
        [allowed, latest].map(|it| it.map_or("-".to_owned(), Version::to_string));
    Ok(Outdated { name: name.clone(), locked: locked.to_string(), allowed, latest, warning })
}

fn in_git(name: &Name, locked: &Commit, source: &GitSource, fetcher: &Fetcher) -> Result<Outdated> {
    let refs = fetcher.mirror(source)?.fetch()?;
    let now = refs.get(&source.reference);
    let mut warning =
        if now.is_none() { Some(format!("{} is gone", source.reference)) } else { None };
    let [locked, allowed, latest] = match &source.reference {
        Reference::Tag(tag) => {
            if let Some(moved) = now.filter(|now| *now != locked) {
                warning = Some(format!("the tag has been moved to {}", moved.short()));
            }
            let own = tag_version(tag.as_str());
            let newer = refs.tags.keys().filter_map(|it| Some((tag_version(it.as_str())?, it)));
            let newer = newer.filter(|(version, _)| own.as_ref().is_some_and(|own| version > own));
            let latest = newer.filter(|(version, _)| version.pre.is_empty()).max();
            [tag, tag, latest.map_or(tag, |(_, tag)| tag)].map(ToString::to_string)
        }
        _ => [locked, now.unwrap_or(locked), now.unwrap_or(locked)].map(|it| it.short().to_owned()),
    };
    Ok(Outdated { name: name.clone(), locked, allowed, latest, warning })
}

/// Parses a tag as a version. Short forms such as `v2` and `2.1` count too.
fn tag_version(tag: &str) -> Option<Version> {
    let text = tag.strip_prefix('v').unwrap_or(tag);
    ["", ".0", ".0.0"].iter().find_map(|rest| format!("{text}{rest}").parse().ok())
}
