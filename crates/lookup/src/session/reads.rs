//! What a session read. Its answers stay the same for as long as all of this does.

use std::collections::BTreeSet;

use cm_diagnostic::Position;
use cm_value::Value;
use foldhash::HashSet;

use super::Session;
use crate::hierarchy::Locations;
use crate::key::{Key, Segment};
use crate::scope::Origin;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reads {
    log: Log,
    /// The paths into the facts that were used, whether or not the node has them. An empty path
    /// is all the facts.
    pub facts: BTreeSet<Vec<String>>,
    /// The paths into the other variables: `trusted`, `environment` and those of the site.
    pub variables: BTreeSet<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyRead {
    /// The first part of a dotted key.
    pub key: String,
    /// Where it is written, in each file that had a part in the answer. Empty if none has it.
    pub found: Vec<Position>,
}

/// Where a session looked for data, whether or not it was there.
#[derive(Debug, Default, Clone)]
pub struct Consulted {
    pub paths: HashSet<String>,
    /// The modules whose hiera.yaml it asked for.
    pub modules: HashSet<Box<str>>,
    /// A file that is not among `paths` could be if it were added.
    pub has_globs: bool,
}

impl Session {
    pub fn consulted(&self) -> Consulted {
        let layers = self
            .environment
            .iter()
            .chain(self.modules.values().flatten())
            .chain(self.module_defaults.values());
        let mut consulted = self.consulted_earlier.clone();
        consulted.modules.extend(self.modules.keys().cloned());
        for resolved in layers.flat_map(|layer| &layer.levels) {
            consulted.paths.extend(resolved.sources.iter().map(|source| source.path.clone()));
            consulted.has_globs |= matches!(resolved.level.locations, Locations::Globs(_));
        }
        consulted
    }

    /// The secrets that interpolation has made a part of some text.
    pub fn inserted_secrets(&self) -> &[Value] {
        &self.inserted_secrets
    }

    /// Makes later lookups keep their [`Self::insertions`].
    pub fn keep_insertions(&mut self) {
        self.insertions.get_or_insert_default();
    }

    /// What interpolation put into the text at each position.
    pub fn insertions(&self) -> &[(Position, Value)] {
        self.insertions.as_deref().unwrap_or_default()
    }

    pub fn reads(&self) -> Reads {
        let mut reads = Reads { log: self.log.clone(), ..Reads::default() };
        let earlier = self.variables.used_earlier.iter().map(|(name, origin)| (name, origin));
        let used = self.variables.used.iter().map(|(name, (_, origin))| (name, origin));
        for (name, origin) in earlier.chain(used) {
            let Some(key) = Key::parse(name) else { continue };
            let root = Some(key.root.trim_start_matches("::")).filter(|root| *root != "facts");
            let rest = key.rest.iter().map(|segment| match segment {
                Segment::Name(name) => (*name).to_owned(),
                Segment::Index(index) => index.to_string(),
            });
            let set = if *origin == Origin::Fact { &mut reads.facts } else { &mut reads.variables };
            set.insert(root.map(str::to_owned).into_iter().chain(rest).collect());
        }
        reads
    }
}

impl Reads {
    /// Each key once, in the order of asking, with those that interpolation asked for.
    pub fn keys(&self) -> Vec<KeyRead> {
        let mut keys = indexmap::IndexMap::<&str, Vec<Position>>::new();
        for asked in &self.log.asked {
            let found = keys.entry(&self.log.names[asked.name.clone()]).or_default();
            found.extend(asked.found.filter(|position| !found.contains(position)));
        }
        keys.into_iter().map(|(key, found)| KeyRead { key: key.to_owned(), found }).collect()
    }
}

/// The keys that were asked for. The log is written on every lookup and seldom read, so it only appends.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Log {
    names: String,
    asked: Vec<Asked>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Asked {
    name: std::ops::Range<usize>,
    found: Option<Position>,
}

impl Log {
    pub fn record(&mut self, key: &str, found: Option<Position>) {
        let start = self.names.len();
        self.names.push_str(key);
        self.asked.push(Asked { name: start..self.names.len(), found });
    }
}
