//! The types that manage a host's commands, services, packages, accounts and tables.

pub mod cron;
pub mod exec;
pub mod group;
pub mod host;
pub mod mount;
pub mod package;
pub mod service;
pub mod ssh_authorized_key;
pub mod user;
