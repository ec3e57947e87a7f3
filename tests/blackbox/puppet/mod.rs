//! Puppet code, compiled and applied by cm.

mod modules;
mod recorded;
mod site;
mod twins;
mod types;
