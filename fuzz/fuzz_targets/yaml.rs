//! Any text gives a value or an error with a position, and a value survives being written and read.

#![no_main]

use cm_diagnostic::FileName;
use cm_value::Secrets;
use cm_value::yaml::{read_data, read_manifest, to_yaml};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = FileName::new("fuzz.yaml");
    if let Err(error) = read_manifest(text, file) {
        assert!(error.location.is_some(), "{error}");
    }
    match read_data(text, file) {
        Err(error) => assert!(error.location.is_some(), "{error}"),
        // Aliases can make a value so large that writing it would only slow the search.
        Ok(document) if document.root.weight() > 1 << 16 => {}
        Ok(document) => {
            let written = to_yaml(&document.root, Secrets::Show);
            let again = read_data(&written, file).unwrap_or_else(|e| panic!("{e}\n{written}"));
            assert!(again.root == document.root, "{written}");
        }
    }
});
