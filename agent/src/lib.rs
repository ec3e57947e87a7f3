//! Brings a host to the state that its catalog declares.
//!
//! The modules depend one way: [`program`], `daemon` and `session` call the [`engine`], which calls the
//! [`types`] through [`converge`]. They reach the machine through [`host`], which keeps the [`state`].

#![allow(clippy::disallowed_methods, reason = "the lint is for the two modules below")]

pub mod change;
pub mod converge;
mod daemon;
#[cfg_attr(not(test), warn(clippy::disallowed_methods))]
pub mod engine;
pub mod error;
pub mod facts;
mod graph;
pub mod host;
mod mount_table;
pub mod options;
pub mod output;
pub mod program;
mod redact;
pub mod rollout;
mod session;
pub mod state;
#[cfg_attr(not(test), warn(clippy::disallowed_methods))]
pub mod types;
mod web;
