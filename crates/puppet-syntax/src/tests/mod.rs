//! The crate's tests. The expected trees, places and verdicts are those of Puppet 7.23.

mod limits;
mod outline;
mod refusals;
mod strings;
mod templates;
mod trees;

use cm_diagnostic::{Diagnostic, FileName};

use crate::ast::Manifest;

fn file() -> FileName {
    FileName::new("test.pp")
}

fn parse(text: &str) -> Result<Manifest, Diagnostic> {
    crate::parse_manifest(text, file())
}

fn line(error: &Diagnostic) -> u32 {
    error.location.as_ref().unwrap().line
}

#[track_caller]
fn assert_outlines(table: &[(&str, &str)]) {
    for (text, expected) in table {
        let manifest = parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        assert_eq!(outline::all(&manifest.body), *expected, "{text}");
    }
}
