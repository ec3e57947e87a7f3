//! The Ruby functions of puppetlabs-stdlib 4 to 9, but for those that need the compile.
//!
//! Each asks [`Context::stdlib_version`](crate::Context::stdlib_version) where the releases differ.
//! A function that Puppet itself has is missing here, as Puppet's own always comes first.

mod conversion;
mod crypt;
mod declare;
mod digests;
mod escapes;
mod hashes;
mod lists;
mod network;
mod predicates;
mod random;
mod ranges;
mod reading;
mod removal;
mod ruby;
mod strings;
mod toml;
mod validation;
mod writing;

use std::sync::LazyLock;

pub use declare::{UNWRAPS_SENSITIVE, Version};
pub use reading::{Format, read_or_default};

use crate::framework::{Function, Library};

/// The two ways to write a function in Ruby. Of a name that is in both, the modern one is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    /// The function's file is in lib/puppet/functions.
    Modern,
    /// The function's file is in lib/puppet/parser/functions.
    Legacy,
}

/// The legacy functions, and then the modern ones.
static LIBRARIES: LazyLock<(Library, Library)> = LazyLock::new(|| {
    let subjects = [
        conversion::functions(),
        digests::functions(),
        escapes::functions(),
        hashes::functions(),
        lists::functions(),
        network::functions(),
        predicates::functions(),
        random::functions(),
        ranges::functions(),
        reading::functions(),
        removal::functions(),
        strings::functions(),
        validation::functions(),
        writing::functions(),
    ];
    let (legacy, modern): (Vec<_>, Vec<_>) =
        subjects.into_iter().flatten().partition(Function::is_legacy);
    (Library::from_iter(legacy), Library::from_iter(modern))
});

pub fn function(name: &str, api: Api) -> Option<&'static Function> {
    match api {
        Api::Legacy => LIBRARIES.0.get(name),
        Api::Modern => LIBRARIES.1.get(name),
    }
}

pub fn names() -> impl Iterator<Item = (&'static str, Api)> {
    let legacy = LIBRARIES.0.names().map(|name| (name, Api::Legacy));
    legacy.chain(LIBRARIES.1.names().map(|name| (name, Api::Modern)))
}
