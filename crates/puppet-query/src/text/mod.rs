//! Reads the two query languages that are text, and gives PuppetDB's nested lists.

mod pql;
mod puppetdbquery;

use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;
pub use pql::pql;
pub use puppetdbquery::{Subject, condition};
use serde_json::Value as Json;

use crate::Result;

const DEEPEST_NESTING: usize = 50;

/// The text that is still to be read. Every method skips the white space before what it takes.
struct Scanner<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Scanner<'a> {
    /// Reads all of `text` with `read`.
    fn whole(text: &'a str, read: impl FnOnce(&mut Self) -> Result<Json>) -> Result<Json> {
        let mut scanner = Self { rest: text, depth: 0 };
        let query = read(&mut scanner)?;
        if scanner.rest.trim().is_empty() {
            Ok(query)
        } else {
            Err(scanner.expected("nothing more"))
        }
    }

    fn sees(&self, sign: &str) -> bool {
        self.rest.trim_start().starts_with(sign)
    }

    /// Takes a sign, or a word that does not go on.
    fn takes(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        let rest =
            rest.filter(|rest| !token.ends_with(is_in_word) || !rest.starts_with(is_in_word));
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn takes_one_of(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.takes(token))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.takes(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn take_while(&mut self, belongs: impl FnMut(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(belongs);
        &text[..text.len() - self.rest.len()]
    }

    /// Takes a string in either kind of quotes. Double quotes have the escapes of JSON.
    fn quoted(&mut self) -> Result<Option<String>> {
        let text = self.rest.trim_start();
        let Some(quote) = text.chars().next().filter(|it| "'\"".contains(*it)) else {
            return Ok(None);
        };
        let mut is_escaped = false;
        let end = text[1..].find(|letter| {
            let ends = letter == quote && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
            ends
        });
        let end = end.ok_or_else(|| self.expected("a string that ends"))? + 1;
        let string = match quote {
            '"' => serde_json::from_str(&text[..=end])
                .map_err(|_| self.expected("a string with valid escapes"))?,
            _ => text[1..end].replace("\\'", "'"),
        };
        self.rest = &text[end + 1..];
        Ok(Some(string))
    }

    /// Reads `part`s with `operator` between them. A single one stands for itself.
    fn joined(
        &mut self,
        operator: &str,
        mut part: impl FnMut(&mut Self) -> Result<Json>,
    ) -> Result<Json> {
        let first = part(self)?;
        if !self.takes(operator) {
            return Ok(first);
        }
        let mut all = vec![operator.into(), first, part(self)?];
        while self.takes(operator) {
            all.push(part(self)?);
        }
        Ok(all.into())
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Json>) -> Result<Json> {
        meter::check()?;
        if self.depth == DEEPEST_NESTING {
            return Err(Diagnostic::error(format!(
                "the query nests more than {DEEPEST_NESTING} levels deep"
            )));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let place = match self.rest.trim().chars().take(30).collect::<String>() {
            next if next.is_empty() => "at its end".to_owned(),
            next => format!("at `{next}`"),
        };
        Diagnostic::error(format!("the query needs {what} {place}"))
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == ':'
}

/// Makes a list of its parts without copying them, as `json!` would.
fn list<const N: usize>(parts: [Json; N]) -> Json {
    Json::Array(parts.into())
}

/// `!=` and `!~` are the negations of `=` and `~`.
fn comparison(operator: &str, field: Json, value: Json) -> Json {
    match operator.strip_prefix('!') {
        Some(plain) => list(["not".into(), list([plain.into(), field, value])]),
        None => list([operator.into(), field, value]),
    }
}
