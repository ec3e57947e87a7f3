//! The diff of a file, or the reason why there is none.
//!
//! Invariant: neither side of a diff is, or ever was known to be, secret.

use std::io::{self, Write};
use std::time::Duration;

use cm_diagnostic::private_key::holds_key_marker;

use super::{Entry, Files, ManagedFile};
use crate::host::Body;
use crate::state::Secrecy;

const MAX_BYTES: usize = 1024 * 1024;
const MAX_LINES: usize = 500;
const CONTEXT_LINES: usize = 3;

#[derive(Clone, PartialEq)]
pub(super) enum Preview {
    /// Nobody asked for a diff.
    Unwanted,
    Withheld(&'static str),
    Diff(String),
}

const SECRET: Preview = Preview::Withheld("secret, so no diff");
const TOO_LARGE: Preview = Preview::Withheld("too large for a diff");

impl Preview {
    pub fn of(old: &[u8], new: &[u8], context: usize) -> Self {
        if old.len().max(new.len()) > MAX_BYTES {
            return TOO_LARGE;
        }
        if holds_key_marker(old) || holds_key_marker(new) {
            return SECRET;
        }
        let text = |bytes| std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let (Some(old), Some(new)) = (text(old), text(new)) else {
            return Self::Withheld("binary, so no diff");
        };
        let diff =
            similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
        let diff = diff.unified_diff().context_radius(context).to_string();
        let mut shown: String = diff.split_inclusive('\n').take(MAX_LINES).collect();
        if let more @ 1.. = diff.lines().count().saturating_sub(MAX_LINES) {
            shown.push_str(&format!("({more} more lines)\n"));
        }
        Self::Diff(shown)
    }
}

impl Entry {
    pub(super) fn is_private(&self) -> bool {
        self.mode & 0o044 == 0
    }
}

impl Files<'_> {
    pub(super) fn preview(&self, file: &ManagedFile, old: Option<&Entry>, new: &Body) -> Preview {
        if let Some(hidden) = self.hidden(file, old) {
            return hidden;
        }
        let is_large = |size: u64| size > MAX_BYTES as u64;
        match new {
            _ if old.and_then(Entry::size).is_some_and(is_large) => return TOO_LARGE,
            Body::Blob(blob) if is_large(blob.size) => return TOO_LARGE,
            Body::Url(_) => return Preview::Withheld("a download, so no diff"),
            _ => {}
        }
        let (mut before, mut after) = (Limited::default(), Limited::default());
        let read = old.map_or(Ok(()), |old| self.copy_entry(old, &mut before));
        match read.and_then(|()| self.host.content().stream(new, &mut after)) {
            Ok(_) => Preview::of(&before.bytes, &after.bytes, CONTEXT_LINES),
            Err(_) if before.overflowed || after.overflowed => TOO_LARGE,
            Err(_) => Preview::Withheld("it cannot be read for a diff"),
        }
    }

    /// Why this file gets no diff, whatever its content.
    pub(super) fn hidden(&self, file: &ManagedFile, old: Option<&Entry>) -> Option<Preview> {
        let secrecy = old.and_then(|_| self.host.context.ledger().secrecy(&file.path));
        if !self.host.context.shows_diffs() || file.show_diff == Some(false) {
            Some(Preview::Unwanted)
        } else if file.secret || secrecy == Some(Secrecy::Secret) {
            Some(SECRET)
        } else if old.is_some_and(|old| old.planted) {
            Some(Preview::Withheld("it has other hard links, so no diff"))
        } else if old.is_some_and(Entry::is_private)
            && secrecy.is_none()
            && file.show_diff.is_none()
        {
            Some(Preview::Withheld("a private file that cm did not write, so no diff"))
        } else {
            None
        }
    }
}

#[derive(Default)]
struct Limited {
    bytes: Vec<u8>,
    overflowed: bool,
}

impl Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.overflowed = self.bytes.len() + bytes.len() > MAX_BYTES;
        if self.overflowed {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
