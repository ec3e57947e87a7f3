//! The text of an EPP template, and the tags around its code.

use super::{Lexed, Lexer, fail};
use crate::token::Kind;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tag {
    /// `<%` or `<%-`
    Code,
    /// `<%=`
    Render,
}

const SPACES: [char; 2] = [' ', '\t'];

impl Lexer<'_> {
    pub(super) fn template(&mut self) -> Lexed {
        self.template_text(false)?;
        self.run()?;
        if self.tag.is_some() {
            self.complete = self.tokens.len();
            let hint = "end it with `%>`; a `#` comment hides any `%>` on its line";
            return fail(self.offset, "the template ends inside a tag", hint);
        }
        Ok(())
    }

    /// `closing` is `%>` or `-%>`.
    pub(super) fn close_tag(&mut self, closing: &str) -> Lexed {
        match self.tag.take() {
            Some(Tag::Render) => self.take(Kind::RenderEnd, closing.len()),
            _ => self.offset += closing.len(),
        }
        self.template_text(closing.starts_with('-'))
    }

    /// Reads up to the next tag with code, and opens it. `trims` says that a `-%>` came before.
    fn template_text(&mut self, mut trims: bool) -> Lexed {
        let start = self.offset;
        let mut text = String::new();
        // Puppet drops the last text of a template that ends with a comment or with `<%%`.
        while self.offset < self.text.len() {
            let rest = if trims { skip_line_end(self.rest()) } else { self.rest() };
            let (plain, tag) = rest.split_once("<%").unzip();
            push_unescaped(&mut text, plain.unwrap_or(rest));
            let Some(tag) = tag else {
                self.offset = self.text.len();
                self.push(Kind::Text, start, text);
                break;
            };
            self.offset = self.text.len() - tag.len();
            trims = false;
            if tag.starts_with('-') || tag.starts_with("#-") {
                text.truncate(text.trim_end_matches(SPACES).len());
            }
            if tag.starts_with('%') {
                self.offset += 1;
                text.push_str("<%");
            } else if tag.starts_with('#') {
                trims = self.template_comment()?;
            } else {
                self.open_tag(start, text);
                break;
            }
        }
        Ok(())
    }

    /// Adds the `text` that began at `start`, and opens the tag whose `<%` has just been read.
    fn open_tag(&mut self, start: usize, text: String) {
        if !text.is_empty() {
            self.push(Kind::Text, start, text);
        }
        let tag = if self.is_at("=") { Tag::Render } else { Tag::Code };
        self.offset += usize::from(tag == Tag::Render || self.is_at("-"));
        if tag == Tag::Render {
            // Puppet places a `<%=` at the start of the text before it.
            self.push(Kind::RenderStart, start, "");
        }
        self.tag = Some(tag);
    }

    /// Skips a comment, and returns whether it ends with `-%>`.
    fn template_comment(&mut self) -> Lexed<bool> {
        let rest = self.rest();
        let mut comments = rest.match_indices("%>").filter_map(|(end, _)| rest.get(..end));
        let Some(comment) = comments.find(|comment| !comment.ends_with('%')) else {
            return fail(self.offset, "this comment is never closed", "end it with `%>`");
        };
        self.offset += comment.len() + 2;
        Ok(comment.ends_with('-'))
    }
}

/// Skips spaces, and then one line break if there is one.
fn skip_line_end(text: &str) -> &str {
    let text = text.trim_start_matches(SPACES);
    let text = text.strip_prefix('\r').unwrap_or(text);
    text.strip_prefix('\n').unwrap_or(text)
}

fn push_unescaped(text: &mut String, written: &str) {
    if written.contains("%%>") {
        text.push_str(&written.replace("%%>", "%>"));
    } else {
        text.push_str(written);
    }
}
