//! The Ruby code that is parsed, and the way back from its offsets to what the user wrote.

use std::ops::Range;

use cm_diagnostic::{Diagnostic, FileName, Position};

use super::erb::{Translation, translate};

/// Further along a line, bytes are counted as columns. Else a file of one line would be counted
/// again for each of its calls.
const EXACT_COLUMNS: usize = 1000;

pub struct Source<'a> {
    written: &'a str,
    start: Position,
    line_starts: Vec<usize>,
    translation: Option<Translation>,
}

impl<'a> Source<'a> {
    pub fn of_script(text: &'a str, file: FileName) -> Self {
        Self::new(text, file.at(1, 1), None)
    }

    pub fn of_template(text: &'a str, start: Position) -> Result<Self, Diagnostic> {
        Ok(Self::new(text, start, Some(translate(text)?)))
    }

    fn new(written: &'a str, start: Position, translation: Option<Translation>) -> Self {
        let later_lines = written.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = [0].into_iter().chain(later_lines).collect();
        Self { written, start, line_starts, translation }
    }

    pub fn code(&self) -> &str {
        self.translation.as_ref().map_or(self.written, |translation| &translation.code)
    }

    /// The code's bytes in a range that the parser gave.
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        self.code().as_bytes().get(range).unwrap_or_default()
    }

    pub fn translation(&self) -> Option<&Translation> {
        self.translation.as_ref()
    }

    /// The first of a template's texts that stands within this range of the code, and its offset.
    pub fn text_within(&self, range: Range<usize>) -> Option<(usize, &str)> {
        let texts = &self.translation.as_ref()?.texts;
        let (offset, text) = texts.get(texts.partition_point(|(own, _)| *own < range.start))?;
        if range.contains(offset) { Some((*offset, text)) } else { None }
    }

    /// Where the code at this offset was written.
    pub fn position(&self, in_code: usize) -> Position {
        let anchor = self.translation.as_ref().and_then(|Translation { anchors, .. }| {
            anchors.get(anchors.partition_point(|own| own.in_code <= in_code).checked_sub(1)?)
        });
        let offset = anchor.map_or(in_code, |anchor| {
            anchor.in_template + (in_code - anchor.in_code).min(anchor.length)
        });
        let offset = offset.min(self.written.len().saturating_sub(1));
        let line = self.line_starts.partition_point(|start| *start <= offset).saturating_sub(1);
        let line_start = self.line_starts.get(line).copied().unwrap_or_default();
        let column = match self.written.get(line_start..offset) {
            Some(before) if before.len() <= EXACT_COLUMNS => before.chars().count(),
            _ => offset - line_start,
        };
        let add =
            |first: u32, more: usize| first.saturating_add(more.try_into().unwrap_or(u32::MAX));
        let first_column = if line == 0 { self.start.column } else { 1 };
        self.start.file.at(add(self.start.line, line), add(first_column, column))
    }
}
