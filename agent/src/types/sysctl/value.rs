//! Compares a parameter's values. The kernel takes more spellings than it gives back.

use std::collections::BTreeSet;

/// The kernel puts tabs between the numbers of one value.
pub fn tidy(value: &str) -> String {
    value.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether a parameter that reads as `live` would stay as it is if `wanted` were written to it.
pub fn is_same(live: &str, wanted: &str) -> bool {
    let numbers = |text: &str| text.split_whitespace().map(number).collect::<Option<Vec<_>>>();
    match (numbers(live), numbers(wanted)) {
        // Fewer numbers than the parameter has leave the rest as they are.
        (Some(live), Some(wanted)) if !wanted.is_empty() => live.starts_with(&wanted),
        _ => tidy(live) == tidy(wanted) || ports(live).is_some_and(|it| Some(it) == ports(wanted)),
    }
}

/// Parses a number as C does: `0x` starts a hexadecimal one and `0` an octal one.
fn number(word: &str) -> Option<i128> {
    match (word.strip_prefix("0x").or(word.strip_prefix("0X")), word.starts_with('0')) {
        (Some(digits), _) => i128::from_str_radix(digits, 16).ok(),
        (None, true) => i128::from_str_radix(word, 8).ok(),
        (None, false) => word.parse().ok(),
    }
}

/// The members of a list such as `80,8000-8010`, which the kernel sorts and merges.
fn ports(list: &str) -> Option<BTreeSet<u16>> {
    let mut ports = BTreeSet::new();
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        ports.extend(first.trim().parse::<u16>().ok()?..=last.trim().parse().ok()?);
    }
    Some(ports)
}

#[cfg(test)]
mod tests {
    use super::is_same;

    #[test]
    fn a_value_is_recognised_in_the_spelling_that_the_kernel_gives_it() {
        let same = [("1027", "0x403"), ("8", "010"), ("4\t4\t1\t7", "4 4"), ("1-3,9", "9,1,2-3")];
        for (live, wanted) in same {
            assert!(is_same(live, wanted), "{live} {wanted}");
        }
        for (live, wanted) in [("10", "1"), ("80", ""), ("1-3", "1,3"), ("reno cubic", "reno")] {
            assert!(!is_same(live, wanted), "{live} {wanted}");
        }
    }
}
