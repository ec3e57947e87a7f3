//! Brings a host to the state that its catalog declares.
//!
//! The modules depend one way. [`program`], `daemon` and `session` call the [`engine`], which asks
//! the gate in [`rollout`] and calls the [`types`] through [`converge`]. The types reach the machine
//! through [`host`]. The run's [`context`] holds the catalog, the options and the [`state`].

#![allow(clippy::disallowed_methods, reason = "the lint is for the modules that turn it on below")]

pub mod change;
pub mod context;
pub mod converge;
mod daemon;
#[cfg_attr(not(test), warn(clippy::disallowed_methods))]
pub mod engine;
pub mod error;
pub mod facts;
#[cfg_attr(not(test), warn(clippy::disallowed_methods))]
mod graph;
pub mod host;
mod mount_table;
pub mod options;
pub mod output;
pub mod program;
#[cfg_attr(not(test), warn(clippy::disallowed_methods))]
mod redact;
#[cfg_attr(not(test), warn(clippy::disallowed_methods))]
pub mod rollout;
mod runtime;
mod session;
pub mod state;
#[cfg_attr(not(test), warn(clippy::disallowed_methods))]
pub mod types;
mod web;
