//! Translates ERB to Ruby.
//!
//! Templates rely on the shape of this translation: a comment in one tag hides the rest of the
//! translated line, for example. So the statements and line breaks are those of Ruby's own ERB. Only
//! the template's text is left out, and an empty string stands in its place.

use cm_diagnostic::Diagnostic;

use crate::stop::unsupported;

/// The local that holds the output.
pub const OUTPUT: &str = "_erbout";

#[derive(Default)]
pub struct Translation {
    pub code: String,
    /// Ordered by their place in the code.
    pub anchors: Vec<Anchor>,
    /// The offset in the code of each empty string, and the text that it stands for.
    pub texts: Vec<(usize, String)>,
    pub freezes_strings: bool,
    /// Whether the code's last line has a statement.
    has_statement: bool,
}

/// `length` bytes of the code come from the template. What follows them was added.
pub struct Anchor {
    pub in_code: usize,
    pub in_template: usize,
    pub length: usize,
}

/// A tag's content, with each `%%>` undone.
struct Tag<'a> {
    /// Each piece, with its offset in the template.
    pieces: Vec<(usize, &'a str)>,
    /// The offset after the tag, and after the line break that `-%>` takes.
    end: usize,
    is_closed: bool,
    ends_line: bool,
}

pub fn translate(template: &str) -> Result<Translation, Diagnostic> {
    let mut out = Translation::default();
    out.read_magic_comment(template)?;
    out.start_statement(0);
    out.code += OUTPUT;
    out.code += " = +''";
    let (mut offset, mut text) = (0, String::new());
    while let Some(rest) = template.get(offset..).filter(|rest| !rest.is_empty()) {
        let (mut before, after) = rest.split_at(rest.find("<%").unwrap_or(rest.len()));
        let (tag_start, kind) = (offset + before.len(), after.as_bytes().get(2).copied());
        let unindented = before.trim_end_matches([' ', '\t']);
        // To ERB's scanner, the place after a tag is the start of a line too.
        if kind == Some(b'-') && (unindented.is_empty() || unindented.ends_with('\n')) {
            before = unindented;
        }
        text += before;
        if before == "\n" {
            out.put_text(&mut text, offset);
        }
        if after.is_empty() {
            break;
        }
        let has_kind = matches!(kind, Some(b'-' | b'=' | b'#' | b'%'));
        let content_start = tag_start + if has_kind { 3 } else { 2 };
        if kind == Some(b'%') {
            text += "<%";
            offset = content_start;
            continue;
        }
        out.put_text(&mut text, offset);
        let tag = read_tag(template, content_start);
        match kind {
            _ if !tag.is_closed => text.extend(tag.pieces.iter().map(|(_, piece)| *piece)),
            Some(b'#') => {}
            Some(b'=') => out.put_value(&tag, tag_start),
            _ => out.put_code(&tag, tag_start),
        }
        if tag.ends_line {
            out.end_line();
        }
        offset = tag.end;
    }
    out.put_text(&mut text, offset);
    out.start_statement(template.trim_end().len().saturating_sub(1));
    out.code += OUTPUT;
    Ok(out)
}

fn read_tag(template: &str, mut offset: usize) -> Tag<'_> {
    let mut pieces = Vec::new();
    loop {
        let rest = template.get(offset..).unwrap_or_default();
        let Some((content, after)) = rest.split_once("%>") else {
            pieces.push((offset, rest));
            return Tag { pieces, end: template.len(), is_closed: false, ends_line: false };
        };
        let end = template.len() - after.len();
        if content.ends_with('%') {
            pieces.extend([(offset, content), (end - 1, ">")]);
            offset = end;
            continue;
        }
        let Some(content) = content.strip_suffix('-') else {
            pieces.push((offset, content));
            return Tag { pieces, end, is_closed: true, ends_line: false };
        };
        pieces.push((offset, content));
        let line_break = ["\n", "\r\n"].into_iter().find(|ending| after.starts_with(ending));
        let ends_line = line_break.is_some() || after.is_empty();
        return Tag {
            pieces,
            end: end + line_break.map_or(0, str::len),
            is_closed: true,
            ends_line,
        };
    }
}

impl Translation {
    fn read_magic_comment(&mut self, template: &str) -> Result<(), Diagnostic> {
        let first_line = template.lines().next().unwrap_or_default();
        let Some((comment, _)) = first_line.strip_prefix("<%#").and_then(|l| l.rsplit_once("%>"))
        else {
            return Ok(());
        };
        let comment = comment.to_ascii_lowercase().replace('_', "-");
        let setting = |name: &str| {
            let value = comment.split_once(name)?.1.trim_start().strip_prefix([':', '='])?;
            value.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next()
        };
        self.freezes_strings = setting("frozen-string-literal") == Some("true");
        match setting("coding") {
            Some(name)
                if !name.is_empty() && !name.starts_with("utf-8") && !template.is_ascii() =>
            {
                Err(unsupported(format_args!("the encoding `{name}`")))
            }
            _ => Ok(()),
        }
    }

    fn start_statement(&mut self, in_template: usize) {
        if std::mem::replace(&mut self.has_statement, true) {
            self.code += "; ";
        }
        self.anchors.push(Anchor { in_code: self.code.len(), in_template, length: 0 });
    }

    fn end_line(&mut self) {
        self.code.push('\n');
        self.has_statement = false;
    }

    fn put_text(&mut self, text: &mut String, in_template: usize) {
        if text.is_empty() {
            return;
        }
        self.start_statement(in_template);
        self.code.extend([OUTPUT, ".<< "]);
        let ending = if text.contains('\n') { "\n" } else { "" };
        self.texts.push((self.code.len(), std::mem::take(text)));
        self.code.extend(["\"\".freeze", ending]);
    }

    fn put_value(&mut self, tag: &Tag, in_template: usize) {
        self.start_statement(in_template);
        self.code.extend([OUTPUT, ".<<(("]);
        self.copy(tag);
        self.code += ").to_s)";
    }

    fn put_code(&mut self, tag: &Tag, in_template: usize) {
        self.start_statement(in_template);
        self.copy(tag);
        if tag.pieces.last().is_some_and(|(_, piece)| piece.ends_with('\n')) {
            self.has_statement = false;
        }
    }

    fn copy(&mut self, tag: &Tag) {
        for &(in_template, piece) in &tag.pieces {
            let in_code = self.code.len();
            self.anchors.push(Anchor { in_code, in_template, length: piece.len() });
            self.code += piece;
        }
    }
}
