//! The host, as resource types see it: a [`Reader`] to look, a [`Writer`] to change, and under noop
//! a [`SimulatedHost`] to note what would have changed. Types change it in no other way.

mod accounts;
mod claims;
mod content;
mod download;
mod files;
pub mod nss;
pub mod packages;
mod paths;
mod programs;
mod reader;
mod running;
mod simulated;
pub mod systemd;
mod unfinished;
mod writer;

pub(crate) use content::holds_private_key;
pub use content::{Body, ContentSource, NoContent};
pub use files::shared::{self, FileEdit, Location, SharedFile, WriteError};
pub use files::{Backup, Entry, FileChange, FileState, ManagedFile, Shape, TextFile};
pub use reader::Reader;
pub use simulated::SimulatedHost;
pub use systemd::OwnRestart;
pub use writer::Writer;
