//! Rounds a float to decimal digits as Ruby's `sprintf` does.
//!
//! Ruby first tries float arithmetic. If that finds a tie within its margin of error, it rounds to
//! the even digit, even though the exact value is not a tie: `%.2f` of 2.675 is 2.68, not 2.67.

/// A float has no more significant digits than this, nor more places after the point.
const MOST_DIGITS: usize = 1100;

/// Ruby tries float arithmetic for up to this many digits.
const QUICK_DIGITS: i64 = 14;

const POWERS: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const LARGE_POWERS: [f64; 5] = [1e16, 1e32, 1e64, 1e128, 1e256];

/// `digits` has the point after its first digit, and is followed by any number of zeros.
pub(super) struct Decimal {
    pub digits: String,
    pub exponent: i64,
}

impl Decimal {
    /// Rounds a number that is finite and not negative to `count` digits, at least one.
    pub fn significant(number: f64, count: usize) -> Self {
        let exponent = Self::exact(number, 17).exponent;
        let rounded = Self::near_tie(number, exponent, count as i64);
        rounded.unwrap_or_else(|| Self::exact(number, count.min(MOST_DIGITS)))
    }

    /// Rounds to `places` digits after the point.
    pub fn fixed(number: f64, places: usize) -> Self {
        let exponent = Self::exact(number, 17).exponent;
        Self::near_tie(number, exponent, exponent + 1 + places as i64).unwrap_or_else(|| {
            let places = places.min(MOST_DIGITS);
            Self::scaled(&format!("{number:.places$}").replace('.', ""), -(places as i64))
        })
    }

    fn exact(number: f64, count: usize) -> Self {
        let text = format!("{number:.*e}", count - 1);
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        Self::scaled(&digits.replace('.', ""), exponent.parse().unwrap_or(0) + 1 - count as i64)
    }

    /// The number `whole` times ten to the power of `scale`.
    fn scaled(whole: &str, scale: i64) -> Self {
        let whole = whole.trim_start_matches('0');
        let exponent = if whole.is_empty() { 0 } else { whole.len() as i64 - 1 + scale };
        Self { digits: whole.trim_end_matches('0').to_owned(), exponent }
    }

    /// The number rounded to the even digit, if Ruby takes it for a tie at `count` digits.
    fn near_tie(number: f64, exponent: i64, count: i64) -> Option<Self> {
        if !(1..=QUICK_DIGITS).contains(&count) {
            return None;
        }
        let magnitude = exponent.unsigned_abs() as usize;
        let large = LARGE_POWERS.iter().zip(4..).filter(|(_, bit)| magnitude >> bit & 1 == 1);
        let roundings = 2 + large.clone().count();
        let small = POWERS[magnitude % 16];
        let mut rest = if exponent > 0 {
            number / large.fold(small, |product, (power, _)| product * power)
        } else {
            large.fold(number * small, |product, (power, _)| product * power)
        };
        let margin = (roundings as f64 * rest + 7.0) * f64::EPSILON * POWERS[count as usize - 1];
        let mut whole = rest as u64;
        for _ in 1..count {
            rest = rest.fract() * 10.0;
            whole = whole * 10 + rest as u64;
        }
        if !(0.5 - margin..=0.5 + margin).contains(&rest.fract()) {
            return None;
        }
        let mut even = Self::scaled(&(whole + whole % 2).to_string(), exponent + 1 - count);
        // Where Ruby holds back from rounding up, it forgets to drop final zeros, and `%g` shows them.
        let is_held_back = number.fract() == 0.0 && number < 1e15
            || Self::exact(number, count as usize).digits != even.digits;
        if whole.is_multiple_of(2) && is_held_back {
            even.digits = whole.to_string();
        }
        Some(even)
    }
}
