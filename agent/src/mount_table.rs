//! The format that `/etc/fstab` and the kernel's list of mounts share.

use std::fmt;
use std::path::PathBuf;

pub const MOUNTED: &str = "/proc/self/mounts";

/// What would end a field, and the escape that stands for it. The backslash comes first.
const ESCAPES: [(&str, &str); 4] =
    [("\\", "\\134"), (" ", "\\040"), ("\t", "\\011"), ("\n", "\\012")];

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub device: String,
    pub path: String,
    pub fstype: String,
    pub options: String,
    pub dump: u8,
    pub pass: u8,
}

impl Entry {
    /// `None` for a comment, or a line that is no entry.
    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split_ascii_whitespace().map(unescape);
        Some(Self {
            device: fields.next().filter(|device| !device.starts_with('#'))?,
            path: fields.next()?,
            fstype: fields.next()?,
            options: fields.next().unwrap_or_else(|| "defaults".into()),
            dump: fields.next().and_then(|number| number.parse().ok()).unwrap_or(0),
            pass: fields.next().and_then(|number| number.parse().ok()).unwrap_or(0),
        })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for field in [&self.device, &self.path, &self.fstype, &self.options] {
            let escaped =
                ESCAPES.iter().fold(field.clone(), |text, (raw, code)| text.replace(raw, code));
            write!(f, "{escaped} ")?;
        }
        write!(f, "{} {}", self.dump, self.pass)
    }
}

pub fn parse(table: &str) -> Vec<Entry> {
    table.lines().filter_map(Entry::parse).collect()
}

/// The device that `UUID=…`, `LABEL=…` or a link stands for; the text itself if there is none.
pub fn device_path(device: &str) -> PathBuf {
    let link = match device.split_once('=') {
        Some((tag @ ("UUID" | "LABEL" | "PARTUUID" | "PARTLABEL"), value)) => {
            format!("/dev/disk/by-{}/{}", tag.to_lowercase(), value.trim_matches('"'))
        }
        _ if device.starts_with('/') => device.to_owned(),
        _ => return device.into(),
    };
    std::fs::canonicalize(link).unwrap_or_else(|_| device.into())
}

fn unescape(field: &str) -> String {
    ESCAPES.iter().rev().fold(field.to_owned(), |text, (raw, code)| text.replace(code, raw))
}

#[cfg(test)]
mod tests {
    use super::Entry;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn any_path_survives_being_written_and_read(path in r"/([a \t\n\\#]|040|134){0,8}") {
            let entry = Entry { path, ..Entry::parse("tmpfs / tmpfs").unwrap() };
            assert_eq!(Entry::parse(&entry.to_string()), Some(entry));
        }
    }
}
