//! Lowers numbers, strings, symbols, regular expressions, arrays, hashes and ranges.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::{Kind, Value};
use lib_ruby_parser::{Node as Syntax, nodes};
use num_bigint::BigInt;

use super::heredoc::{Part, unindented};
use super::lower::Lowering;
use crate::tree::{Call, Node};

/// Reading a number takes time that is quadratic in its digits.
const MOST_DIGITS: usize = 10_000;

impl<'a> Lowering<'a> {
    pub fn literal(&mut self, syntax: &'a Syntax) -> Option<Node> {
        use Syntax as S;
        Some(match syntax {
            S::Nil(_) => Node::Nil,
            S::True(_) => Node::Bool(true),
            S::False(_) => Node::Bool(false),
            S::Int(number) => integer(&number.value)?,
            S::Float(number) => Node::Float(number.value.replace('_', "").parse().ok()?),
            S::Line(_) => Node::Int(self.position(syntax).line.into()),
            S::File(_) => {
                let path =
                    format!("/{}", self.position(syntax).file.as_str().trim_start_matches('/'));
                self.string(path.into_bytes(), syntax)
            }
            S::Str(_) | S::Dstr(_) | S::Heredoc(_) => {
                self.text(std::slice::from_ref(syntax), syntax)
            }
            S::Sym(symbol) => Node::Symbol(symbol.name.to_string().ok()?.into()),
            S::Dsym(symbol) => {
                let text = self.text(&symbol.parts, syntax);
                Node::Call(Box::new(Call::new(Some(text), "to_sym", self.position(syntax))))
            }
            S::Regexp(regexp) => self.regexp(regexp, syntax),
            S::Array(array) => Node::Array(self.all(&array.elements)),
            S::Splat(splat) => Node::Splat(Box::new(self.maybe(&splat.value))),
            S::Hash(nodes::Hash { pairs, .. }) | S::Kwargs(nodes::Kwargs { pairs, .. }) => {
                let entries = pairs.iter().map(|entry| match entry {
                    S::Pair(pair) => (Some(self.lower(&pair.key)), self.lower(&pair.value)),
                    S::Kwsplat(splat) => (None, self.lower(&splat.value)),
                    other => (None, self.lower(other)),
                });
                Node::Hash(entries.collect())
            }
            S::Irange(nodes::Irange { left, right, .. })
            | S::Erange(nodes::Erange { left, right, .. }) => Node::Range {
                ends: Box::new([self.maybe(left), self.maybe(right)]),
                is_exclusive: matches!(syntax, S::Erange(_)),
            },
            _ => return None,
        })
    }

    fn string(&self, bytes: Vec<u8>, syntax: &Syntax) -> Node {
        let value = match String::from_utf8(bytes) {
            Ok(text) => Value::from(text),
            Err(error) => Value::new(Kind::Binary(error.into_bytes().into())),
        };
        let value = Box::new(value.at(self.position(syntax)));
        Node::String { value, is_frozen: self.freezes_strings }
    }

    /// A string of these parts.
    fn text(&mut self, written: &'a [Syntax], syntax: &'a Syntax) -> Node {
        let mut parts = Vec::new();
        for part in written {
            if let Err(what) = self.add_parts(part, &mut parts) {
                return self.unsupported(what, syntax);
            }
        }
        let (mut nodes, mut text) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Part::Text(more) => text.extend(more),
                Part::Code(code) => {
                    if !text.is_empty() {
                        nodes.push(self.string(std::mem::take(&mut text), syntax));
                    }
                    nodes.push(self.lower(code));
                }
            }
        }
        if nodes.is_empty() {
            return self.string(text, syntax);
        }
        if !text.is_empty() {
            nodes.push(self.string(text, syntax));
        }
        Node::Interpolation(nodes.into())
    }

    /// The error says what is not supported.
    fn add_parts(
        &mut self,
        syntax: &'a Syntax,
        parts: &mut Vec<Part<'a>>,
    ) -> Result<(), &'static str> {
        const ACROSS_TAGS: &str = "a string that goes on in the next tag";
        let (start, end) = (syntax.expression().begin, syntax.expression().end);
        let inner = match syntax {
            Syntax::Str(literal) => {
                parts.push(Part::Text(match self.source.text_within(start..end) {
                    Some((offset, text)) if offset == start && end == start + 2 => text.into(),
                    Some(_) => return Err(ACROSS_TAGS),
                    None => literal.value.raw.clone(),
                }));
                return Ok(());
            }
            Syntax::Heredoc(heredoc) if self.source.bytes(start..end).starts_with(b"<<~") => {
                let (body, own) = (heredoc.heredoc_body_l, unindented(heredoc, self.source));
                parts
                    .extend(own.ok_or("a `<<~` heredoc with a numeric escape or another heredoc")?);
                return self
                    .source
                    .text_within(body.begin..body.end)
                    .map_or(Ok(()), |_| Err(ACROSS_TAGS));
            }
            Syntax::Heredoc(nodes::Heredoc { parts, .. })
            | Syntax::Dstr(nodes::Dstr { parts, .. }) => parts,
            code => {
                parts.push(Part::Code(code));
                return Ok(());
            }
        };
        let add_all =
            |this: &mut Self| inner.iter().try_for_each(|part| this.add_parts(part, parts));
        self.deeper(syntax, add_all).unwrap_or(Ok(()))
    }

    fn regexp(&mut self, literal: &'a nodes::Regexp, syntax: &'a Syntax) -> Node {
        let flags = match literal.options.as_deref() {
            Some(Syntax::RegOpt(flags)) => flags.options.as_deref().unwrap_or_default(),
            _ => "",
        };
        let (ignore_case, multiline) = (flags.contains('i'), flags.contains('m'));
        let options = Options { ignore_case, multiline, extended: flags.contains('x') };
        let pattern = self.text(&literal.parts, syntax);
        let fixed = if let Node::String { value, .. } = &pattern { value.as_str() } else { None };
        let refused = if fixed.is_some() { "esn" } else { "esno" };
        if let Some(flag) = flags.chars().find(|flag| refused.contains(*flag)) {
            return self
                .unsupported(format_args!("the flag `{flag}` of a regular expression"), syntax);
        }
        match fixed.map(|pattern| Regexp::new(pattern, options)) {
            None => Node::InterpolatedRegexp(Box::new(pattern), options),
            Some(Ok(regexp)) => Node::Regexp(Box::new(regexp)),
            Some(Err(error)) => {
                let is_valid_ruby = error.is_unsupported() || error.is_limit();
                let error = Diagnostic::from(error).at(self.position(syntax));
                if !is_valid_ruby {
                    return self.refuse_file(error);
                }
                self.findings.add(error.clone());
                Node::Unsupported(error)
            }
        }
    }
}

fn integer(written: &str) -> Option<Node> {
    let digits = written.trim_start_matches(['-', '+']).replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0b", rest)) => (2, rest),
        Some(("0o", rest)) => (8, rest),
        Some(("0d", rest)) => (10, rest),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits.as_str()),
    };
    if digits.len() > MOST_DIGITS {
        return None;
    }
    let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix)?;
    let number = if written.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(&number).map_or_else(|_| Node::Big(Box::new(number)), Node::Int))
}
