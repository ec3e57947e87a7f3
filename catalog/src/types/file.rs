use std::borrow::Cow;
use std::sync::Arc;

use super::{Implied, ResourceType, at_most_one};
use crate::attribute::{AbsolutePath, Account, Line, Mode, Source, Text, attributes, keywords};

attributes! {
    /// A file, a directory or a symbolic link, or its absence. The title is its absolute path.
    pub struct File {
        /// What should be there. `present`, the default, is a file if there is content to write, a
        /// link if there is a `target`, and otherwise whatever is there, or an empty file.
        ensure: FileEnsure,
        /// The path, when the title is only a name for edges.
        path: AbsolutePath,
        /// The file's whole content. `template` renders it from a module's template instead.
        content: Text,
        /// Where to copy the content from.
        source: Source,
        /// What a link points at.
        target: Line,
        /// The user that owns it.
        owner: Account,
        /// The group that owns it.
        group: Account,
        /// Its permissions.
        mode: Mode,
    }
}

keywords! {
    pub enum FileEnsure {
        Present = "present",
        File = "file",
        Directory = "directory",
        Link = "link",
        Absent = "absent",
    }
}

impl ResourceType for File {
    const NAMED_BY: Option<&'static str> = Some("path");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        match AbsolutePath::normalize(written) {
            Err(problem) => Err(format!("its title must be an absolute path, and {problem}")),
            Ok(path) if path == "/" => Err("the root directory cannot be managed".into()),
            Ok(Cow::Borrowed(_)) => Ok(written.clone()),
            Ok(Cow::Owned(path)) => Ok(path.into()),
        }
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        let (content, source, target) =
            (self.content.is_some(), self.source.is_some(), self.target.is_some());
        at_most_one(&[("content", content), ("source", source), ("target", target)])?;
        match self.ensure {
            Some(FileEnsure::Link) if !target => Err("a link needs a `target`".into()),
            Some(FileEnsure::Directory) if content => Err("a directory has no `content`".into()),
            Some(FileEnsure::File | FileEnsure::Directory) if target => {
                Err("only a link has a `target`".into())
            }
            _ => Ok(()),
        }
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Parent(title.clone()));
        edges.extend(Implied::accounts(self.owner.as_ref(), self.group.as_ref()));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(FileEnsure::Absent)
    }

    fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }
}
