//! One file of a tree.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use cm_diagnostic::{Diagnostic, FileName};
use cm_value::yaml::Document;

use crate::limits::FILE_BYTES;

#[derive(Clone)]
pub enum Content {
    Memory(Arc<[u8]>),
    /// A file that is larger than [`FILE_BYTES`] is left where it is.
    Disk(PathBuf),
}

type Parsed = OnceLock<Result<Document, Diagnostic>>;

pub struct File {
    name: FileName,
    content: Content,
    size: u64,
    is_executable: bool,
    pub(crate) as_yaml: Parsed,
    pub(crate) as_json: Parsed,
}

impl File {
    /// Gives the file that another tree has, if that one is the same in every way. So the branches of a repo
    /// hold one copy of each file, and of what is parsed from it.
    pub(super) fn new(
        name: FileName,
        content: Content,
        size: u64,
        is_executable: bool,
    ) -> Arc<Self> {
        static IN_USE: Mutex<BTreeMap<FileName, Vec<Weak<File>>>> = Mutex::new(BTreeMap::new());
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let versions = in_use.entry(name).or_default();
        versions.retain(|version| version.strong_count() > 0);
        let is_same = |other: &Arc<Self>| match (&other.content, &content) {
            (Content::Memory(one), Content::Memory(two)) => {
                one == two && other.is_executable == is_executable
            }
            _ => false,
        };
        if let Some(known) = versions.iter().filter_map(Weak::upgrade).find(is_same) {
            return known;
        }
        let (as_yaml, as_json) = (Parsed::new(), Parsed::new());
        let file = Arc::new(Self { name, content, size, is_executable, as_yaml, as_json });
        versions.push(Arc::downgrade(&file));
        file
    }

    pub fn name(&self) -> FileName {
        self.name
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn is_executable(&self) -> bool {
        self.is_executable
    }

    /// The content without its byte order mark, if it is UTF-8 and not too large.
    pub fn text(&self) -> Result<&str, Diagnostic> {
        let name = self.name;
        let Content::Memory(bytes) = &self.content else {
            let limit = FILE_BYTES >> 20;
            return Err(Diagnostic::error(format!(
                "{name} is larger than the limit of {limit} MiB"
            ))
            .hint("split it, or keep what is large among a module's files"));
        };
        decode(bytes, name)
    }
}

/// UTF-8 text without its byte order mark, or an error that names the encoding.
pub fn decode(bytes: &[u8], name: FileName) -> Result<&str, Diagnostic> {
    if matches!(
        *bytes,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=127, 0, ..] | [1..=127, 0, _, 0, ..]
    ) {
        return Err(
            Diagnostic::error(format!("{name} is encoded as UTF-16")).hint("save it as UTF-8")
        );
    }
    let text = std::str::from_utf8(bytes).map_err(|error| {
        let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|found| *found != '\n').count() + 1;
        Diagnostic::error(format!("{name} is not valid UTF-8"))
            .at(name.at(line as u32, column as u32))
            .masked()
            .hint("it may be Latin-1 or Windows-1252: save it as UTF-8")
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}
