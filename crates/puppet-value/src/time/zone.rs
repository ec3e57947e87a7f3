//! The offset of a time zone that is given as digits or as an abbreviation.

use cm_diagnostic::Diagnostic;

/// Abbreviations by their minutes east of UTC, as Ruby reads them.
const NAMES: [(i32, &str); 22] = [
    (-600, "hst"),
    (-540, "akst"),
    (-480, "pst akdt"),
    (-420, "pdt mst"),
    (-360, "mdt cst"),
    (-300, "cdt est"),
    (-240, "edt ast"),
    (-180, "adt brt"),
    (0, "z ut utc gmt wet"),
    (60, "cet met mez bst west wat"),
    (120, "cest mest mesz eet sast cat"),
    (180, "eest msk eat"),
    (330, "ist"),
    (420, "ict wib"),
    (480, "hkt sgt awst"),
    (540, "jst kst"),
    (570, "acst"),
    (600, "aest"),
    (630, "acdt"),
    (660, "aedt"),
    (720, "nzst"),
    (780, "nzdt"),
];

/// The seconds east of UTC.
pub(super) fn offset(zone: &str) -> Result<i32, Diagnostic> {
    let zone = zone.to_ascii_lowercase();
    let named = NAMES.iter().find(|(_, names)| names.split(' ').any(|name| name == zone));
    named.map(|(minutes, _)| minutes * 60).or_else(|| digits(&zone)).ok_or_else(|| {
        Diagnostic::error("cm does not know this time zone").hint(
            "write an offset such as `+02:00`, or a common abbreviation such as `UTC` or `CET`",
        )
    })
}

fn digits(zone: &str) -> Option<i32> {
    let signed = zone.strip_prefix("utc").or(zone.strip_prefix("gmt")).unwrap_or(zone);
    let digits = signed.strip_prefix(['+', '-'])?;
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') {
        return None;
    }
    let parts: Vec<&str> = if digits.contains(':') {
        digits.split(':').collect()
    } else {
        let (hours, rest) = digits.split_at_checked(2 - digits.len() % 2)?;
        let (minutes, seconds) = rest.split_at(rest.len().min(2));
        [hours, minutes, seconds].into_iter().filter(|part| !part.is_empty()).collect()
    };
    let mut seconds = 0;
    for (part, (unit, most)) in parts.iter().zip([(3600, 24), (60, 60), (1, 60)]) {
        seconds += unit * part.parse().ok().filter(|count: &i32| *count < most)?;
    }
    Some(if signed.starts_with('-') { -seconds } else { seconds })
}
