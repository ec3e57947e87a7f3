//! The values of Puppet's language, and its type system.
//!
//! A value is a [`cm_value::Value`]: undef is null, and what data lacks is an [`Object`].
//!
//! Invariant: what an operator or a constructor computes from a secret is secret, and no error
//! shows one. A value that is only moved keeps its own taint and position.

mod catalog;
pub mod compare;
mod describe;
mod items;
mod limits;
mod new;
mod object;
pub mod operators;
pub mod text;
pub mod time;
pub mod types;
pub mod uri;
pub mod version;

pub use catalog::catalog_json;
pub use describe::describe;
pub use items::{Items, flatten};
pub use limits::{bounded, make_room_for_items};
pub use new::{Caller, new};
pub use object::{Deferred, ErrorValue, Object, Sequence, is_member_name, member};
pub use types::{Alias, Type};
