//! How much of a run's diffs goes into its report, which the server must still accept.

use cm_catalog::without_credentials;

const MAX_BYTES_EACH: usize = 16 * 1024;
const MAX_BYTES_IN_ALL: usize = 512 * 1024;
const CUT: &str = "[the rest is left out of the report]\n";

pub(super) struct ReportedDiffs {
    /// The room that is left, or `None` if the report is to have no diffs.
    bytes_left: Option<usize>,
}

impl ReportedDiffs {
    pub fn new(wanted: bool) -> Self {
        Self { bytes_left: if wanted { Some(MAX_BYTES_IN_ALL) } else { None } }
    }

    /// Gives as many whole lines of `diff` as there is room for.
    pub fn admit(&mut self, diff: &str) -> Option<String> {
        let bytes_left = self.bytes_left.as_mut()?;
        let (mut diff, room) = (without_credentials(diff), MAX_BYTES_EACH.min(*bytes_left));
        if diff.len() > room {
            let last_break = diff.as_bytes()[..room].iter().rposition(|byte| *byte == b'\n');
            diff.truncate(last_break.map_or(0, |at| at + 1));
            diff.push_str(CUT);
        }
        *bytes_left = bytes_left.saturating_sub(diff.len());
        Some(diff)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn diffs_are_cut_between_lines_and_bounded_in_all() {
        assert_eq!(ReportedDiffs::new(false).admit("+a\n"), None);
        let (mut diffs, long) = (ReportedDiffs::new(true), "+éé\n".repeat(10_000));
        assert_eq!(diffs.admit("+git://a:b@c\n").unwrap(), "+git://[redacted]@c\n");
        let admitted: Vec<_> = (0..40).map(|_| diffs.admit(&long).unwrap()).collect();
        assert_eq!(admitted[0], "+éé\n".repeat(MAX_BYTES_EACH / 6) + CUT);
        assert_eq!(admitted[39], CUT);
    }
}
