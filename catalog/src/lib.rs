//! The contract between server and agent.
