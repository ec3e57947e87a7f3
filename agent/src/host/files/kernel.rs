//! The files below `/proc` and `/sys`. Each is a setting of the kernel's: it cannot be replaced, and
//! it shows its value in a form of its own.

use std::path::Path;

use super::{Entry, Files};
use crate::error::{Error, Result};
use crate::host::Body;

pub(super) fn is_setting(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/sys")
}

pub(super) fn missing(path: &Path) -> Error {
    Error::missing(format!(
        "this kernel has no setting {}, and no file can be made there: check the name, and that \
         its module is loaded",
        path.display()
    ))
}

/// Whether a setting that reads as `shown` has the value `wanted`. The kernel chooses its own white
/// space, and lists a choice with the present one in brackets: `always [madvise] never`.
fn has_value(shown: &[u8], wanted: &[u8]) -> bool {
    let (shown, wanted) = (words(shown), words(wanted));
    let is_chosen = |word: &[u8]| shown.contains(&&[b"[", word, b"]"].concat()[..]);
    shown == wanted || matches!(wanted[..], [word] if is_chosen(word))
}

fn words(text: &[u8]) -> Vec<&[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect()
}

impl Files<'_> {
    /// What the setting shows, if that is not the wanted value.
    pub(super) fn other_value(&self, setting: &Entry, wanted: &Body) -> Result<Option<String>> {
        if setting.mode & 0o444 == 0 {
            return Err(Error::new(
                "the kernel lets it only be written, so it has no value to keep: use an `exec`",
            ));
        }
        let mut shown = Vec::new();
        self.copy_entry(setting, &mut shown)?;
        let is_same = has_value(&shown, &self.bytes_of(wanted)?);
        Ok(if is_same {
            None
        } else {
            Some(String::from_utf8_lossy(shown.trim_ascii()).into_owned())
        })
    }

    pub(super) fn bytes_of(&self, body: &Body) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.host.content().stream(body, &mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::has_value;

    #[test]
    fn a_value_is_recognised_in_the_form_that_the_kernel_gives_it() {
        assert!(has_value(b"0\n", b"0"));
        assert!(has_value(b"32768\t60999\n", b"32768 60999\n"));
        assert!(has_value(b"always [madvise] never\n", b"madvise\n"));
        assert!(!has_value(b"always [madvise] never\n", b"never\n"));
        assert!(!has_value(b"10\n", b"1"));
    }
}
