//! The agent's private directory, and the lock that makes runs take turns.
//!
//! Invariant: nothing here says what exists on the host. It holds only what the host cannot tell:
//! what is owed, what cm created, what files held before, when a schedule was last due, and how far
//! a rollout got.

pub(crate) mod archives;
pub mod backups;
pub(crate) mod journal;
mod ledger;
mod owed;
mod turns;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_system::lock::Lock;
pub use ledger::Earlier;
pub(crate) use ledger::{Ledger, Secrecy, SecretAttributes};
pub(crate) use owed::{AddedRefresh, Owed};
pub use owed::{Refresh, RefreshKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub(crate) use turns::Turns;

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

/// The state directory. Its holder has the run lock.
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
    /// True under noop, when the file is never written.
    read_only: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

impl<T> Versioned<T> {
    const FORMAT: u32 = 1;

    pub fn new(content: T) -> Self {
        Self { format: Self::FORMAT, content }
    }
}

impl<T: DeserializeOwned> Versioned<T> {
    /// Gives `None` if the record is damaged. A later format is an error, whatever its shape.
    pub fn parse(json: &[u8], path: &Path) -> Result<Option<T>, StateError> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }

        let whole = serde_json::from_slice::<Self>(json).ok();
        if let Some(whole) = whole.filter(|it| it.format == Self::FORMAT) {
            return Ok(Some(whole.content));
        }
        match serde_json::from_slice(json) {
            Ok(Head { format }) if format > Self::FORMAT => {
                Err(StateError::Newer { path: path.into(), found: format })
            }
            _ => Ok(None),
        }
    }
}

impl Record {
    /// A damaged file is set aside with a warning, and reads as empty.
    fn load<T: DeserializeOwned + Default>(
        &self,
        consequence: &str,
        warnings: &mut Vec<String>,
    ) -> Result<T, StateError> {
        let Some(bytes) = cm_system::fs::read(&self.path)? else { return Ok(T::default()) };
        if let Some(content) = Versioned::parse(&bytes, &self.path)? {
            return Ok(content);
        }
        let mut warning = format!("{} is damaged, so {consequence}", self.path.display());
        let aside = self.path.with_extension("damaged");
        if !self.read_only && cm_system::fs::rename(&self.path, &aside).is_ok() {
            warning.push_str(&format!("; it is now {}", aside.display()));
        }
        warnings.push(warning);
        Ok(T::default())
    }

    /// `None` removes the file, which also works on a full disk.
    fn save(&self, content: Option<&impl Serialize>) -> cm_system::Result<()> {
        match content {
            _ if self.read_only => Ok(()),
            None => cm_system::fs::remove(&self.path),
            Some(content) => {
                let json = serde_json::to_vec(&Versioned::new(content))
                    .map_err(|error| cm_system::Error::new("write", &self.path, error))?;
                cm_system::fs::write(&self.path, json, 0o600)
            }
        }
    }
}
