use std::sync::Arc;

use super::{File, Implied, Kind, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Account, Checksum, CommandLine, Line, Source, attributes};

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
        /// Keep no record of it, so a new `source` alone changes nothing. It is fetched if neither
        /// the saved file nor `creates` exists, or if the saved file has another checksum. Only
        /// `extract_command` unpacks it, and only `cleanup: true` removes it.
        once: bool,
        /// With `once`, the command that unpacks the archive, after a fetch or while `creates` is missing.
        /// It runs in `extract_path`, as `user` and `group`.
        extract_command: CommandLine,
        /// With `once`, the URL of a text whose first checksum is the archive's.
        checksum_url: Line,
    }
}

impl Archive {
    /// Where cm itself unpacks the archive, if it does.
    pub fn destination(&self) -> Option<&AbsolutePath> {
        let unpacks = self.extract != Some(false) && self.once != Some(true);
        if unpacks { self.extract_path.as_ref() } else { None }
    }

    pub fn cleans_up(&self) -> bool {
        self.destination().is_some() && self.creates.is_some() && self.cleanup != Some(false)
    }

    fn check_once(&self) -> Result<(), String> {
        let problem = if self.extract.is_some() || self.strip_components.is_some() {
            "with `once`, only `extract_command` says how it is unpacked"
        } else if self.extract_command.is_some() != self.extract_path.is_some() {
            "with `once`, give both `extract_command` and `extract_path`, or neither"
        } else if self.cleanup == Some(true) && self.extract_command.is_none() {
            "`cleanup` is for an archive that is unpacked"
        } else {
            return Ok(());
        };
        Err(problem.into())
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
            _ if self.once == Some(true) => return self.check_once(),
            _ if self.extract_command.is_some() || self.checksum_url.is_some() => {
                "`extract_command` and `checksum_url` need `once: true`"
            }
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
        let by_command = self.extract_command.as_ref().and(self.extract_path.as_ref());
        if let Some(path) = self.destination().or(by_command) {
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
