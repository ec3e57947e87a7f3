//! Writing modules: script types, `cm module new`, `test` and `doc`, and the bundled modules.

mod bundled;
mod commands;
mod script_types;
