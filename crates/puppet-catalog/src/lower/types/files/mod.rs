//! The types that manage files, their lines, and what is fetched into them.

pub mod archive;
pub mod concat;
pub mod file;
pub mod file_line;
pub mod fragment;
mod glob;
mod mode;
mod pattern;
pub mod properties;
mod source;
pub mod vcsrepo;
