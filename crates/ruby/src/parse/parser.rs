//! Runs `lib-ruby-parser` on code that may be hostile.
//!
//! That parser cannot be interrupted, panics on some input, takes quadratic time for some, and
//! recurses as deep as its tree is. So the code is weighed first, and gets a stack that fits it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cm_diagnostic::Diagnostic;
use lib_ruby_parser::source::{Decoder, DecoderResult, InputError, MagicCommentKind};
use lib_ruby_parser::{Node, Parser, ParserOptions, ParserResult};

use super::source::Source;
use crate::tree::Script;

/// The size of a file's code. A template's text does not count.
const LARGEST_CODE: usize = 512 << 10;

/// About a second of the parser's comparisons.
const MOST_WORK: usize = 200_000_000;

/// Each byte can nest the tree one level deeper.
const STACK_FOR_A_BYTE: usize = 1 << 10;

/// The stack for lowering the deepest tree that is allowed.
const STACK_FOR_LOWERING: usize = 4 << 20;

/// Gets the tree, and whether the file asks for frozen string literals.
type Lower<'a> = &'a mut dyn FnMut(Option<&Node>, bool) -> Result<Script, Diagnostic>;

pub fn with_syntax(source: &Source, lower: Lower) -> Result<Script, Diagnostic> {
    let (code, start) = (source.code(), source.position(0));
    if code.len() > LARGEST_CODE || work_for(code) > MOST_WORK {
        let error = Diagnostic::error("this Ruby code is too large to parse").at(start);
        return Err(error.hint("split it, or move its data to Hiera"));
    }
    let stack = STACK_FOR_LOWERING + code.len() * STACK_FOR_A_BYTE;
    stacker::maybe_grow(stack, stack, || {
        let parsed = catch_unwind(AssertUnwindSafe(|| parse(code))).map_err(|_| {
            let error = Diagnostic::error("the Ruby parser fails on this code").at(start);
            error.hint("check its syntax with `ruby -c`")
        })?;
        if let Some(error) = parsed.diagnostics.iter().find(|finding| finding.is_error()) {
            let message = format!("invalid Ruby: {}", error.render_message());
            return Err(Diagnostic::error(message).at(source.position(error.loc.begin)));
        }
        let freezes_strings = match source.translation() {
            Some(translation) => translation.freezes_strings,
            None => parsed.magic_comments.iter().any(|comment| {
                let value = source.bytes(comment.value_l.begin..comment.value_l.end);
                comment.kind == MagicCommentKind::FrozenStringLiteral
                    && value.eq_ignore_ascii_case(b"true")
            }),
        };
        lower(parsed.ast.as_deref(), freezes_strings)
    })
}

fn parse(code: &str) -> ParserResult {
    // All encodings that Ruby allows for code agree on ASCII.
    let decoder = Decoder::new(Box::new(|encoding, bytes| {
        if bytes.is_ascii() {
            DecoderResult::Ok(bytes)
        } else {
            DecoderResult::Err(InputError::UnsupportedEncoding(encoding))
        }
    }));
    let options =
        ParserOptions { buffer_name: String::new(), decoder: Some(decoder), record_tokens: false };
    Parser::new(code, options).do_parse()
}

/// An upper bound on the parser's quadratic work. It compares all keys of a hash with each other,
/// walks a whole chain of conditions at each link, and copies all locals at each block.
fn work_for(code: &str) -> usize {
    let signs = |signs: &[&str]| signs.iter().map(|sign| code.matches(sign).count()).sum::<usize>();
    let words = |words: &[&str]| {
        code.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| words.contains(word)).count()
    };
    let (commas, links) = (signs(&[","]), signs(&["&&", "||"]) + words(&["and", "or"]));
    let (locals, blocks) = (commas + signs(&["="]), signs(&["{"]) + words(&["do"]));
    commas * commas + links * links + locals * blocks * 10
}
