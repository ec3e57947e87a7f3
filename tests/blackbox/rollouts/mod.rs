//! `health` and `rollout`, on a toy service. `etcd/rolling.rs` has them on a real cluster.

mod group;
mod health;
mod server;
