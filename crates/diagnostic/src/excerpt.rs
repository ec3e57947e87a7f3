//! The source line that is shown beside a message.
//!
//! Invariant: only that one line is quoted, and it is masked wherever it could hold a secret.

use serde::{Deserialize, Serialize};

/// How much of the source line may be shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Excerpt {
    #[default]
    Line,
    /// The line may hold a secret, so only its key and punctuation are shown. Any kind that a later
    /// version adds is read as this one.
    #[serde(other)]
    Masked,
}

impl Excerpt {
    pub(crate) fn is_whole(&self) -> bool {
        *self == Self::Line
    }

    /// The line of `text` with this `number`, as it may be shown.
    pub fn of(self, text: &str, number: u32) -> Option<String> {
        let mut in_private_key = false;
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        for line in lines.by_ref().take((number as usize).checked_sub(1)?) {
            if line.contains("PRIVATE KEY-----") {
                in_private_key = !line.contains("-----END");
            }
        }
        let line = lines.next()?;
        // A line that opens a flow collection can hold any number of other keys' values.
        let is_flow = line.trim_start().starts_with("{\"");
        let hide =
            self == Self::Masked || is_flow || in_private_key || line.contains("PRIVATE KEY");
        Some(if hide { mask(line) } else { line.to_owned() })
    }
}

/// Keeps a leading `key:` and YAML's own punctuation, which is what most syntax errors are about.
fn mask(line: &str) -> String {
    let is_key = |key: &str| {
        let key = key.trim_start().trim_start_matches("- ");
        key.chars().all(|c| c.is_alphanumeric() || "_-:.".contains(c))
    };
    let key_end = line
        .find(": ")
        .or(line.strip_suffix(':').map(str::len))
        .filter(|end| is_key(&line[..*end]))
        .unwrap_or(0);
    let (key, value) = line.split_at(key_end);
    let masked = value.chars().map(|c| if " \t\"':,[]{}".contains(c) { c } else { '*' });
    key.chars().chain(masked).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_masked_line_keeps_its_key_and_shape_only() {
        assert_eq!(mask("  db::password: \"hunter2!"), "  db::password: \"********");
        assert_eq!(mask("db:"), "db:");
        assert_eq!(mask("  hunter2 and: more"), "  ******* ***: ****");
    }
}
