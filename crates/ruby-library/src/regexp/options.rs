//! The letters after a regular expression.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// `i`
    pub ignore_case: bool,
    /// `m`, which lets `.` match a newline.
    pub multiline: bool,
    /// `x`, which ignores whitespace and comments.
    pub extended: bool,
}

impl Options {
    /// The option that this letter names.
    pub(super) fn by_letter(&mut self, letter: char) -> Option<&mut bool> {
        match letter {
            'i' => Some(&mut self.ignore_case),
            'm' => Some(&mut self.multiline),
            'x' => Some(&mut self.extended),
            _ => None,
        }
    }

    /// The letters of the options that are on, or of those that are off.
    pub(super) fn letters(mut self, on: bool) -> String {
        "mix".chars().filter(|letter| self.by_letter(*letter).is_some_and(|it| *it == on)).collect()
    }
}
