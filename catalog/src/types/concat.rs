use std::sync::Arc;

use super::{ContentPart, File, FileBackup, FileEnsure, Presence, ResourceType};
use crate::attribute::{
    AbsolutePath, Account, Attribute, CommandLine, Input, Line, List, Mode, Rejected, Source, Text,
    attributes, keywords,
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
        /// As for `file`.
        new_mode: Mode,
        /// As for `file`.
        seluser: Line,
        /// As for `file`.
        selrole: Line,
        /// As for `file`.
        seltype: Line,
        /// As for `file`.
        selrange: Line,
        /// How fragments are sorted. `alpha` compares their `order` as text, so `10` comes before
        /// `9`. `numeric` is like the default, and also compares titles that are numbers by value.
        order: FragmentOrder,
        /// With `yaml`, `json` or `json-pretty`, each fragment is a hash or a list, and the file is
        /// their deep merge. With `json-array` or `json-array-pretty`, it is the list of them.
        format: ConcatFormat,
        /// With `format`, let the first fragment win where two give a key different values, which
        /// is otherwise an error.
        first_wins: bool,
        /// If `false`, a file that would be empty is removed.
        create_empty_file: bool,
        /// End each fragment with a line break if it has none.
        ensure_newline: bool,
        /// As for `file`.
        validate_cmd: CommandLine,
        /// As for `file`.
        validate_replacement: Line,
        /// As for `file`.
        backup: FileBackup,
        /// As for `file`.
        show_diff: bool,
        /// As for `file`.
        replace: bool,
        /// With `ensure: absent`, leave a directory that is at the path.
        keep_other_kinds: bool,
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
        /// A module's file that has its text, or a file on the node.
        source: FragmentSource,
        /// As for `file`.
        preferred_sources: List<AbsolutePath>,
        /// The fragment's place in the file: numbers first, by value, then words. Fragments with
        /// the same `order` go by title. Defaults to 10.
        order: Line,
    }
}

keywords! {
    pub enum FragmentOrder {
        Alpha = "alpha",
        Numeric = "numeric",
    }
}

keywords! {
    pub enum ConcatFormat {
        Plain = "plain",
        Yaml = "yaml",
        Json = "json",
        JsonPretty = "json-pretty",
        JsonArray = "json-array",
        JsonArrayPretty = "json-array-pretty",
    }
}

/// The compiler turns a module's text file into `content`, so only a path on the node may get here.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct FragmentSource(Source);

impl Attribute for FragmentSource {
    const NAMES_MODULE_FILE: bool = true;

    fn expected() -> String {
        "a name in the module's `files/`, `other:name` for another module's, or an absolute path on \
         the node"
            .into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        Source::parse(input).map(Self)
    }
}

impl Concat {
    /// The file that the `concat` stands for. Its content is one of the two arguments.
    pub fn file(&self, content: Option<Text>, parts: Option<Vec<ContentPart>>) -> File {
        let own = self.clone();
        let kept = File { backup: own.backup, show_diff: own.show_diff, ..File::default() };
        let is_unwanted = own.create_empty_file == Some(false) && content.as_deref() == Some("");
        if own.ensure == Some(Presence::Absent) || is_unwanted {
            let keep_other_kinds = own.keep_other_kinds;
            return File { ensure: Some(FileEnsure::Absent), keep_other_kinds, ..kept };
        }
        File {
            ensure: Some(FileEnsure::File),
            content,
            content_parts: parts.map(List),
            owner: own.owner,
            group: own.group,
            mode: own.mode,
            new_mode: own.new_mode,
            seluser: own.seluser,
            selrole: own.selrole,
            seltype: own.seltype,
            selrange: own.selrange,
            validate_cmd: own.validate_cmd,
            validate_replacement: own.validate_replacement,
            replace: own.replace,
            ..kept
        }
    }
}

impl Fragment {
    /// The files on the node that may give its text, in the order in which they are tried.
    pub fn files(&self) -> impl Iterator<Item = &AbsolutePath> {
        let last = match &self.source {
            Some(FragmentSource(Source::Local(path))) => Some(path),
            _ => None,
        };
        self.preferred_sources.as_deref().unwrap_or_default().iter().chain(last)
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
            Self { source: Some(FragmentSource(Source::Local(_))), .. } => Ok(()),
            Self { source: Some(_), .. } => {
                Err("its `source` must be a module's text file, or a path on the node".into())
            }
            Self { content: None, .. } => Err("it needs `content`, `template` or `source`".into()),
            _ => Ok(()),
        }
    }
}
