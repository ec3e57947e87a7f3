use std::sync::Arc;

use super::{File, Implied, Kind, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Account, Checksum, Source, attributes};

attributes! {
    /// A file that is fetched once, and perhaps unpacked. The title is the absolute path that it
    /// is saved at. A zip, whatever its name, is unpacked with `unzip`, and any other file with
    /// `tar`. It is unpacked wholly or not at all, and again whenever it is not the archive that
    /// was unpacked there last.
    pub struct Archive {
        /// `absent` removes the saved file, and never what was unpacked. Defaults to `present`.
        ensure: Presence,
        /// Where the archive is saved, when the title is only a name for edges.
        path: AbsolutePath,
        /// Where the archive comes from.
        source: Source,
        /// The archive's checksum. A saved file that does not match is fetched again.
        checksum: Checksum,
        /// Whether to unpack it into `extract_path`. Defaults to `true` if that is given.
        extract: bool,
        /// The directory to unpack it into, which is made if it is missing.
        extract_path: AbsolutePath,
        /// How many leading directories to drop from each name. Only tar supports this.
        strip_components: u8,
        /// A path that unpacking makes. While it is missing, the archive is unpacked again.
        creates: AbsolutePath,
        /// Whether to remove the saved file after unpacking it. It needs `creates`.
        /// Defaults to `true` if `creates` is given.
        cleanup: bool,
        /// The user that owns the saved file and what is unpacked.
        user: Account,
        /// The group that owns the saved file and what is unpacked.
        group: Account,
    }
}

impl Archive {
    /// Where the archive is unpacked, if it is.
    pub fn destination(&self) -> Option<&AbsolutePath> {
        if self.extract != Some(false) { self.extract_path.as_ref() } else { None }
    }

    pub fn cleans_up(&self) -> bool {
        self.destination().is_some() && self.creates.is_some() && self.cleanup != Some(false)
    }

    fn is_zip(title: &str) -> bool {
        [".zip", ".jar", ".war"].iter().any(|suffix| title.ends_with(suffix))
    }
}

impl ResourceType for Archive {
    const NAMED_BY: Option<&'static str> = Some("path");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        File::title(written)
    }

    fn check(&self, title: &str) -> Result<(), String> {
        let problem = match &self.source {
            _ if self.is_absent() => return Ok(()),
            None => "it needs a `source`",
            Some(Source::Tree { .. }) => "its `source` is a directory: name a file",
            Some(Source::Local(path)) if **path == *title && self.cleans_up() => {
                "cleaning up would remove its own `source`: give `cleanup: false`"
            }
            _ if self.extract == Some(true) && self.extract_path.is_none() => {
                "`extract` needs an `extract_path`"
            }
            _ if self.cleanup == Some(true) && !self.cleans_up() => {
                "`cleanup` needs `extract_path` and `creates`, or every run would fetch it again"
            }
            _ if self.creates.is_some() && self.destination().is_none() => {
                "`creates` is for an archive that is unpacked into an `extract_path`"
            }
            _ if self.strip_components.is_some() && Self::is_zip(title) => {
                "`strip_components` is only for tar"
            }
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Parent(title.clone()));
        if let Some(path) = self.destination() {
            edges.push(Implied::Resource(Kind::File, path.clone().into()));
            edges.push(Implied::Parent(path.clone().into()));
        }
        if let Some(Source::Local(path)) = &self.source {
            edges.push(Implied::Resource(Kind::File, path.clone().into()));
        }
        edges.extend(Implied::accounts(self.user.as_ref(), self.group.as_ref()));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }

    fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }
}
