//! Cleans what nodes send before it is stored: no private key, and no NUL, which not every
//! database takes.

use cm_diagnostic::private_key::{KEY_LABEL, holds_cut_key_marker};
use serde_json::Value;

use super::{Result, damaged};

const REDACTED: &str = "[redacted: private key]";

pub(super) fn to_json(document: &impl serde::Serialize) -> Result<String> {
    let json = super::to_json(document)?;
    if !json.contains(KEY_LABEL) && !json.contains("\\u0000") {
        return Ok(json);
    }
    super::to_json(&value(serde_json::to_value(document).map_err(damaged)?))
}

pub(super) fn may_have_changed(scrubbed: &str) -> bool {
    scrubbed.contains(REDACTED) || scrubbed.contains('\u{fffd}')
}

/// The whole text goes, because a key may be cut short, indented or part of a diff.
pub(super) fn text(text: &str) -> String {
    if holds_cut_key_marker(text) { REDACTED.to_owned() } else { text.replace('\0', "\u{fffd}") }
}

fn value(original: Value) -> Value {
    match original {
        Value::String(string) => text(&string).into(),
        Value::Array(items) => {
            // A key may come as a list of its lines.
            let holds_key = items.iter().filter_map(Value::as_str).any(holds_cut_key_marker);
            let clean = |item: Value| {
                if holds_key && item.is_string() { REDACTED.into() } else { value(item) }
            };
            items.into_iter().map(clean).collect()
        }
        Value::Object(entries) => {
            entries.into_iter().map(|(key, item)| (text(&key), value(item))).collect()
        }
        scalar => scalar,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_go_in_every_shape_and_the_rest_stays() {
        let begin = format!("-----BEGIN EC {KEY_LABEL}-----");
        let end = format!("-----END EC {KEY_LABEL}-----");
        let document = json!({
            "whole": format!("{begin}\nc2VjcmV0\n{end}\n"),
            "tail": {"diff": format!("+c2VjcmV0\n+{end}")},
            "lines": [begin, "c2VjcmV0", end, 1],
            "prose": "the PRIVATE KEY is missing",
            "nul\0": ["a\0b"],
        });
        let expected = json!({
            "whole": REDACTED,
            "tail": {"diff": REDACTED},
            "lines": [REDACTED, REDACTED, REDACTED, 1],
            "prose": "the PRIVATE KEY is missing",
            "nul\u{fffd}": ["a\u{fffd}b"],
        });
        assert_eq!(to_json(&document).unwrap(), expected.to_string());
    }
}
