//! The lab itself, which every other test on a node relies on; its command; and the demo.

mod command;
mod demo;
mod nodes;
mod systems;
