//! `%d`, `%x`, `%o` and `%b`.

use super::directive::Layout;
use crate::error::Result;
use crate::limits;

pub(super) fn write(
    number: i128,
    letter: char,
    layout: &Layout,
    output: &mut String,
) -> Result<()> {
    let (bits, prefix, highest_digit) = match letter {
        'x' => (4, "0x", 'f'),
        'X' => (4, "0X", 'F'),
        'o' => (3, "0", '7'),
        'b' => (1, "0b", '1'),
        'B' => (1, "0B", '1'),
        _ => (0, "", '9'),
    };
    // Without a sign, a negative number is its two's complement, whose endless start is `..f`.
    let is_complement = number < 0 && bits > 0 && !layout.has_plus && !layout.has_space;
    let shown = if is_complement {
        let places = (128 - number.leading_ones()).div_ceil(bits) + 1;
        number as u128 & u128::MAX >> 128_u32.saturating_sub(places * bits)
    } else {
        number.unsigned_abs()
    };
    let mut digits = match letter {
        'x' => format!("{shown:x}"),
        'X' => format!("{shown:X}"),
        'o' => format!("{shown:o}"),
        'b' | 'B' => format!("{shown:b}"),
        _ => shown.to_string(),
    };
    let (sign, dots, fill) =
        if is_complement { ("", "..", highest_digit) } else { (layout.sign(number < 0), "", '0') };
    let least_digits = layout.precision.map(|least| least.saturating_sub(dots.len()));
    if number == 0 && least_digits == Some(0) {
        digits.clear();
    }
    let needs_prefix = if letter == 'o' {
        !is_complement && digits != "0" && least_digits.is_none_or(|least| least <= digits.len())
    } else {
        number != 0
    };
    let prefix = if layout.is_alternative && needs_prefix { prefix } else { "" };
    let length = sign.len() + prefix.len() + dots.len() + digits.len();
    let filled = match least_digits {
        Some(least) => least.saturating_sub(digits.len()),
        None if layout.has_zeros && !layout.is_left => layout.width.saturating_sub(length),
        None => 0,
    };
    layout.justify(length + filled, output, |output| {
        output.extend([sign, prefix, dots]);
        limits::pad(output, fill, filled)?;
        limits::append(output, &digits)
    })
}
