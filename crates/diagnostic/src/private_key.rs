//! Recognises a PEM, OpenSSH or PGP private key by its marker lines: `BEGIN` or `END` and a label
//! such as `RSA PRIVATE KEY`, between two runs of five dashes.
//!
//! There are three tests because a false alarm has three prices: in the compiler it makes a value
//! and all that is made from it secret, in the agent it also gives a new file the mode 0600, and in
//! the server's store it only hides a text.

/// These words are in the first and the last line of every kind of private key.
pub const KEY_LABEL: &str = "PRIVATE KEY";
const DASHES: &str = "-----";

/// Whether `text` holds the whole first line of a key.
pub fn holds_private_key(text: &str) -> bool {
    text.contains(KEY_LABEL)
        && text
            .split("-----BEGIN ")
            .skip(1)
            .any(|rest| rest.split_once(DASHES).is_some_and(|(label, _)| label.contains(KEY_LABEL)))
}

/// Whether `bytes` hold the end of a key's first or last line, as a part of a key may.
pub fn holds_key_marker(bytes: &[u8]) -> bool {
    has_label_before(DASHES, &String::from_utf8_lossy(bytes))
}

/// Like [`holds_key_marker`], but the line may be cut short after two of its last dashes.
pub fn holds_cut_key_marker(text: &str) -> bool {
    has_label_before("--", text)
}

fn has_label_before(dashes: &str, text: &str) -> bool {
    // PGP's label is `PGP PRIVATE KEY BLOCK`.
    let ends_line = |rest: &str| rest.strip_prefix(" BLOCK").unwrap_or(rest).starts_with(dashes);
    text.contains(KEY_LABEL) && text.split(KEY_LABEL).skip(1).any(ends_line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answers(text: &str) -> [bool; 3] {
        [holds_private_key(text), holds_key_marker(text.as_bytes()), holds_cut_key_marker(text)]
    }

    #[test]
    fn each_test_needs_its_own_part_of_a_marker_line() {
        for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
            assert_eq!(answers(&format!("bundle\n-----BEGIN {label}-----\nAAAA")), [true; 3]);
            assert_eq!(answers(&format!("AAAA\n-----END {label}-----")), [false, true, true]);
            assert_eq!(answers(&format!("AAAA\n-----END {label}--")), [false, false, true]);
            assert_eq!(answers(&format!("the {label} is missing")), [false; 3]);
        }
        assert!(!holds_private_key("-----BEGIN CERTIFICATE-----\nnot a PRIVATE KEY-----"));
    }
}
