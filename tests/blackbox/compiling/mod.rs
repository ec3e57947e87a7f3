//! `cm compile`, `cm validate`, `cm init` and `cm types`, and what a broken repo does to a run.

mod errors;
mod facts_files;
mod fleet;
mod reference;
mod starter;
mod type_pages;
