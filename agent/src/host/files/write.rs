//! Carries out the change to one path, in two halves: `batch` waits for the disk between them.
//!
//! Invariant: the new content is staged, checked and given its owner and mode before anything
//! that was there is touched.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::io::BufWriter;
use std::path::Path;

use cm_catalog::REDACTED;
use cm_catalog::attribute::CommandLine;
use cm_catalog::report::Step;
use cm_system::command::Command;
use cm_system::fs::{Dir, Kind, LateFlush, Metadata, Permissions, Placed, Staged};
use jiff::Timestamp;

use super::change::Action;
use super::{Backup, Entry, FileChange, Shape, kernel};
use crate::error::{Error, Result};
use crate::host::entry::Place;
use crate::host::{Reader, Writer, checked};
use crate::state::{self, Secrecy};

const BUFFER_BYTES: usize = 128 * 1024;

/// Whether this run has removed the backups that are too old.
#[derive(Default)]
struct Expired(Cell<bool>);

impl FileChange {
    pub(super) fn secrecy_after(&self, host: &Reader) -> Option<Secrecy> {
        let before = host.context.ledger().secrecy(&self.file.path);
        match (self.action, &self.content) {
            (Action::Make(Kind::File), Some(_)) if self.file.secret => Some(Secrecy::Secret),
            (Action::Make(Kind::File), Some(content)) if !content.is_edit => {
                Secrecy::of(false, self.permissions.mode.is_some_and(|mode| mode & 0o044 == 0))
            }
            (Action::Make(Kind::File) | Action::SetPermissions, _) => before,
            (Action::Make(_) | Action::Remove, _) => None,
        }
    }

    /// FAT, SMB and the shared folders of virtual machines accept an owner or a mode, and keep
    /// their own. Only what is declared counts, so that files can still be written there.
    fn check_permissions(&self, now: Permissions) -> Result<()> {
        let (file, wanted) = (&self.file, self.permissions);
        let kept = if file.owner.is_some() && wanted.uid != now.uid {
            now.uid.map(|uid| format!("the owner {uid}"))
        } else if file.group.is_some() && wanted.gid != now.gid {
            now.gid.map(|gid| format!("the group {gid}"))
        } else if file.mode.is_some() && wanted.mode.is_some() && wanted.mode != now.mode {
            now.mode.map(|mode| format!("the mode {mode:04o}"))
        } else {
            None
        };
        match kept {
            Some(kept) if self.action != Action::Remove => Err(Error::new(format!(
                "the file system took the change, but {} still has {kept}: on FAT or SMB, set that \
                 in the mount's options instead",
                file.path.display()
            ))),
            _ => Ok(()),
        }
    }

    /// Whether the change creates a path whose content is wholly cm's, and so not somebody's data.
    fn creates_own(&self) -> bool {
        let is_whole = self.content.as_ref().is_some_and(|content| !content.is_edit);
        self.found.is_none()
            && self.file.replace
            && (is_whole || self.action == Action::Make(Kind::Link))
    }
}

/// The place of a change, opened once so that nothing can be swapped while it is made.
struct OpenedPath<'a> {
    dir: Dir,
    name: &'a OsStr,
    found: Option<Metadata>,
}

impl<'a> OpenedPath<'a> {
    fn open(change: &'a FileChange, late: &LateFlush) -> Result<Self> {
        let path = &change.file.path;
        if let Some(parent) = path.parent()
            && change.file.parents
        {
            cm_system::fs::create_dirs(parent, 0o755)?;
        }
        let (dir, name) = Dir::holding(path)?;
        let found = dir.metadata(name)?;
        let is_as_seen = match (&found, change.found.as_ref().map(|seen| &seen.place)) {
            (Some(found), Some(Place::Disk(seen))) => {
                (found.kind, found.uid) == (seen.kind, seen.uid)
                    && (seen.hard_linked || !dir.may_be_planted(found)?)
            }
            (found, seen) => found.is_none() && (seen.is_none() || change.action == Action::Remove),
        };
        if !is_as_seen {
            let path = path.display();
            return Err(Error::new(format!("{path} was changed by something else just now")));
        }
        Ok(Self { dir: dir.flushed_by(late), name, found })
    }

    fn permissions_now(&self) -> Result<Option<Permissions>> {
        Ok(self.dir.metadata(self.name)?.as_ref().map(Metadata::permissions))
    }

    /// The regular file that is there, if it may be read.
    fn old_file(&self) -> Result<Option<(std::fs::File, &Metadata)>> {
        match &self.found {
            Some(found) if found.kind == Kind::File && !self.dir.may_be_planted(found)? => {
                Ok(Some((self.dir.open_file(self.name, found)?, found)))
            }
            _ => Ok(None),
        }
    }
}

/// A change that has not touched its path yet.
pub(super) struct Prepared<'a> {
    change: &'a FileChange,
    opened: OpenedPath<'a>,
    secrecy: Option<Secrecy>,
    /// The new content, if there is any.
    pub staged: Option<Staged>,
}

impl Prepared<'_> {
    pub fn is_secret(&self) -> bool {
        self.secrecy == Some(Secrecy::Secret)
    }
}

impl Writer<'_> {
    pub(super) fn prepare_change<'c>(
        &mut self,
        change: &'c FileChange,
        late: &LateFlush,
    ) -> Result<Prepared<'c>> {
        let (path, secrecy) = (change.path(), change.secrecy_after(self));
        self.save_for_rollback(change)?;
        if change.action != Action::SetPermissions {
            self.before_changing(path)?;
        }
        if secrecy == Some(Secrecy::Secret) {
            self.context.ledger().set_secrecy(path, secrecy);
        }
        let opened = OpenedPath::open(change, late)?;
        let is_staged = change.action == Action::Make(Kind::File) && !kernel::is_setting(path);
        let staged = if is_staged { Some(self.stage(change, &opened)?) } else { None };
        Ok(Prepared { change, opened, secrecy, staged })
    }

    pub(super) fn finish_change(&mut self, prepared: Prepared) -> Result<()> {
        let Prepared { change, opened, secrecy, staged } = prepared;
        let file = &change.file;
        match (change.action, &file.shape, &opened.found) {
            (Action::SetPermissions, _, Some(found)) => {
                opened.dir.set_permissions(opened.name, found, change.permissions)?;
                // A change that had no effect at all must not refresh anything, in every run.
                if opened.permissions_now()? == Some(found.permissions()) {
                    change.check_permissions(found.permissions())?;
                }
            }
            (Action::Remove | Action::SetPermissions, ..) => self.clear(change, &opened, None)?,
            (Action::Make(_), Shape::Link(target), _) => {
                self.clear(change, &opened, Some(Kind::Link))?;
                opened.dir.write_link(opened.name, target, change.permissions)?;
            }
            (Action::Make(Kind::Directory), ..) => {
                self.clear(change, &opened, None)?;
                opened.dir.create_dir(opened.name, change.permissions)?;
            }
            (Action::Make(_), ..) => match staged {
                Some(staged) => self.put_in_place(change, &opened, staged)?,
                None => self.write_setting(change, &opened)?,
            },
        }
        self.touched();
        if matches!(change.action, Action::Make(kind) if opened.found.is_none_or(|it| it.kind != kind))
        {
            self.label(&file.path);
        }
        let mut ledger = self.context.ledger();
        ledger.set_secrecy(&file.path, secrecy);
        match self.context.current() {
            _ if change.action == Action::Remove => ledger.forget(&file.path),
            Some(resource) if change.creates_own() => ledger.created(&file.path, resource),
            _ => {}
        }
        opened.permissions_now()?.map_or(Ok(()), |now| change.check_permissions(now))
    }

    /// A new entry inherits its directory's SELinux label, which may not be the one for its name.
    fn label(&self, path: &Path) {
        if Path::new("/sys/fs/selinux/enforce").exists()
            && let Err(error) =
                self.query_checked("restorecon", Command::new("restorecon").arg(path))
        {
            self.messages
                .warn(format!("{} may have the wrong SELinux label: {error}", path.display()));
        }
    }

    fn stage(&mut self, change: &FileChange, opened: &OpenedPath) -> Result<Staged> {
        let file = &change.file;
        let mut staged = Staged::new(opened.dir.clone(), opened.name)?;
        if let Some(body) = file.body() {
            let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, &mut staged);
            let written = self.content().stream(body, &mut buffered)?;
            buffered.into_inner().map_err(|error| error.into_error())?;
            let expected = change.content.as_ref().and_then(|content| content.digest);
            if expected.is_some_and(|expected| expected != written.sha256) {
                return Err(Error::new(match file.checksum {
                    Some(_) => "its content does not have the declared checksum",
                    None => "its source changed while it was being copied",
                }));
            }
        }
        match opened.old_file()? {
            Some((old, _)) => staged.inherit(&old, change.permissions)?,
            None => staged.set_permissions(change.permissions)?,
        }
        if let Some(validate) = &file.validate {
            let command =
                validation(validate, file.validate_replacement.as_deref(), &staged.complete()?);
            let mut output = self.query(command)?;
            // The redactor knows only the secrets of the catalog, and not those of a file on the node.
            if file.secret && !self.files().is_secret_now() {
                (output.stdout, output.stderr) = (Vec::new(), REDACTED.into());
            }
            checked("`validate_cmd`", output)
                .map_err(|error| error.context("the new content was refused"))?;
        }
        Ok(staged)
    }

    fn put_in_place(
        &mut self,
        change: &FileChange,
        opened: &OpenedPath,
        staged: Staged,
    ) -> Result<()> {
        self.clear(change, opened, Some(Kind::File))?;
        if staged.commit()? == Placed::InPlace {
            self.also(Step::action("write in place").note("a mount point, so not atomic"));
        }
        Ok(())
    }

    fn write_setting(&mut self, change: &FileChange, opened: &OpenedPath) -> Result<()> {
        let (Some(found), Some(body)) = (&opened.found, change.file.body()) else {
            return Err(kernel::missing(change.path()));
        };
        opened.dir.write_setting(opened.name, found, &self.files().bytes_of(body)?)?;
        self.touched();
        // Most settings refuse any change of their mode, even to the one that they have.
        if change.permissions != found.permissions() {
            opened.dir.set_permissions(opened.name, found, change.permissions)?;
        }
        let setting =
            Entry::on_disk(change.path())?.ok_or_else(|| kernel::missing(change.path()))?;
        match self.files().other_value(&setting, body)? {
            None => Ok(()),
            Some(shown) => Err(Error::new(
                "the kernel took the value, but shows another, so declare the one that it shows",
            )
            .with_output(shown)),
        }
    }

    /// Backs up what is there, and removes it unless a `successor` can be renamed over it.
    fn clear(
        &mut self,
        change: &FileChange,
        opened: &OpenedPath,
        successor: Option<Kind>,
    ) -> Result<()> {
        let Some(found) = &opened.found else { return Ok(()) };
        self.back_up(change, opened)
            .map_err(|error| error.context("not changed, as it cannot be backed up"))?;
        match found.kind {
            Kind::Directory if change.file.force => {
                self.touched();
                opened.dir.remove_tree(opened.name)?;
            }
            Kind::Directory => opened.dir.remove_dir(opened.name)?,
            _ if successor.is_some() => return Ok(()),
            _ => opened.dir.remove_file(opened.name)?,
        }
        self.touched();
        Ok(())
    }

    fn back_up(&mut self, change: &FileChange, opened: &OpenedPath) -> Result<()> {
        if change.file.backup == Backup::None {
            return Ok(());
        }
        let Some((mut old, found)) = opened.old_file()? else { return Ok(()) };
        if let Backup::Beside(suffix) = &change.file.backup {
            let name = OsString::from_iter([opened.name, OsStr::new(&**suffix)]);
            let mut copy = Staged::new(opened.dir.clone(), &name)?;
            std::io::copy(&mut old, &mut copy)?;
            // An old version of a program must not keep its privileges.
            copy.inherit(&old, Metadata::permissions(found))?;
            copy.set_permissions(Permissions::mode(found.mode & 0o777))?;
            copy.commit()?;
        } else if found.size > state::backups::MAX_BYTES {
            self.also(Step::action("no backup").note("too large"));
        } else {
            if !self.kept::<Expired>().0.replace(true) {
                state::backups::expire(self.context.state(), Timestamp::now())?;
            }
            let secrecy = self.context.ledger().secrecy(&change.file.path);
            state::backups::keep(
                self.context.state(),
                &change.file.path,
                &mut old,
                found,
                secrecy,
            )?;
        }
        Ok(())
    }
}

/// The shell gets the path as a parameter, so nothing in it can be taken for syntax.
/// Only a path that has nothing of the kind is written into the script, for `replacement`.
fn validation(command: &CommandLine, replacement: Option<&str>, staged: &Path) -> Command {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"@+=:,./-_~".contains(&byte);
    let plain = staged.to_str().filter(|path| replacement.is_some() && path.bytes().all(is_plain));
    let mark = replacement.unwrap_or("%");
    match command {
        CommandLine::Shell(script) => {
            let script = match plain {
                Some(path) => script.replace(mark, path),
                None => script
                    .replace(&format!("'{mark}'"), mark)
                    .replace(&format!("\"{mark}\""), mark)
                    .replace(mark, "\"$1\""),
            };
            Command::shell(script).arg("sh").arg(staged)
        }
        CommandLine::Arguments(words) => {
            let mut words = words.iter().map(|word| {
                let parts: Vec<&OsStr> = word.split(mark).map(OsStr::new).collect();
                parts.join(staged.as_os_str())
            });
            Command::new(words.next().unwrap_or_default()).args(words)
        }
    }
}
