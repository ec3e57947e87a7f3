//! HTTPS: connections, who is calling, and the routes.
//!
//! Invariant: every route is in one [`table`] that says who may call it, and [`caller`] checks the
//! role, expiry and revocation on every request.

mod body;
mod caller;
mod compression;
mod dashboard;
mod error_response;
mod gate;
mod listener;
mod memory;
mod openapi;
mod rate;
mod repeats;
mod router;
mod routes;
mod server;
mod table;
mod viewer;
mod who;

pub use listener::{bind, most_connections, serve};
pub use memory::RequestMemory;
pub use rate::AnonymousRate;
pub use repeats::Turns;
pub use router::router;
pub use server::Server;
