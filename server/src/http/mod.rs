//! HTTPS: connections, who is calling, and the routes.
//!
//! Invariant: a route learns who calls only from [`caller`], which refuses by default and checks
//! expiry and revocation on every request.

mod body;
mod caller;
mod compression;
mod listener;
mod refusal;
mod routes;

pub use listener::{acceptor, bind, serve};
pub use refusal::Refusal;
pub use routes::router;
