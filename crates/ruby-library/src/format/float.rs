//! `%f`, `%e`, `%g` and `%a`.

use super::decimal::Decimal;
use super::directive::Layout;
use crate::error::Result;
use crate::limits;

const DEFAULT_PRECISION: usize = 6;

/// `%f` of an integer, which keeps the digits that a float would lose.
pub(super) fn write_whole(number: i64, layout: &Layout, output: &mut String) -> Result<()> {
    let mut body = number.unsigned_abs().to_string();
    let places = layout.precision.unwrap_or(DEFAULT_PRECISION);
    push_fraction(&mut body, "", places, false)?;
    write_padded(layout.sign(number < 0), &body, layout, output)
}

pub(super) fn write(number: f64, letter: char, layout: &Layout, output: &mut String) -> Result<()> {
    let mut sign = layout.sign(number.is_sign_negative() && !number.is_nan()).to_owned();
    if !number.is_finite() {
        let word = if number.is_nan() { "NaN" } else { "Inf" };
        return write_padded(&sign, word, &Layout { has_zeros: false, ..*layout }, output);
    }
    let number = number.abs();
    let places = layout.precision.unwrap_or(DEFAULT_PRECISION);
    let mut body = match letter.to_ascii_lowercase() {
        'f' => positional(&Decimal::fixed(number, places), places, layout)?,
        'e' => exponential(&Decimal::significant(number, places + 1), places, layout)?,
        'g' => general(number, places.max(1), layout)?,
        _ => {
            sign.push_str(if letter == 'a' { "0x" } else { "0X" });
            hexadecimal(number, layout)?
        }
    };
    if letter.is_ascii_uppercase() {
        body.make_ascii_uppercase();
    }
    write_padded(&sign, &body, layout, output)
}

fn write_padded(start: &str, body: &str, layout: &Layout, output: &mut String) -> Result<()> {
    let length = start.len() + body.len();
    let has_zeros = layout.has_zeros && !layout.is_left;
    let zeros = if has_zeros { layout.width.saturating_sub(length) } else { 0 };
    layout.justify(length + zeros, output, |output| {
        output.push_str(start);
        limits::pad(output, '0', zeros)?;
        limits::append(output, body)
    })
}

/// Appends the point and `digits`, with zeros up to `places`.
fn push_fraction(body: &mut String, digits: &str, places: usize, keeps_point: bool) -> Result<()> {
    if places > 0 || keeps_point {
        body.push('.');
    }
    body.push_str(digits);
    limits::pad(body, '0', places.saturating_sub(digits.len()))
}

fn positional(number: &Decimal, places: usize, layout: &Layout) -> Result<String> {
    let zeros = "0".repeat(usize::try_from(-number.exponent).unwrap_or(0));
    let whole_digits = usize::try_from(number.exponent).unwrap_or(0) + 1;
    let digits = format!("{:0<whole_digits$}", zeros + &number.digits);
    let (whole, fraction) = digits.split_at(whole_digits);
    let mut body = whole.to_owned();
    push_fraction(&mut body, fraction, places, layout.is_alternative)?;
    Ok(body)
}

fn exponential(number: &Decimal, places: usize, layout: &Layout) -> Result<String> {
    let (first, fraction) = number.digits.split_at_checked(1).unwrap_or(("0", ""));
    let mut body = first.to_owned();
    push_fraction(&mut body, fraction, places, layout.is_alternative)?;
    Ok(body + &format!("e{:+03}", number.exponent))
}

fn general(number: f64, most_digits: usize, layout: &Layout) -> Result<String> {
    let number = Decimal::significant(number, most_digits);
    let shown = if layout.is_alternative { most_digits } else { number.digits.len() };
    if (-4..most_digits as i64).contains(&number.exponent) {
        let places = usize::try_from(shown as i64 - 1 - number.exponent).unwrap_or(0);
        positional(&number, places, layout)
    } else {
        exponential(&number, shown.saturating_sub(1), layout)
    }
}

fn hexadecimal(number: f64, layout: &Layout) -> Result<String> {
    const FRACTION_BITS: usize = 52;
    const ONE: u64 = 1 << FRACTION_BITS;
    // Ruby writes a subnormal number with a leading 1 too.
    let (normal, shift) =
        if number.is_subnormal() { (number * 2_f64.powi(64), 64) } else { (number, 0) };
    let mut exponent = (normal.to_bits() >> FRACTION_BITS) as i64 - 1023 - shift;
    let mut bits = (normal.to_bits() % ONE) | ONE;
    if number == 0.0 {
        (bits, exponent) = (0, 0);
    }
    if let Some(places @ ..=13) = layout.precision {
        // Ruby loses the last bit even where all 13 digits are asked for.
        let unit = (ONE >> (4 * places)).max(2);
        let rounds_up = bits % unit + bits / unit % 2 > unit / 2;
        bits = (bits / unit + u64::from(rounds_up)) * unit;
        if bits == 2 * ONE {
            (bits, exponent) = (ONE, exponent + 1);
        }
    }
    let fraction = format!("{:013x}", bits % ONE);
    let fraction = fraction.trim_end_matches('0');
    let mut body = (bits / ONE).to_string();
    let places = layout.precision.unwrap_or(fraction.len());
    push_fraction(&mut body, fraction, places, layout.is_alternative)?;
    Ok(body + &format!("p{exponent:+}"))
}
