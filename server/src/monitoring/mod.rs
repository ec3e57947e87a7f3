//! How the server is watched from outside: its log, its metrics and the alert webhook.

pub mod alerts;
pub mod log;
pub mod metrics;
pub mod plain;
