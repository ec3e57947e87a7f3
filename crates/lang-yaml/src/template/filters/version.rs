//! Orders versions by their runs of digits and of letters, so that 1.10 comes after 1.9.

use std::cmp::Ordering;

use minijinja::{Error, Value as Jinja};

use crate::template::error::refuse;
use crate::template::operators::{holds, text_of};

/// Gives -1, 0 or 1; or, with an operator, whether it holds.
pub fn compare(left: &Jinja, right: &Jinja, operator: Option<&str>) -> Result<Jinja, Error> {
    if [left, right].iter().any(|side| side.is_number() && !side.is_integer()) {
        return Err(refuse("quote the version: as numbers, 1.10 and 1.1 are the same"));
    }
    crate::template::guard::check()?;
    let ordering = order(&text_of(left)?, &text_of(right)?);
    match operator {
        Some(operator) => holds(ordering, operator).map(Jinja::from),
        None => Ok((ordering as i64).into()),
    }
}

/// One run of a version. Runs sort in the order of these variants.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Run<'a> {
    /// Marks a pre-release, as in Debian and RPM.
    Tilde,
    End,
    Letters(&'a [u8]),
    /// The count of digits and the digits, without leading zeros, so the longer number is the larger.
    Number(usize, &'a [u8]),
}

fn order(left: &str, right: &str) -> Ordering {
    runs(left).cmp(runs(right))
}

fn runs(version: &str) -> impl Iterator<Item = Run<'_>> {
    let alike = |a: &u8, b: &u8| {
        (a.is_ascii_digit() && b.is_ascii_digit())
            || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
    };
    let runs = version.as_bytes().chunk_by(alike).filter_map(|run| match run {
        [b'~'] => Some(Run::Tilde),
        [first, ..] if first.is_ascii_alphabetic() => Some(Run::Letters(run)),
        [first, ..] if first.is_ascii_digit() => {
            let digits = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
            Some(Run::Number(digits.len(), digits))
        }
        _ => None,
    });
    runs.chain([Run::End])
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_sort_as_people_read_them() {
        let ascending =
            ["1", "1.0~rc1", "1.0", "1.0a", "1.0.1", "1.9", "1.10", "3.4.7-1.el7", "22.04"];
        for (i, left) in ascending.iter().enumerate() {
            for (j, right) in ascending.iter().enumerate() {
                assert_eq!(super::order(left, right), i.cmp(&j), "{left} against {right}");
            }
        }
    }
}
