//! Any text gives a template or an error with a position, and a text without tags is kept as it is.

#![no_main]

use cm_diagnostic::FileName;
use cm_puppet_syntax::ast::ExpressionKind;
use cm_puppet_syntax::parse_template;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match parse_template(text, FileName::new("fuzz.epp")) {
        Err(error) => assert!(error.location.is_some(), "{error}"),
        Ok(template) => {
            for statement in &template.body {
                let span = statement.span;
                assert!(text.get(span.start as usize..span.end as usize).is_some(), "{span:?}");
                if !text.contains('%') {
                    assert_eq!(statement.kind, ExpressionKind::RenderText(text.to_owned()));
                }
            }
        }
    }
});
