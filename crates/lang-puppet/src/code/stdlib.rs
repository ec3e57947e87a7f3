//! Which release the repo's module `stdlib` is.
//!
//! cm has stdlib's functions built in, but uses one only where Puppet would load it from there.

use std::sync::OnceLock;

use cm_lookup::Tree;
use cm_puppet_functions::stdlib::{UNWRAPS_SENSITIVE, Version};

use super::providers::{Providers, metadata};

pub const STDLIB: &str = "stdlib";

/// A function that marks a span of releases, and the last release of that span, newest first.
const LANDMARKS: [(&str, Version); 17] = [
    ("stdlib::sort_by", (9, 7)),
    ("stdlib::fqdn_rotate", (9, 4)),
    ("stdlib::has_function", (9, 3)),
    ("stdlib::nested_values", (9, 2)),
    ("stdlib::merge", (9, 0)),
    ("stdlib::crc32", (8, 6)),
    ("parsepson", (8, 5)),
    ("stdlib::xml_encode", (8, 4)),
    ("to_toml", (8, 1)),
    ("to_python", (8, 0)),
    ("parsehocon", (7, 1)),
    ("stdlib::end_with", (6, 4)),
    ("stdlib::ip_in_range", (6, 2)),
    ("stdlib::extname", (5, 2)),
    ("seeded_rand_string", (5, 1)),
    ("fact", (4, 25)),
    ("deprecation", (4, 18)),
];

/// The release of a stdlib that has none of the landmarks.
const BEFORE_LANDMARKS: Version = (4, 12);

#[derive(Default)]
pub struct Stdlib {
    version: OnceLock<Version>,
}

impl Stdlib {
    pub fn version(&self, tree: &Tree, providers: &Providers) -> Version {
        *self.version.get_or_init(|| {
            let has = |name| providers.all(name).any(|(module, _)| module == STDLIB);
            let version = stated_version(tree).unwrap_or_else(|| {
                LANDMARKS.into_iter().find(|it| has(it.0)).map_or(BEFORE_LANDMARKS, |it| it.1)
            });
            // A checkout of stdlib's main branch has this while it still calls itself 9.7.
            if has("stdlib::rewrap_sensitive_data") {
                version.max(UNWRAPS_SENSITIVE)
            } else {
                version
            }
        })
    }
}

fn stated_version(tree: &Tree) -> Option<Version> {
    let metadata = metadata(tree, STDLIB)?;
    let mut numbers = metadata.get("version")?.as_str()?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
