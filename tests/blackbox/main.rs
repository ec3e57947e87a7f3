//! Black-box tests of the real binaries. One test binary, so that lab nodes can be shared.

// A panic is how a test fails, in helpers as well.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod support;

mod access;
mod agent_program;
mod archive;
mod authoring;
mod ca;
mod certificates;
mod cloud;
mod compiling;
mod dashboard;
mod data;
mod distribution;
mod environments;
mod etcd;
mod every_type;
mod facts;
mod file_line;
mod git;
mod host_types;
mod kubernetes;
mod lab;
mod manual;
mod modules;
mod monitoring;
mod operations;
mod other_nodes;
mod outside;
mod packages;
mod plan;
mod puppet;
mod push;
mod released;
mod rollouts;
mod runs;
mod secrets;
mod server;
