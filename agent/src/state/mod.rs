//! The agent's private directory, and the lock that makes runs take turns.
//!
//! Invariant: nothing here says what exists on the host. It holds only what the host cannot tell:
//! what is owed, what cm created, what files held before, and how far a rollout got.

pub mod backups;
pub(crate) mod journal;
mod ledger;
mod owed;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_system::lock::Lock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use ledger::{Ledger, Secrecy};
pub(crate) use owed::{Debt, Owed};
pub use owed::{Refresh, RefreshKind};

pub const DEFAULT_DIR: &str = "/var/lib/cm";
const LOCK: &str = "run.lock";

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(
        "another run{} is using {}: try again when it has finished",
        holder.map(|pid| format!(" (process {pid})")).unwrap_or_default(),
        dir.display()
    )]
    Busy { dir: PathBuf, holder: Option<u32> },
    #[error("{} has format {found}, from a later version of cm: upgrade the agent", path.display())]
    Newer { path: PathBuf, found: u32 },
    #[error("{0}")]
    Backup(String),
    #[error(transparent)]
    System(#[from] cm_system::Error),
}

/// To hold one is to hold the run lock.
#[derive(Debug)]
pub struct StateDir {
    path: PathBuf,
    _lock: Lock,
}

impl StateDir {
    /// Makes the directory if it is missing. Fails at once if another run has it.
    pub fn lock(path: impl AsRef<Path>) -> Result<Self, StateError> {
        Self::lock_within(path, Duration::ZERO)
    }

    pub fn lock_within(path: impl AsRef<Path>, patience: Duration) -> Result<Self, StateError> {
        let path = path.as_ref();
        let path = std::path::absolute(path).map_err(|e| cm_system::Error::new("use", path, e))?;
        cm_system::fs::private_dir(&path)?;
        match Lock::acquire_within(path.join(LOCK), patience)? {
            Some(lock) => Ok(Self { path, _lock: lock }),
            None => Err(StateError::Busy { holder: Lock::holder(path.join(LOCK)), dir: path }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// One JSON file of the directory, which is absent while there is nothing to say.
struct Record {
    path: PathBuf,
    /// Under noop it is never written.
    frozen: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    pub format: u32,
    #[serde(flatten)]
    pub content: T,
}

impl Record {
    const FORMAT: u32 = 1;

    /// A damaged file is set aside with a warning, and reads as empty.
    fn load<T: DeserializeOwned + Default>(
        &self,
        consequence: &str,
        warnings: &mut Vec<String>,
    ) -> Result<T, StateError> {
        #[derive(Deserialize)]
        struct Any {}

        let Some(bytes) = cm_system::fs::read(&self.path)? else { return Ok(T::default()) };
        if let Ok(Versioned { format: Self::FORMAT, content }) = serde_json::from_slice(&bytes) {
            return Ok(content);
        }
        if let Ok(Versioned::<Any> { format, .. }) = serde_json::from_slice(&bytes)
            && format > Self::FORMAT
        {
            return Err(StateError::Newer { path: self.path.clone(), found: format });
        }
        let mut warning = format!("{} is damaged, so {consequence}", self.path.display());
        let aside = self.path.with_extension("damaged");
        if !self.frozen && cm_system::fs::rename(&self.path, &aside).is_ok() {
            warning.push_str(&format!("; it is now {}", aside.display()));
        }
        warnings.push(warning);
        Ok(T::default())
    }

    /// `None` removes the file, which also works on a full disk.
    fn save(&self, content: Option<&impl Serialize>) -> cm_system::Result<()> {
        match content {
            _ if self.frozen => Ok(()),
            None => cm_system::fs::remove(&self.path),
            Some(content) => {
                let json = serde_json::to_vec(&Versioned { format: Self::FORMAT, content })
                    .map_err(|error| cm_system::Error::new("write", &self.path, error))?;
                cm_system::fs::write(&self.path, json, 0o600)
            }
        }
    }
}
