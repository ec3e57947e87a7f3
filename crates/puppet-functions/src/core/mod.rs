//! Puppet's own functions, but for those that need the compile.

mod collections;
mod digests;
mod flow;
mod formatting;
mod grouping;
mod iteration;
mod iterators;
mod loops;
mod messages;
mod navigation;
mod numbers;
mod ordering;
mod patterns;
mod scanf;
mod strings;
mod tree;
mod types;
mod versions;

use std::sync::LazyLock;

pub(crate) use collections::rejoined;
pub use navigation::navigate;
pub(crate) use ordering::merge_sort;
pub use versions::versioncmp;

use crate::framework::{Function, Library};

static CORE: LazyLock<Library> = LazyLock::new(|| {
    let subjects = [
        collections::functions(),
        digests::functions(),
        flow::functions(),
        formatting::functions(),
        grouping::functions(),
        iteration::functions(),
        iterators::functions(),
        messages::functions(),
        navigation::functions(),
        numbers::functions(),
        ordering::functions(),
        patterns::functions(),
        scanf::functions(),
        strings::functions(),
        tree::functions(),
        types::functions(),
        versions::functions(),
    ];
    subjects.into_iter().flatten().collect()
});

pub fn core(name: &str) -> Option<&'static Function> {
    CORE.get(name)
}

pub fn core_names() -> impl Iterator<Item = &'static str> {
    CORE.names()
}
