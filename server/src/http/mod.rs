//! HTTPS: connections, who is calling, and the routes.
//!
//! Invariant: every route is in one [`table`] that says who may call it, and [`caller`] checks the
//! role, expiry and revocation on every request.

mod body;
mod caller;
mod compression;
mod dashboard;
mod listener;
mod openapi;
mod refusal;
mod routes;
mod table;

pub use caller::Operator;
pub use listener::{bind, most_connections, serve};
pub use refusal::Refusal;
pub use table::router;
