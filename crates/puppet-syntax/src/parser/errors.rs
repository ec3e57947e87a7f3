//! Words the parser's errors, with hints for the common slips.

use cm_diagnostic::Diagnostic;

use super::Parser;
use crate::ast::Span;
use crate::token::{Keyword, Kind};

impl Parser<'_> {
    #[cold]
    pub(super) fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source.position(span))
    }

    /// Notes a failed check. The parse goes on, and fails at its end.
    #[cold]
    pub(super) fn refuse(&mut self, span: Span, message: &str, hint: &str) {
        if self.refusal.as_ref().is_none_or(|(earliest, _)| span.start < *earliest) {
            self.refusal = Some((span.start, self.error(span, message).hint(hint)));
        }
    }

    /// `what` is a plural, such as "plans".
    #[cold]
    pub(super) fn unsupported(&self, span: Span, what: &str) -> Diagnostic {
        self.error(span, format!("{what} are not supported"))
    }

    /// The error for the current token, which is not what was `expected`.
    #[cold]
    pub(super) fn unexpected(&self, expected: &str) -> Diagnostic {
        if let Some(failure) = self.lexer_failure.as_ref().filter(|_| self.is_at(Kind::Failure)) {
            return failure.clone().at(self.source.position(self.here()));
        }
        let message = format!("expected {expected}, but found {}", self.token.describe());
        self.error(self.here(), message).maybe_hint(self.slip().map(str::to_owned))
    }

    /// Like `unexpected`, with a hint that gives way to one about the token itself.
    #[cold]
    pub(super) fn unexpected_with_hint(&self, expected: &str, hint: &str) -> Diagnostic {
        let error = self.unexpected(expected);
        if error.hint.is_some() { error } else { error.hint(hint) }
    }

    /// The error for a token that does not close the bracket at the offset `opening`.
    #[cold]
    pub(super) fn unclosed(&self, opening: u32, expected: &str) -> Diagnostic {
        if self.token.kind.starts_statement() && expected.contains("`,`") {
            return self.unexpected_with_hint(expected, "is a `,` missing before this?");
        }
        let error = self.unexpected(expected);
        let line = self.source.span(opening, opening).line;
        if self.is_at(Kind::Failure) || line == self.here().line {
            return error;
        }
        error.note(format!("the bracket on line {line} is still open"))
    }

    /// The error for a token that is not the `=>` after a key or an attribute's name.
    #[cold]
    pub(super) fn missing_arrow(&self) -> Diagnostic {
        if matches!(self.token.kind, Kind::Equals | Kind::Colon) {
            return self.unexpected_with_hint("`=>`", "write `=>` between a name and its value");
        }
        self.unexpected("`=>`")
    }

    /// What the current token, being out of place, was probably meant to be.
    fn slip(&self) -> Option<&'static str> {
        Some(match (self.token.kind, &*self.token.text) {
            (Kind::Unknown, "‘" | "’" | "“" | "”" | "„" | "`" | "´") => {
                "write strings with straight quotes, `'` or `\"`"
            }
            (Kind::Unknown, "&") => "write `and` for `&&`",
            (Kind::Unknown, "\\") => "a statement can go on in the next line without a `\\`",
            (Kind::Pipe, _) if self.next_kind() == Kind::Pipe => "write `or` for `||`",
            (Kind::Keyword(Keyword::Else | Keyword::Elsif), _) => {
                "`else` and `elsif` come straight after the `}` of an `if`"
            }
            _ => return None,
        })
    }
}
