//! The resource types: each implements [`Converge`], and has one line in the list below.

mod accounts;
mod archive;
mod certificate;
mod cron;
mod entries;
mod exec;
mod file;
mod file_line;
mod git;
mod host;
mod kubernetes;
mod mount;
mod notice;
mod package;
mod paths_in_words;
mod repository;
mod script;
mod service;
mod sysctl;
mod unit;
mod units;

use std::path::PathBuf;

use cm_catalog::Resource;
use cm_catalog::types::{self, Attributes, Kind};
pub(crate) use service::DEFAULT_START_WAIT;

use crate::converge::Converge;
use crate::error::Error;
use crate::host::Writer;

/// Finds a type's attributes in a resource of that type.
pub(crate) type Select<T> = fn(&Attributes) -> Option<&T>;

/// Work that is the same for every type.
pub(crate) trait Visitor {
    fn visit<T: Converge>(self, select: Select<T>);
}

macro_rules! implemented {
    ($($type:ident,)+) => {
        /// Calls `visitor` with the type of `kind`. Gives false for a kind that the compiler expands.
        pub(crate) fn visit(kind: Kind, visitor: impl Visitor) -> bool {
            match kind {
                $(Kind::$type => visitor.visit::<types::$type>(|found| match found {
                    Attributes::$type(attributes) => Some(attributes),
                    _ => None,
                }),)+
                Kind::Script(_) => visitor.visit::<types::Script>(|found| match found {
                    Attributes::Script(attributes) => Some(attributes),
                    _ => None,
                }),
                _ => return false,
            }
            true
        }

        pub(crate) fn refreshes(resource: &Resource) -> bool {
            let kind = resource.kind();
            $((kind == Kind::$type && types::$type::REFRESHES))||+
                || resource.attributes.program().is_some_and(|program| program.refresh)
        }

        pub(crate) fn edits_shared_file(kind: Kind) -> bool {
            $((kind == Kind::$type && types::$type::EDITS_SHARED_FILE))||+
        }

        pub(crate) fn paths(resource: &Resource) -> Vec<PathBuf> {
            $(if let Attributes::$type(attributes) = &resource.attributes {
                return Converge::paths(&**attributes, &resource.title);
            })+
            Vec::new()
        }

        pub(crate) fn recover(host: &mut Writer) -> Vec<Error> {
            let results = [$(types::$type::recover(host),)+ types::Script::recover(host)];
            results.into_iter().filter_map(Result::err).collect()
        }

        pub(crate) fn finish_run(host: &mut Writer) -> Vec<Error> {
            [$(types::$type::finish_run(host),)+].into_iter().filter_map(Result::err).collect()
        }
    };
}

implemented! {
    Archive,
    Certificate,
    Cron,
    Exec,
    File,
    FileLine,
    Git,
    Group,
    Host,
    KubernetesObject,
    Mount,
    Notice,
    Package,
    Repository,
    Service,
    SshAuthorizedKey,
    Sysctl,
    Unit,
    User,
}
