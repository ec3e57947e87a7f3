use std::sync::Arc;

use super::{File, FileBackup, FileEnsure, Presence, ResourceType};
use crate::attribute::{
    AbsolutePath, Account, Attribute, CommandLine, Input, Line, Mode, Rejected, Source, Text,
    attributes,
};

attributes! {
    /// A file that is put together from `fragment`s, which any module may declare. The title is its
    /// absolute path. The compiler turns it into one `file`, so that is what runs and reports show.
    pub struct Concat {
        /// Whether the file exists. Defaults to `present`.
        ensure: Presence,
        /// The path, when the title is only a name for fragments and edges.
        path: AbsolutePath,
        /// As for `file`.
        owner: Account,
        /// As for `file`.
        group: Account,
        /// As for `file`.
        mode: Mode,
        /// End each fragment with a line break if it has none.
        ensure_newline: bool,
        /// As for `file`.
        validate_cmd: CommandLine,
        /// As for `file`.
        backup: FileBackup,
        /// As for `file`.
        show_diff: bool,
        /// As for `file`.
        replace: bool,
    }
}

attributes! {
    /// A part of a `concat`. The title is any name of its own. Edges that are written on it, or to
    /// it, hold for the whole file; those of its class or instance do not.
    pub struct Fragment {
        /// The title or path of the `concat`.
        target: Line,
        /// The fragment's text. `template` renders it from a module's template instead.
        content: Text,
        /// A module's file that has its text.
        source: FragmentSource,
        /// The fragment's place in the file: numbers first, by value, then words. Fragments with
        /// the same `order` go by title. Defaults to 10.
        order: Line,
    }
}

/// The compiler turns a module's text file into `content`, so any value that gets here is refused.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct FragmentSource(Source);

impl Attribute for FragmentSource {
    const NAMES_MODULE_FILE: bool = true;

    fn expected() -> String {
        "a name in the module's `files/`, or `other:name` for another module's".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        Source::parse(input).map(Self)
    }
}

impl Concat {
    /// The file that the `concat` stands for.
    pub fn file(&self, content: Text) -> File {
        let Self { ensure, owner, group, mode, validate_cmd, backup, show_diff, replace, .. } =
            self.clone();
        let kept = File { backup, show_diff, ..File::default() };
        if ensure == Some(Presence::Absent) {
            return File { ensure: Some(FileEnsure::Absent), ..kept };
        }
        let (ensure, content) = (Some(FileEnsure::File), Some(content));
        File { ensure, content, owner, group, mode, validate_cmd, replace, ..kept }
    }
}

impl ResourceType for Concat {
    const NAMED_BY: Option<&'static str> = Some("path");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        File::title(written)
    }
}

impl ResourceType for Fragment {
    fn check(&self, _title: &str) -> Result<(), String> {
        match self {
            Self { target: None, .. } => Err("it needs a `target`".into()),
            Self { source: Some(_), .. } => Err("its `source` must be a module's text file".into()),
            Self { content: None, .. } => Err("it needs `content`, `template` or `source`".into()),
            _ => Ok(()),
        }
    }
}
