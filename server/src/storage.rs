//! The state directory and the database: where they are, and taking them into use.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use cm_diagnostic::Diagnostic;
use cm_system::lock::Lock;

use crate::context::Context;
use crate::store::{self, IfEmpty, Location, Store};

pub struct Storage {
    pub state_dir: PathBuf,
    pub database: Location,
    pub store_key_file: PathBuf,
}

impl Storage {
    pub const EMBEDDED: &str = "cm.db";

    /// Makes the state directory if it is missing.
    pub fn lock(&self) -> Result<Lock, Diagnostic> {
        let state = &self.state_dir;
        self.check_owner()?;
        cm_system::fs::private_dir(state).context("cannot make the state directory")?;
        Lock::try_acquire(state.join("server.lock"))
            .context(format_args!("cannot lock {}", state.display()))?
            .ok_or_else(|| {
                Diagnostic::error(format!("another cm-server is using {}", state.display()))
                    .hint("stop it first")
            })
    }

    pub fn check_owner(&self) -> Result<(), Diagnostic> {
        let state = &self.state_dir;
        if state.metadata().is_ok_and(|found| found.uid() != nix::unistd::geteuid().as_raw()) {
            return Err(Diagnostic::error(format!("{} belongs to another user", state.display()))
                .note("that user's server could not read what this one would write there")
                .hint("run cm-server as that user, or give another --state-dir"));
        }
        Ok(())
    }

    /// A server that has run before starts no new site, which would have a new CA.
    pub async fn open(&self) -> Result<Store, Diagnostic> {
        let has_run = self.state_dir.join("server.pem").exists();
        let if_empty = if has_run { IfEmpty::Refuse } else { IfEmpty::Fill };
        Store::open(&self.database, &self.store_key_file, if_empty).await.map_err(|error| {
            let is_empty = matches!(error, store::Error::Empty);
            let refusal = explain(format!("cannot open the database {}", self.database), error);
            if !is_empty {
                return refusal;
            }
            let can_move = matches!(self.database, Location::Postgres(_))
                && self.state_dir.join(Self::EMBEDDED).exists();
            let remedy = if can_move {
                "`cm-server move-database` fills it from the embedded one"
            } else {
                "check the setting `database`, or run `cm-server restore FILE`"
            };
            refusal
                .note("this server has run before, and a new CA would lock out every enrolled node")
                .hint(format!("{remedy}; a new site needs an empty state directory"))
        })
    }
}

/// Describes the error, with its remedy where there is one.
pub fn explain(doing: impl std::fmt::Display, error: store::Error) -> Diagnostic {
    let refusal = Diagnostic::error(format!("{doing}: {error}"));
    match error {
        store::Error::KeyMissing(_) | store::Error::WrongKey(_) => refusal
            .note("it seals the CA's key, and a new CA would lock out every enrolled node")
            .hint("copy store.key from a server of this database, or restore a backup"),
        store::Error::Moved(_) => refusal.hint("give that one as the setting `database`"),
        store::Error::Occupied => refusal
            .note("nothing was changed")
            .hint("give an empty database, or for the embedded one move cm.db* away first"),
        _ => refusal,
    }
}
