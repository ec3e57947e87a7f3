//! `package` and `repository`, with the real apt and dnf on packages that the tests build.

mod basics;
mod failures;
mod reference;
mod repositories;
mod scripts;
mod site;
mod solver;
