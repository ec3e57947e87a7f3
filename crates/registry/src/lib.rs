//! Modules that come from elsewhere: their archives, modules.yaml, the lock and the cache.
//!
//! A [`Project`] is a control repo's modules.yaml and modules.lock. It resolves the one to the
//! other, and gives the directories that a snapshot mounts as `modules/NAME`. A [`Fetcher`] gets
//! what is locked from the cache, a [`Registry`] or git.
//!
//! Invariants: no module from the registry or from git is mounted unless its files have the lock's
//! checksum, wherever they came from. Nothing is ever written to a repo's `modules/`.

pub mod api;
mod fetch;
mod install;
mod lock;
mod name;
mod outdated;
pub mod package;
mod project;
mod remote;
mod resolve;
mod wanted;

use cm_diagnostic::Diagnostic;

pub use fetch::{Fetcher, Registry};
pub use lock::{Change, Lock, Locked};
pub use name::Name;
pub use outdated::Outdated;
pub use package::Package;
pub use project::Project;
pub use remote::RemoteRegistry;
pub use resolve::Update;
pub use semver::Version;
pub use wanted::Entry;

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// The versions of other modules that a module works with.
pub type Requires = std::collections::BTreeMap<Name, semver::VersionReq>;

fn failed(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(error.to_string())
}

fn requires_of<'a>(
    listed: impl IntoIterator<Item = &'a cm_compiler::Requirement>,
) -> Result<Requires> {
    let read = |it: &cm_compiler::Requirement| {
        Ok((Name::at(&it.module, it.position)?, it.versions.clone()))
    };
    listed.into_iter().map(read).collect()
}
