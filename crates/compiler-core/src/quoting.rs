//! Quotes one word of a command line.

/// Quotes a word for the command line of an `Exec…=` setting, where `%` and `$` expand even inside quotes.
pub fn systemd_word(word: &str) -> String {
    if is_plain(word, "") {
        return word.to_owned();
    }
    let mut quoted = String::from('"');
    for c in word.chars() {
        match c {
            '%' | '$' => quoted.extend([c, c]),
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c.is_ascii_control() => quoted += &format!("\\x{:02x}", c as u32),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Whether a word needs no quotes, if the characters of `also` are safe too.
pub fn is_plain(word: &str, also: &str) -> bool {
    let is_safe =
        |c: char| c.is_ascii_alphanumeric() || "@+=:,./-_".contains(c) || also.contains(c);
    !word.is_empty() && word.chars().all(is_safe)
}
