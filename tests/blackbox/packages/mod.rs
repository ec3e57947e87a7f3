//! `package` and `repository`, with the real apt and dnf on packages that the tests build.

mod basics;
mod bounds;
mod failures;
mod foresight;
mod marks;
mod neighbours;
mod reference;
mod repositories;
mod scripts;
mod site;
mod solver;
mod spellings;
