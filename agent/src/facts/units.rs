//! Sizes as Facter words them.

pub fn bytes(count: u64) -> String {
    if count < 1024 {
        return format!("{count} bytes");
    }
    let rounded = |size: f64| (size * 100.0).round() / 100.0;
    let mut size = count as f64 / 1024.0;
    for unit in ["KiB", "MiB", "GiB", "TiB", "PiB"] {
        if rounded(size) < 1024.0 {
            return format!("{:.2} {unit}", rounded(size));
        }
        size /= 1024.0;
    }
    format!("{size:.2} EiB")
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.2}%", part as f64 / whole as f64 * 100.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_that_rounds_up_to_1024_takes_the_next_unit() {
        assert_eq!(
            [0, 1023, 1024, 1_048_575, 5_905_580_032].map(super::bytes),
            ["0 bytes", "1023 bytes", "1.00 KiB", "1.00 MiB", "5.50 GiB"]
        );
    }
}
