//! Turns byte offsets into lines and columns, at a cost that does not grow with a line's length.

use cm_diagnostic::{FileName, Position};

use crate::ast::Span;

/// The number of characters is noted once for so many bytes.
const STRIDE: usize = 64;

pub(crate) struct Source<'a> {
    file: FileName,
    bytes: &'a [u8],
    /// The offset at which each line after the first starts.
    line_starts: Vec<u32>,
    /// The number of characters before each stride. An ASCII text needs none.
    characters: Option<Vec<u32>>,
}

impl<'a> Source<'a> {
    /// The length of `text` must be less than `u32::MAX`.
    pub(crate) fn new(text: &'a str, file: FileName) -> Self {
        let bytes = text.as_bytes();
        let line_starts = memchr::memchr_iter(b'\n', bytes).map(|end| end as u32 + 1).collect();
        let totals = bytes.chunks(STRIDE).scan(0, |total, stride| {
            *total += count_characters(stride);
            Some(*total)
        });
        let characters =
            if text.is_ascii() { None } else { Some([0].into_iter().chain(totals).collect()) };
        Self { file, bytes, line_starts, characters }
    }

    /// Returns the span of these bytes, with the line and column of the first.
    pub(crate) fn span(&self, start: u32, end: u32) -> Span {
        let lines_above = self.line_starts.partition_point(|&line_start| line_start <= start);
        let line_start = lines_above.checked_sub(1).and_then(|index| self.line_starts.get(index));
        let before_line = self.characters_before(line_start.copied().unwrap_or(0));
        let column = self.characters_before(start).saturating_sub(before_line) + 1;
        Span { start, end, line: lines_above as u32 + 1, column }
    }

    pub(crate) fn position(&self, span: Span) -> Position {
        self.file.at(span.line, span.column)
    }

    pub(crate) fn is_heredoc(&self, span: Span) -> bool {
        self.bytes.get(span.start as usize..).is_some_and(|text| text.starts_with(b"@("))
    }

    fn characters_before(&self, offset: u32) -> u32 {
        let Some(characters) = &self.characters else { return offset };
        let stride = offset as usize / STRIDE;
        let rest = self.bytes.get(stride * STRIDE..offset as usize).unwrap_or_default();
        characters.get(stride).copied().unwrap_or(0) + count_characters(rest)
    }
}

fn count_characters(bytes: &[u8]) -> u32 {
    let is_continuation = |byte: u8| byte & 0b1100_0000 == 0b1000_0000;
    bytes.iter().filter(|&&byte| !is_continuation(byte)).count() as u32
}
