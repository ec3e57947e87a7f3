//! Throwaway Debian hosts with a real systemd, apt and private network.
//!
//! A [`Lab`] is one process, the hub, that owns private mount, network, PID and cgroup
//! namespaces. Each [`Node`] is a `systemd-nspawn` container in them, on an overlay of a cached
//! image. The steps that are nothing but system commands are the shell scripts in `scripts/`. A
//! [`Site`] is the lab of a control repo: the nodes of its `lab.yaml`, and a server for them.
//!
//! Invariant: the host gains no mount, link or route, and no packet leaves a lab. All that a lab
//! has outside its namespaces is one directory and one cgroup, which go when the hub ends.

mod config;
mod error;
mod host;
mod hub;
mod image;
mod lab;
mod node;
mod programs;
mod site;
mod spec;
mod system;

pub use config::{Config, SERVER};
pub use error::{Error, Result};
pub use host::is_root;
pub use image::Images;
pub use lab::Lab;
pub use node::Node;
pub use programs::Programs;
pub use site::Site;
pub use spec::{Bind, NodeSpec};
pub use system::{System, UnknownSystem};
