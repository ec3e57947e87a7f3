//! Makes, moves and deletes a user's home. The shadow tools would change the account first, so a
//! failure would leave the next run nothing to see. And they take any directory for a home.
//!
//! Invariant: only a directory that is the user's alone is moved or deleted.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_catalog::attribute::Account;
use cm_catalog::report::Step;
use cm_catalog::types;
use cm_system::command::Command;
use cm_system::fs::Kind;

use super::defaults::setting;
use crate::error::{Error, Result};
use crate::host::{FileChange, ManagedFile, Reader, Shape, SimulatedHost, Writer};
use crate::types::accounts::database::{AccountDatabase, Passwd};

/// A move to another file system is a copy.
const MOVE_LIMIT: Duration = Duration::from_secs(24 * 3600);

/// By convention, the home of an account that is to have none.
const NO_HOME: &str = "/nonexistent";

/// All that is below these is the system's, and so is every directory directly below `/`.
const SYSTEM_TREES: [&str; 13] = [
    "/bin",
    "/boot",
    "/dev",
    "/lib",
    "/lib64",
    "/proc",
    "/sbin",
    "/sys",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/sbin",
    "/usr/share",
];
const SYSTEM_DIRECTORIES: [&str; 15] = [
    "/usr/games",
    "/usr/local",
    "/usr/src",
    "/var/backups",
    "/var/cache",
    "/var/empty",
    "/var/home",
    "/var/lib",
    "/var/local",
    "/var/log",
    "/var/mail",
    "/var/opt",
    "/var/spool",
    "/var/tmp",
    "/var/www",
];

/// What happens to the home of a user that exists.
#[derive(Default)]
pub struct HomeChange {
    /// The old home, if it stays where it is, and the reason.
    kept: Option<(PathBuf, String)>,
    work: Option<Work>,
}

enum Work {
    Make(PathBuf),
    Move { from: PathBuf, to: PathBuf },
    Delete(Vec<FileChange>),
}

/// Who owns the directory at a user's home.
pub enum Claim {
    Missing,
    Own,
    /// The directory is the user's, but cannot be moved or deleted, for this reason.
    Tied(String),
    /// The directory is not the user's, for this reason.
    Foreign(String),
}

impl Claim {
    pub fn of(name: &str, user: &Passwd, host: &Reader) -> Result<Self> {
        let Ok(found) = user.home.metadata() else { return Ok(Self::Missing) };
        let real = real_path(&user.home);
        if !found.is_dir() || !user.home.is_absolute() {
            return Ok(Self::Foreign("it is no directory".into()));
        }
        if Some(found.uid()) != user.uid {
            return Ok(Self::Foreign(format!(
                "it belongs to `{}`",
                host.accounts().user_name(found.uid())
            )));
        }
        let mut homes = AccountDatabase::of(host).homes()?.into_iter();
        let other_home =
            homes.find(|(other, home)| other != name && real_path(home).starts_with(&real));
        Ok(match other_home {
            _ if is_system(&real) => Self::Tied("it is a system directory".into()),
            Some((other, _)) => Self::Tied(format!("it holds the home of `{other}`")),
            None => Self::Own,
        })
    }
}

fn is_system(directory: &Path) -> bool {
    directory.components().count() <= 2
        || SYSTEM_TREES.iter().any(|tree| directory.starts_with(tree))
        || SYSTEM_DIRECTORIES.iter().any(|it| directory == Path::new(it))
}

/// Why a home that an account has had all along may be missing on purpose, or only for now.
fn reason_to_be_missing(home: &Path, host: &Reader) -> Result<Option<&'static str>> {
    Ok(if is_system(home) || real_path(home.parent().unwrap_or(home)).starts_with("/run") {
        Some("it is a system directory")
    } else if host.files().entry(home)?.is_some() {
        Some("it is a link to storage that is not there")
    } else if !host.files().exists(home.parent().unwrap_or(home))? {
        Some("the directory above it is missing too, and may be a mount")
    } else {
        None
    })
}

/// A directory that is there already is not given to the user, since it may be anybody's.
pub fn warn_if_taken(home: &Path, uid: Option<u32>, host: &Reader) {
    let Some(owner) = home.metadata().ok().map(|it| it.uid()).filter(|it| Some(*it) != uid) else {
        return;
    };
    let mut resources = host.context.catalog().resources.iter();
    if !resources.any(|it| it.kind() == types::Kind::File && Path::new(&*it.title) == home) {
        host.messages.warn_of_resource(format!(
            "its home {} exists already, and stays with `{}`: a `file` can give it another owner",
            home.display(),
            host.accounts().user_name(owner)
        ));
    }
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The removal of a home that is the user's own, or why it cannot leave its place.
fn removal(home: &Path, host: &Reader) -> Result<Option<FileChange>> {
    if host.files().entry(home)?.is_some_and(|found| found.kind == Kind::Link) {
        return Err(Error::new("it is a link"));
    }
    host.files().inspect(ManagedFile { force: true, ..ManagedFile::absent(home) })?.diff()
}

impl HomeChange {
    /// The mailbox goes with the home, as with `userdel --remove`.
    pub fn on_removal(name: &str, user: &Passwd, host: &Reader) -> Result<Self> {
        let (mut deletions, mut why_kept) = (Vec::new(), None);
        match Claim::of(name, user, host)? {
            Claim::Missing => {}
            Claim::Tied(why) | Claim::Foreign(why) => why_kept = Some(why),
            Claim::Own => match removal(&user.home, host) {
                Ok(change) => deletions.extend(change),
                Err(error) => why_kept = Some(error.to_string()),
            },
        }
        let spool = setting("/etc/login.defs", "MAIL_DIR")?.unwrap_or("/var/mail".into());
        let mailbox = real_path(Path::new(&spool)).join(name);
        if mailbox.symlink_metadata().is_ok_and(|it| it.is_file() && Some(it.uid()) == user.uid) {
            deletions.extend(host.files().inspect(ManagedFile::absent(mailbox))?.diff()?);
        }
        let kept = why_kept.map(|why| (user.home.clone(), why));
        if let Some((home, why)) = &kept {
            host.messages
                .warn_of_resource(format!("its home {} is kept, as {why}", home.display()));
        }
        Ok(Self { kept, work: Some(Work::Delete(deletions)) })
    }

    /// `to` is the home that the user should have, which may be the one that it has.
    pub fn on_update(name: &str, user: &Passwd, to: &Path, host: &Reader) -> Result<Self> {
        let (from, is_there) = (&user.home, host.files().exists(to)?);
        let is_wanted = !is_there && to.is_absolute() && to != Path::new(NO_HOME);
        let work = if is_wanted { Some(Work::Make(to.to_owned())) } else { None };
        if real_path(from) == real_path(to) {
            if is_wanted && let Some(why) = reason_to_be_missing(to, host)? {
                let home = to.display();
                host.messages
                    .warn_of_resource(format!("its missing home {home} is not made, as {why}"));
                return Ok(Self::default());
            }
            return Ok(Self { kept: None, work });
        }
        let is_empty = || std::fs::read_dir(from).is_ok_and(|mut names| names.next().is_none());
        let obstacle = match Claim::of(name, user, host)? {
            Claim::Missing => return Ok(Self { kept: None, work }),
            Claim::Foreign(why) => return Ok(Self { kept: Some((from.clone(), why)), work }),
            Claim::Tied(why) => why,
            Claim::Own if is_there && is_empty() => return Ok(Self::default()),
            Claim::Own if is_there => "that exists already".into(),
            Claim::Own if !is_wanted => "that stands for having no home".into(),
            Claim::Own if to.starts_with(from) => "that lies inside it".into(),
            Claim::Own => match removal(from, host) {
                Err(error) => error.to_string(),
                Ok(_) => {
                    let work = Work::Move { from: from.clone(), to: to.to_owned() };
                    return Ok(Self { kept: None, work: Some(work) });
                }
            },
        };
        Err(Error::new(format!(
            "its home {} cannot be moved to {}, as {obstacle}: move its files by hand, and run \
             once with `managehome: false`",
            from.display(),
            to.display()
        )))
    }

    pub fn steps(&self) -> Vec<Step> {
        let kept = self.kept.iter().map(|(home, why)| Step::set("keep", home.display()).note(why));
        let work = match &self.work {
            None => Vec::new(),
            Some(Work::Make(home)) => vec![Step::set("make", home.display())],
            Some(Work::Move { from, to }) => {
                vec![Step::update("move", from.display(), to.display())]
            }
            Some(Work::Delete(files)) => {
                files.iter().map(|file| Step::set("delete", file.path().display())).collect()
            }
        };
        kept.chain(work).collect()
    }

    /// Runs `change_account` at the point from which a later run can finish the work.
    pub fn apply_around(
        &self,
        name: &str,
        host: &mut Writer,
        change_account: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        match &self.work {
            None => change_account(host),
            Some(Work::Make(home)) => change_account(host).and_then(|()| make(name, home, host)),
            Some(Work::Delete(files)) => {
                files.iter().try_for_each(|file| host.change_file(file))?;
                change_account(host)
            }
            Some(Work::Move { from, to }) => {
                move_tree(from, to, host)?;
                change_account(host).or_else(|error| move_tree(to, from, host).and(Err(error)))
            }
        }
    }

    pub fn simulate(&self, name: &str, host: &mut SimulatedHost) {
        match &self.work {
            None => {}
            Some(Work::Make(home)) => simulate_new(name, home, None, host),
            Some(Work::Delete(files)) => files.iter().for_each(|file| host.change_file(file)),
            Some(Work::Move { from, to }) => {
                if let Ok(Some(removal)) = removal(from, host) {
                    host.change_file(&removal);
                }
                simulate_new(name, to, None, host);
            }
        }
    }
}

fn new_home(
    name: &str,
    home: &Path,
    group: Option<Account>,
    host: &Reader,
) -> Result<Option<FileChange>> {
    let octal = |name| -> Result<Option<u32>> {
        Ok(setting("/etc/login.defs", name)?.and_then(|it| u32::from_str_radix(&it, 8).ok()))
    };
    let mode = octal("HOME_MODE")?.unwrap_or(0o777 & !octal("UMASK")?.unwrap_or(0o022));
    let primary = AccountDatabase::of(host).user(name)?.and_then(|user| user.gid).map(Account::Id);
    let file = ManagedFile {
        owner: Some(Account::Name(name.into())),
        group: group.or(primary),
        new_mode: Some(mode),
        parents: true,
        ..ManagedFile::new(home, Shape::Directory)
    };
    host.files().inspect(file)?.diff()
}

/// Simulates making a home. If that fails, later resources fail with their own messages.
pub fn simulate_new(name: &str, home: &Path, group: Option<Account>, host: &mut SimulatedHost) {
    if matches!(host.files().exists(home), Ok(false))
        && let Ok(Some(change)) = new_home(name, home, group, host)
    {
        host.change_file(&change);
    }
}

/// The user copies the skeleton itself, so that root writes nothing in a directory of another's.
fn make(name: &str, home: &Path, host: &mut Writer) -> Result<()> {
    let Some(change) = new_home(name, home, None, host)? else { return Ok(()) };
    host.change_file(&change)?;
    let skeleton = setting("/etc/default/useradd", "SKEL")?.unwrap_or("/etc/skel".into());
    let skeleton = Path::new(&skeleton).join(".");
    let mut copy = Command::new("cp").args(["-RP", "--"]).arg(&skeleton).arg(home);
    if let Some(identity) = host.accounts().identity(Some(&Account::Name(name.into())), None)? {
        copy = copy.identity(identity);
    }
    if skeleton.is_dir()
        && let Err(error) = host.run_checked("cp", copy)
    {
        host.messages.warn_of_resource(format!(
            "its new home lacks files of {}: {error}",
            skeleton.display()
        ));
    }
    Ok(())
}

fn move_tree(from: &Path, to: &Path, host: &mut Writer) -> Result<()> {
    host.create_parents(to)?;
    let command = Command::new("mv").args(["-T", "--"]).args([from, to]).timeout(MOVE_LIMIT);
    let moved = host.run_checked("mv", command);
    moved.map(drop).map_err(|it| it.context(format!("cannot move {}", from.display())))
}
