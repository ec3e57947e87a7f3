//! What files held before cm replaced or removed them.
//!
//! Each backup is one private file, `backups/<hash of the path>/<number>`: a line of JSON that
//! describes it, and then the old bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use cm_catalog::Digest;
use cm_system::Error;
use cm_system::fs::{self, Dir, Kind, Metadata, Permissions, Staged};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Ledger, Secrecy, StateDir, StateError, Versioned};

/// A larger file is replaced without a backup, so that backups do not fill the disk.
pub const MAX_BYTES: u64 = 64 * 1024 * 1024;
const KEPT_FOR_EACH_PATH: usize = 5;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Backup {
    pub path: String,
    /// The backup's number, which counts up for each path.
    pub number: u64,
    pub taken: Timestamp,
    pub size: u64,
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
    /// The secrecy is restored with the content, so that no later diff shows a secret.
    secrecy: Option<Secrecy>,
}

fn folder(state: &Path, path: &Path) -> PathBuf {
    state.join("backups").join(Digest::of(path.to_string_lossy().as_bytes()).to_string())
}

fn names(folder: &Path) -> Result<Vec<std::ffi::OsString>, Error> {
    match Dir::open(folder) {
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        dir => dir?.names(),
    }
}

/// The numbers of the backups in `folder`, in ascending order.
fn numbers(folder: &Path) -> Result<Vec<u64>, Error> {
    let names = names(folder)?;
    let mut numbers: Vec<u64> = names.iter().filter_map(|it| it.to_str()?.parse().ok()).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

pub(crate) fn keep(
    state: &StateDir,
    path: &Path,
    content: &mut File,
    found: &Metadata,
    secrecy: Option<Secrecy>,
) -> Result<(), StateError> {
    let folder = folder(state.path(), path);
    fs::create_dirs(state.path().join("backups"), 0o700)?;
    fs::create_dirs(&folder, 0o700)?;
    let earlier = numbers(&folder)?;
    let number = earlier.last().map_or(1, |last| last.saturating_add(1));
    let Metadata { size, uid, gid, mode, .. } = *found;
    let path = path.to_string_lossy().into_owned();
    let backup = Backup { path, number, taken: Timestamp::now(), size, uid, gid, mode, secrecy };
    let target = folder.join(number.to_string());
    let mut staged = fs::stage(&target)?;
    let header = serde_json::to_string(&Versioned::new(&backup))
        .map_err(|error| Error::new("write", &target, error))?;
    staged.append(format!("{header}\n").as_bytes())?;
    io::copy(content, &mut staged).map_err(|error| StateError::Backup(error.to_string()))?;
    staged.commit()?;
    for old in earlier.iter().rev().skip(KEPT_FOR_EACH_PATH - 1) {
        fs::remove(folder.join(old.to_string()))?;
    }
    Ok(())
}

/// Removes old backups. Otherwise those of paths that are never changed again would pile up.
pub(crate) fn expire(state: &StateDir, now: Timestamp) -> Result<(), StateError> {
    for backup in list(state.path(), None)? {
        if now.duration_since(backup.taken) > KEPT_FOR {
            let folder = folder(state.path(), backup.path.as_ref());
            fs::remove(folder.join(backup.number.to_string()))?;
            // The folder stays while it holds a later backup.
            Dir::holding(&folder).and_then(|(all, name)| all.remove_dir(name)).ok();
        }
    }
    Ok(())
}

fn open(file: &Path) -> Result<(Backup, impl Read + use<>), StateError> {
    let failed = |error| Error::new("read", file, error);
    let mut reader = BufReader::new(File::open(file).map_err(failed)?);
    let mut header = Vec::new();
    reader.read_until(b'\n', &mut header).map_err(failed)?;
    let damaged = || StateError::Backup(format!("the backup {} is damaged", file.display()));
    Ok((Versioned::parse(&header, file)?.ok_or_else(damaged)?, reader))
}

/// The readable backups of one path or of all, by path and then oldest first. It needs no lock.
pub fn list(state: &Path, path: Option<&Path>) -> Result<Vec<Backup>, StateError> {
    let all = state.join("backups");
    let folders = match path {
        Some(path) => vec![folder(state, path)],
        None => names(&all)?.iter().map(|name| all.join(name)).collect(),
    };
    let mut backups = Vec::new();
    for folder in folders {
        let files = numbers(&folder)?.into_iter().map(|number| folder.join(number.to_string()));
        backups.extend(files.filter_map(|file| Some(open(&file).ok()?.0)));
    }
    backups.sort_by(|a, b| (&a.path, a.number).cmp(&(&b.path, b.number)));
    Ok(backups)
}

/// Puts a backup of `path`, by default the latest, back with its owner and mode: at `to`, or else
/// where it was. What it replaces is backed up in turn.
pub fn restore(
    state: &StateDir,
    path: &Path,
    number: Option<u64>,
    to: Option<&Path>,
) -> Result<Backup, StateError> {
    let folder = folder(state.path(), path);
    let kept = numbers(&folder)?;
    let Some(number) = number.or(kept.last().copied()).filter(|it| kept.contains(it)) else {
        let kept: Vec<String> = kept.iter().map(u64::to_string).collect();
        return Err(StateError::Backup(match kept.join(", ") {
            none if none.is_empty() => format!("there is no backup of {}", path.display()),
            kept => format!("{} has no such backup: its backups are {kept}", path.display()),
        }));
    };
    let (backup, mut content) = open(&folder.join(number.to_string()))?;
    let to = to.unwrap_or(path);
    let (dir, name) = Dir::holding(to)?;
    let mut staged = Staged::new(dir.clone(), name)?;
    io::copy(&mut content, &mut staged).map_err(|error| StateError::Backup(error.to_string()))?;
    let Backup { uid, gid, mode, .. } = backup;
    let permissions = Permissions { uid: Some(uid), gid: Some(gid), mode: Some(mode) };
    let mut ledger = Ledger::load(state, false, &mut Vec::new())?;
    match dir.metadata(name)? {
        Some(found) if found.kind == Kind::File && !dir.may_be_planted(&found)? => {
            let mut present = dir.open_file(name, &found)?;
            staged.inherit(&present, permissions)?;
            keep(state, to, &mut present, &found, ledger.secrecy(to))?;
        }
        _ => staged.set_permissions(permissions)?,
    }
    // Whichever content a crash leaves in place, a secret in it must be known as one.
    let is_secret = [backup.secrecy, ledger.secrecy(to)].contains(&Some(Secrecy::Secret));
    ledger.set_secrecy(to, if is_secret { Some(Secrecy::Secret) } else { None });
    ledger.save()?;
    staged.commit()?;
    ledger.set_secrecy(to, backup.secrecy);
    ledger.save()?;
    Ok(backup)
}
