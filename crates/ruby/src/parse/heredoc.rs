//! Reads the text of a `<<~` heredoc.
//!
//! The parser takes the indentation off wrongly: it also strips the blanks that follow an
//! interpolation, and stops after one tab. So only the interpolations are taken from it, and the
//! text between them is read from the source again.

use lib_ruby_parser::{Node as Syntax, nodes};

use super::source::Source;

const TAB_WIDTH: usize = 8;

pub enum Part<'a> {
    Text(Vec<u8>),
    Code(&'a Syntax),
}

enum Piece<'a> {
    /// The blanks that start a line, and whether they are all of it.
    Indentation(&'a [u8], bool),
    Written(&'a [u8]),
    Code(&'a Syntax),
}

/// Gives nothing for a heredoc that has another one inside, or the escape of a character's number.
pub fn unindented<'a>(heredoc: &'a nodes::Heredoc, source: &'a Source) -> Option<Vec<Part<'a>>> {
    let is_raw =
        source.bytes(heredoc.expression_l.begin..heredoc.expression_l.end).starts_with(b"<<~'");
    let pieces = pieces(heredoc, source)?;
    let (mut least, mut column) = (usize::MAX, 0);
    for piece in &pieces {
        if let Piece::Indentation(blanks, is_whole_line) = piece {
            column = blanks.iter().fold(column, advance);
            least = if *is_whole_line { least } else { least.min(column) };
            // Ruby counts the blanks of an empty line towards those of the next.
            column = if *is_whole_line && !is_raw { column } else { 0 };
        }
    }
    let part = |piece| match piece {
        Piece::Indentation(blanks, _) => Some(Part::Text(without_columns(blanks, least).to_vec())),
        Piece::Written(text) => unescaped(text, is_raw).map(Part::Text),
        Piece::Code(code) => Some(Part::Code(code)),
    };
    pieces.into_iter().map(part).collect()
}

fn pieces<'a>(heredoc: &'a nodes::Heredoc, source: &'a Source) -> Option<Vec<Piece<'a>>> {
    let (mut offset, mut pieces) = (heredoc.heredoc_body_l.begin, Vec::new());
    let mut starts_line = true;
    for code in heredoc.parts.iter().filter(|part| !matches!(part, Syntax::Str(_))) {
        let (start, end) = (code.expression().begin, code.expression().end);
        let starts_heredoc =
            |signs: &[u8]| matches!(signs, [b'<', b'<', b'~' | b'-' | b'A'..=b'Z']);
        if source.bytes(start..end).windows(3).any(starts_heredoc) {
            return None;
        }
        // The parser leaves the `#` out of `#@name`.
        let start = start.saturating_sub(usize::from(!matches!(code, Syntax::Begin(_))));
        add_lines(source.bytes(offset..start), starts_line, &mut pieces);
        pieces.push(Piece::Code(code));
        (offset, starts_line) = (end, false);
    }
    // What follows the last line break belongs to the line that ends the heredoc.
    let rest = source.bytes(offset..heredoc.heredoc_end_l.begin);
    if let Some(last) = rest.iter().rposition(|byte| *byte == b'\n') {
        add_lines(rest.split_at(last + 1).0, starts_line, &mut pieces);
        pieces.pop();
    }
    Some(pieces)
}

/// A text that ends with a line break gets the empty indentation of the next line too.
fn add_lines<'a>(text: &'a [u8], mut starts_line: bool, pieces: &mut Vec<Piece<'a>>) {
    let next_line = if text.is_empty() || text.ends_with(b"\n") { Some(&[][..]) } else { None };
    for line in text.split_inclusive(|byte| *byte == b'\n').chain(next_line) {
        let blanks =
            line.iter().take_while(|byte| starts_line && matches!(byte, b' ' | b'\t')).count();
        let (blanks, rest) = line.split_at(blanks);
        if starts_line {
            pieces.push(Piece::Indentation(blanks, matches!(rest, b"\n" | b"\r\n")));
        }
        if !rest.is_empty() {
            pieces.push(Piece::Written(rest));
        }
        starts_line = true;
    }
}

fn advance(column: usize, blank: &u8) -> usize {
    if *blank == b'\t' { (column / TAB_WIDTH + 1) * TAB_WIDTH } else { column + 1 }
}

fn without_columns(mut blanks: &[u8], count: usize) -> &[u8] {
    let mut column = 0;
    while let [first, others @ ..] = blanks
        && advance(column, first) <= count
    {
        (blanks, column) = (others, advance(column, first));
    }
    blanks
}

fn unescaped(mut written: &[u8], is_raw: bool) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        written = match written {
            [] => return Some(text),
            [b'\r', rest @ ..] if rest.starts_with(b"\n") => rest,
            [b'\\', b'\n', rest @ ..] | [b'\\', b'\r', b'\n', rest @ ..] if !is_raw => rest,
            [b'\\', b'0'..=b'7' | b'x' | b'u' | b'c' | b'C' | b'M', ..] if !is_raw => return None,
            [b'\\', letter, rest @ ..] if !is_raw => {
                let mut escapes = b"abefnrstv".iter().zip(b"\x07\x08\x1b\x0c\n\r \t\x0b");
                text.push(
                    *escapes.find(|(own, _)| *own == letter).map_or(letter, |(_, byte)| byte),
                );
                rest
            }
            [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
        };
    }
}
