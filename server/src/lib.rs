//! `cm-server`: enrols nodes, compiles their catalogs, and keeps their facts and reports.
//!
//! The tokio threads only move bytes. Compiles run behind [`compile_queue`], and deploys on
//! blocking threads, so health checks, enrolment and reports are answered however busy it is.
//!
//! The layers depend one way: [`http`] calls the services, and they call the [`store`]. A service is
//! a struct that holds what it needs, and [`start`] puts them together.

mod ca;
mod check_in;
mod compile_queue;
mod context;
mod environment;
mod error;
mod housekeeping;
mod http;
mod log;
mod maintenance;
mod monitoring;
mod named_ca;
mod operator;
mod push;
mod registry;
mod rollout;
mod settings;
mod shutdown;
mod slots;
mod start;
mod storage;
mod store;
mod webhook;

pub use settings::Args;
pub use start::run;
