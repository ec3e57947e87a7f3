//! Any text gives a manifest whose statements lie inside it, or an error with a position.

#![no_main]

use cm_diagnostic::FileName;
use cm_puppet_syntax::{check_heredoc, parse_expression, parse_manifest, parse_number};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = FileName::new("fuzz.pp");
    match parse_manifest(text, file) {
        Err(error) => assert!(error.location.is_some(), "{error}"),
        Ok(manifest) => {
            let definitions = manifest.definitions.iter().map(|definition| definition.span);
            for span in manifest.body.iter().map(|statement| statement.span).chain(definitions) {
                assert!(text.get(span.start as usize..span.end as usize).is_some(), "{span:?}");
            }
        }
    }
    if let Err(error) = parse_expression(text, file) {
        assert!(error.location.is_some(), "{error}");
    }
    let _ = (parse_number(text), check_heredoc("json", text, file));
});
