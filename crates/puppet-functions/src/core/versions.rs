//! `versioncmp`, which orders versions of any style.

use std::cmp::Ordering;

use cm_ruby_library::text::upcase;

use crate::framework::{Call, Function, Outcome};

pub(super) fn functions() -> Vec<Function> {
    vec![Function::new("versioncmp").form(&["String", "String", "Boolean?"], compare)]
}

fn compare(call: Call) -> Outcome {
    let (left, right) = (call.text(0)?, call.text(1)?);
    let ordering = match call.value(2).as_bool() {
        Some(true) => versioncmp(&without_trailing_zeros(left), &without_trailing_zeros(right)),
        _ => versioncmp(left, right),
    };
    Ok((ordering as i64).into())
}

/// Puppet drops every zero at the end of the part before a dash, also that of `10`.
fn without_trailing_zeros(version: &str) -> String {
    let version = version.trim_end_matches('-');
    let (main, rest) = version.split_at(version.find('-').unwrap_or(version.len()));
    [main.trim_end_matches(['.', '0']), rest].concat()
}

/// The first parts that differ decide. A number with a leading zero is compared as text.
pub fn versioncmp(left: &str, right: &str) -> Ordering {
    let is_number = |part: &str| part.starts_with(|first| ('1'..='9').contains(&first));
    match parts(left).zip(parts(right)).find(|(a, b)| a != b) {
        None => left.cmp(right),
        Some(("-", _)) => Ordering::Less,
        Some((_, "-")) => Ordering::Greater,
        Some((".", _)) => Ordering::Less,
        Some((_, ".")) => Ordering::Greater,
        Some((a, b)) if is_number(a) && is_number(b) => (a.len(), a).cmp(&(b.len(), b)),
        Some((a, b)) => upcase(a).cmp(&upcase(b)),
    }
}

/// Each dot and dash, each run of digits, and each run of anything else.
fn parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_mark = |own| matches!(own, '.' | '-');
        let first = rest.chars().next()?;
        let is_end = |own: char| is_mark(own) || own.is_ascii_digit() != first.is_ascii_digit();
        let (part, after) =
            rest.split_at(if is_mark(first) { 1 } else { rest.find(is_end).unwrap_or(rest.len()) });
        rest = after;
        Some(part)
    })
}
