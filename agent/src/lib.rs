//! Brings a host to the state that its catalog declares.

pub mod client;
pub mod facts;
pub mod mount_table;
