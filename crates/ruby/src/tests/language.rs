//! The syntax and the built-in methods, against what Ruby 3.1 has printed.

use proptest::prelude::*;

use super::{Double, outcome};

/// Each case is its code, and then a line of `#=> ` and the result.
const CASES: &str = include_str!("language.txt");

#[test]
fn code_gives_what_ruby_gives() {
    for case in CASES.split_terminator("\n\n\n") {
        let (code, expected) = case.rsplit_once("#=> ").unwrap();
        assert_eq!(outcome(&mut Double::with("{}"), code), expected.trim_end(), "{code}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn arithmetic_goes_on_beyond_64_bits(a: i64, b in any::<i64>().prop_filter("a divisor", |b| *b != 0)) {
        let code = format!("a, b = {a}, {b}; [a * b, a - b, a / b * b + a % b]");
        let (a, b) = (i128::from(a), i128::from(b));
        prop_assert_eq!(outcome(&mut Double::with("{}"), &code), format!("{:?}", [a * b, a - b, a]));
    }

    #[test]
    fn sorting_keeps_the_order_of_ties(mut numbers in prop::collection::vec(0..100_u8, 0..40)) {
        let code = format!("{numbers:?}.sort_by {{ _1 / 10 }}");
        numbers.sort_by_key(|number| number / 10);
        prop_assert_eq!(outcome(&mut Double::with("{}"), &code), format!("{numbers:?}"));
    }
}
