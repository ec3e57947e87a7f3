use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Implied, Kind, PackageProvider, Presence, ResourceType, at_most_one};
use crate::attribute::{
    AbsolutePath, Attribute, Checksum, Input, Line, List, Rejected, Seconds, Text, attributes,
};

attributes! {
    /// A source of packages for apt or dnf, with its key and its priority. The title names its
    /// files. It comes before every `package`, and its package list is fetched when it changes.
    /// A change is taken back if that fails, or if it would break the package manager.
    pub struct Repository {
        /// Whether the repository is configured. Defaults to `present`.
        ensure: Presence,
        /// The package manager. Defaults to that of the node's OS family.
        provider: PackageProvider,
        /// The repository's URL: apt's `URIs`, dnf's `baseurl`, which may be several with commas
        /// between them.
        location: Line,
        /// For dnf, the URL of a list of mirrors, in place of `location`.
        mirrorlist: Line,
        /// For apt, the suite. Defaults to the node's codename. `./` is a flat repository.
        release: Line,
        /// For apt, its components. Defaults to `main`.
        components: List<Line>,
        /// For apt, the architectures to fetch. Defaults to those of the node.
        architecture: List<Line>,
        /// For apt, whether it also offers source packages.
        include_source: bool,
        /// The key that signs it. It vouches for this repository only on apt; rpm has one keyring.
        key: RepositoryKey,
        /// What a `key` that is given as a URL must hash to. A new value fetches the key again.
        key_checksum: Checksum,
        /// Use it although it is not signed, and so has no `key`. Defaults to `false`.
        allow_unsigned: bool,
        /// `false` keeps it configured but unused.
        enabled: bool,
        /// The repository's name for people. Defaults to the title.
        description: Line,
        /// apt's `Pin-Priority`, where higher wins, or dnf's `priority`, where lower wins.
        priority: i64,
        /// For apt, what `priority` applies to, such as `release n=trixie` or `version 1.2*`.
        /// Defaults to the host of `location`. Without a `location`, the resource is only this pin.
        pin: Line,
        /// For apt, the packages that `priority` applies to. Defaults to all.
        packages: List<Line>,
        /// Further fields for its entry, by the names that the package manager gives them.
        options: IndexMap<Arc<str>, Line>,
        /// How long to wait for another program that is using the package manager. Defaults to 5
        /// minutes.
        lock_wait: Seconds,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum RepositoryKey {
    Armored(Text),
    Local(AbsolutePath),
    Url(Line),
}

impl RepositoryKey {
    pub const ARMOR: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
}

impl Attribute for RepositoryKey {
    fn expected() -> String {
        "an ASCII-armored public key, an absolute path on the node, or an http(s) URL".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match input.text() {
            Some(text) if text.contains(Self::ARMOR) => Ok(Self::Armored(text.clone())),
            Some(text) if text.starts_with('/') => AbsolutePath::parse(input).map(Self::Local),
            Some(text) if text.starts_with("http://") || text.starts_with("https://") => {
                Line::parse(input).map(Self::Url)
            }
            _ => Err(Rejected::hint("a module's own key is \"{{ file('name.asc') }}\"")),
        }
    }
}

/// What both apt and dnf take in the name of a file or a field.
fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl ResourceType for Repository {
    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        if !is_plain_name(written) {
            return Err("a repository's name is made of letters, digits and `-_.`".into());
        }
        Ok(written.clone())
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        if self.is_absent() {
            return Ok(());
        }
        let (location, mirrorlist) = (self.location.is_some(), self.mirrorlist.is_some());
        at_most_one(&[("location", location), ("mirrorlist", mirrorlist)])?;
        let unsigned = self.allow_unsigned == Some(true);
        at_most_one(&[("key", self.key.is_some()), ("allow_unsigned", unsigned)])?;
        let is_url = |url: &Line| url.contains(":/") && !url.contains(char::is_whitespace);
        let problem = if !location && !mirrorlist && self.pin.is_none() {
            "a repository needs a `location`"
        } else if !self.location.iter().chain(&self.mirrorlist).all(is_url) {
            "its address must be one URL, such as `https://host/path` or `file:///path`"
        } else if (self.pin.is_some() || self.packages.is_some()) && self.priority.is_none() {
            "`pin` and `packages` need a `priority`"
        } else if self.key_checksum.is_some() && !matches!(self.key, Some(RepositoryKey::Url(_))) {
            "`key_checksum` is for a `key` that is a URL"
        } else if !self.options.iter().flat_map(IndexMap::keys).all(|name| is_plain_name(name)) {
            "the names in `options` are made of letters, digits and `-_.`"
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        if let Some(RepositoryKey::Local(path)) = &self.key {
            edges.push(Implied::Resource(Kind::File, path.clone().into()));
        }
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
