//! What each of Puppet's types becomes.

mod files;
mod system;
