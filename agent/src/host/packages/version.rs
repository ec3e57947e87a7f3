//! The two orders of versions. Neither is string order or semantic versioning.

use std::cmp::Ordering;

/// `[epoch:]version[-release]`, the form that both families share.
struct Parts<'a> {
    epoch: Option<&'a str>,
    version: &'a str,
    release: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let (epoch, rest) = text.split_once(':').map_or((None, text), |(e, rest)| (Some(e), rest));
        let (version, release) = rest.rsplit_once('-').map_or((rest, None), |(v, r)| (v, Some(r)));
        Self { epoch, version, release }
    }
}

type Segments = fn(&[u8], &[u8]) -> Ordering;

fn compare(a: &str, b: &str, segments: Segments) -> Ordering {
    let (a, b) = (Parts::of(a), Parts::of(b));
    let [a_epoch, b_epoch, a_release, b_release] =
        [a.epoch, b.epoch, a.release, b.release].map(|part| part.unwrap_or_default().as_bytes());
    numbers(a_epoch, b_epoch)
        .then_with(|| segments(a.version.as_bytes(), b.version.as_bytes()))
        .then_with(|| segments(a_release, b_release))
}

pub fn compare_deb(a: &str, b: &str) -> Ordering {
    compare(a, b, deb_segments)
}

pub fn compare_rpm(a: &str, b: &str) -> Ordering {
    compare(a, b, rpm_segments)
}

/// Whether `version` is the one that `pin` names, or starts as a pin with a final `*` does.
pub fn deb_matches(pin: &str, version: &str) -> bool {
    match pin.strip_suffix('*') {
        Some(start) => version.starts_with(start.strip_prefix("0:").unwrap_or(start)),
        None => compare_deb(pin, version).is_eq(),
    }
}

/// Whether `version` is the one that `pin` names. What the pin leaves out matches anything.
pub fn rpm_matches(pin: &str, version: &str) -> bool {
    if let Some(start) = pin.strip_suffix('*') {
        let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
        return rest.starts_with(start) || format!("{epoch}:{rest}").starts_with(start);
    }
    let (pin, found) = (Parts::of(pin), Parts::of(version));
    let same = |pinned: Option<&str>, found: Option<&str>, order: Segments| {
        pinned.is_none_or(|it| order(it.as_bytes(), found.unwrap_or_default().as_bytes()).is_eq())
    };
    same(pin.epoch, found.epoch, numbers)
        && same(Some(pin.version), Some(found.version), rpm_segments)
        && same(pin.release, found.release, rpm_segments)
}

/// Cuts the leading bytes of one class off `text`.
fn take<'a>(text: &mut &'a [u8], class: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| class(byte)).count());
    *text = rest;
    taken
}

/// Compares digits of any length. No digits at all count as zero.
fn numbers(mut a: &[u8], mut b: &[u8]) -> Ordering {
    take(&mut a, |digit| *digit == b'0');
    take(&mut b, |digit| *digit == b'0');
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}

/// Runs of non-digits and of digits take turns.
fn deb_segments(mut a: &[u8], mut b: &[u8]) -> Ordering {
    // `~` comes before the end of a run, and letters before all other characters.
    fn weights(run: &[u8]) -> impl Iterator<Item = i32> {
        let weight = |byte: &u8| match byte {
            b'~' => -1,
            letter if letter.is_ascii_alphabetic() => i32::from(*letter),
            other => i32::from(*other) + 256,
        };
        run.iter().map(weight).chain([0])
    }
    while !a.is_empty() || !b.is_empty() {
        let is_text = |byte: &u8| !byte.is_ascii_digit();
        let order =
            weights(take(&mut a, is_text)).cmp(weights(take(&mut b, is_text))).then_with(|| {
                numbers(take(&mut a, u8::is_ascii_digit), take(&mut b, u8::is_ascii_digit))
            });
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Only letters, digits, `~` and `^` count; anything else just separates.
fn rpm_segments(mut a: &[u8], mut b: &[u8]) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Token<'a> {
        Tilde,
        End,
        Caret,
        Letters(&'a [u8]),
        Number { length: usize, digits: &'a [u8] },
    }
    fn next<'a>(text: &mut &'a [u8]) -> Token<'a> {
        take(text, |byte| !byte.is_ascii_alphanumeric() && !b"~^".contains(byte));
        match *text {
            [] => Token::End,
            [sign @ (b'~' | b'^'), rest @ ..] => {
                *text = rest;
                if *sign == b'~' { Token::Tilde } else { Token::Caret }
            }
            [b'0'..=b'9', ..] => {
                take(text, |digit| *digit == b'0');
                let digits = take(text, u8::is_ascii_digit);
                Token::Number { length: digits.len(), digits }
            }
            _ => Token::Letters(take(text, u8::is_ascii_alphabetic)),
        }
    }
    loop {
        match (next(&mut a), next(&mut b)) {
            (Token::End, Token::End) => return Ordering::Equal,
            (a, b) if a != b => return a.cmp(&b),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// `chain` is versions with `<` or `=` between them.
    fn assert_order(compare: fn(&str, &str) -> Ordering, chain: &str) {
        let words: Vec<&str> = chain.split_whitespace().collect();
        for step in words.windows(3).step_by(2) {
            let expected = if step[1] == "=" { Ordering::Equal } else { Ordering::Less };
            assert_eq!(compare(step[0], step[2]), expected, "{step:?}");
            assert_eq!(compare(step[2], step[0]), expected.reverse(), "{step:?}");
        }
    }

    #[test]
    fn each_family_has_its_own_order() {
        assert_order(
            compare_deb,
            "1.0~~ < 1.0~rc1 < 1.0 = 0:1.0 = 1.00 = 1.0-0 < 1.0-1~bpo1 < 1.0-1 < 1.0-1+b1 < 1.0a \
             < 1.0+dfsg < 1.0.1 < 1.9 < 1.10 < 99999999999999999999999 < 1:0.1 < 10:0.1",
        );
        assert_order(
            compare_rpm,
            "1.0~rc1-1 < 1.0~rc1^git-1 < 1.0-1 = 0:1.0-1 = 1_00-1 < 1.0-1.el7 < 1.0-10 < 1.0^git1-1 \
             < 1.0a-1 = 1.0.a-1 < 1.0.1-1 < 1.9-1 < 1.10-1 < 1:0.1-1",
        );
    }

    #[test]
    fn what_an_rpm_pin_leaves_out_matches_anything() {
        for pin in ["3.4.7", "3.4.7-1.el7", "2:3.4.7", "2:3.4.7-1.el7"] {
            assert!(rpm_matches(pin, "2:3.4.7-1.el7"), "{pin}");
        }
        for pin in ["3.4", "3.4.7-1", "0:3.4.7", "3.4.70"] {
            assert!(!rpm_matches(pin, "2:3.4.7-1.el7"), "{pin}");
        }
        assert!(rpm_matches("0:1.0", "1.0-1"));
    }

    const VERSION: &str = "([01]:)?1[01a.+~]{0,3}(-[01a~]{1,2})?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), ..Default::default() })]

        #[test]
        fn both_orders_are_transitive(a in VERSION, b in VERSION, c in VERSION) {
            for compare in [compare_deb, compare_rpm] {
                let mut sorted = [&a, &b, &c];
                sorted.sort_by(|a, b| compare(a, b));
                prop_assert!(compare(sorted[0], sorted[2]).is_le());
            }
        }

        #[test]
        fn the_deb_order_is_dpkgs(a in VERSION, b in VERSION) {
            let relation = match compare_deb(&a, &b) {
                Ordering::Less => "lt",
                Ordering::Equal => "eq",
                Ordering::Greater => "gt",
            };
            let dpkg = cm_system::command::Command::new("dpkg");
            prop_assert!(dpkg.args(["--compare-versions", &a, relation, &b]).run()?.success());
        }
    }
}
