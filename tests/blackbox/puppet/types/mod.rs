//! Each type leaves a host as Puppet leaves it.

mod concat;
mod fetched;
mod file;
mod file_line;
mod refreshes;
mod schedule;
mod system;
