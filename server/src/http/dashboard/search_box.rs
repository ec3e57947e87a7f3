//! The language of the box that searches nodes.

use cm_api::NodeFilter;

pub fn filter(text: &str, status: &str) -> Result<NodeFilter, String> {
    let mut filter = NodeFilter::default();
    for word in joined_at_signs(words(text)) {
        let (start, rest) =
            word.split_at(word.find([':', '[', '=', '!', '<', '>']).unwrap_or(word.len()));
        match rest.chars().next() {
            None if word.contains(['*', '?']) => filter.add("name", &word),
            None => filter.add("name", &format!("*{word}*")),
            Some('[') => filter.add("resource", &word),
            Some(':') if rest.starts_with("::") && word.ends_with(']') => {
                filter.add("resource", &word)
            }
            Some(':') if rest.starts_with("::") => filter.add("class", &word),
            Some(':') => filter.add(if start == "env" { "environment" } else { start }, &rest[1..]),
            Some(_) => filter.add("fact", &word),
        }?;
    }
    if !status.is_empty() {
        filter.statuses = vec![status.parse()?];
    }
    Ok(filter)
}

/// Makes one word of `cpus >= 8`. A sign that touches only its name, as in `rack=`, tests for the
/// empty text.
fn joined_at_signs(words: Vec<String>) -> Vec<String> {
    const SIGNS: [char; 4] = ['=', '!', '<', '>'];
    let (mut joined, mut awaits_value) = (Vec::<String>::new(), false);
    for word in words {
        let is_sign = word.trim_start_matches(SIGNS).is_empty();
        let is_open =
            is_sign || word.ends_with(['<', '>']) || word.ends_with("<=") || word.ends_with(">=");
        let is_open = is_open && !word.contains(':');
        match joined.last_mut() {
            Some(last) if awaits_value || word.starts_with(SIGNS) => last.push_str(&word),
            _ => joined.push(word),
        }
        awaits_value = is_open && !awaits_value;
    }
    joined
}

/// Spaces separate words, except in "quotes", where `\` escapes, and in a resource's brackets.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let (mut is_quoted, mut depth, mut chars) = (false, 0_usize, text.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' if depth == 0 => is_quoted = !is_quoted,
            '\\' if is_quoted => word.extend(chars.next()),
            _ if is_quoted => word.push(c),
            _ if c.is_whitespace() && depth == 0 => words.push(std::mem::take(&mut word)),
            _ => {
                depth = (depth + usize::from(c == '[')).saturating_sub(usize::from(c == ']'));
                word.push(c);
            }
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

/// What to type for one condition.
pub fn term(value: &str, key: &str) -> String {
    if value.contains(|c: char| c.is_whitespace() || "\"[]".contains(c)) {
        format!("{key}:\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        format!("{key}:{value}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<String> {
        let pairs = filter(text, "").unwrap().pairs();
        pairs.iter().map(|(key, value)| format!("{key} {value}")).collect()
    }

    #[test]
    fn each_kind_of_word_becomes_its_condition() {
        let typed =
            r#"web db? status:new env:test a::b mac=0:1 os="A B" Exec[a "b" [c]] s3::bucket[x]"#;
        let meant = [
            "name *web*",
            "name db?",
            "status new",
            "environment test",
            "class a::b",
            "fact mac=0:1",
            "fact os=A B",
            r#"resource Exec[a "b" [c]]"#,
            "resource S3::Bucket[x]",
        ];
        assert_eq!(read(typed), meant);
        assert!(filter("clas:nginx", "").unwrap_err().contains("`class`"));
    }

    #[test]
    fn a_term_is_read_back_whatever_it_holds() {
        let pieces = ["a", " ", "\"", "\\", "[", "]", "=", "\n"];
        for n in 0..pieces.len().pow(4) {
            let piece = |place| pieces[n / pieces.len().pow(place) % pieces.len()];
            let value: String = (0..4).map(piece).collect();
            assert_eq!(read(&term(&value, "failure")), [format!("failure {value}")]);
        }
    }
}
