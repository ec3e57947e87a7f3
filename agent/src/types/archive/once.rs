//! An archive with `once`: only the saved file and `creates` tell whether it is done, and the
//! declared command unpacks it.

use std::path::Path;

use cm_catalog::attribute::{Attribute, Checksum, Source};
use cm_catalog::report::Step;
use cm_catalog::types::Archive;
use cm_system::command::Command;
use cm_system::fs::{Kind, Permissions};

use super::packed::TIMEOUT;
use super::{check_source, saved};
use crate::change::{Description, Sign};
use crate::converge::Declared;
use crate::error::{Error, Result};
use crate::host::{Body, Reader, Writer};

/// How much of a text of checksums is read.
const CHECKSUMS_BYTES: usize = 1 << 20;

pub struct Steps {
    fetches: bool,
    unpacks_into: Option<String>,
}

impl Steps {
    pub fn describe(&self) -> Description {
        let fetch = if self.fetches { Some(Step::action("fetch")) } else { None };
        let unpack = self.unpacks_into.as_ref().map(|into| Step::set("unpack into", into));
        let sign = if self.fetches { Sign::Create } else { Sign::Update };
        Description::new(sign, fetch.into_iter().chain(unpack))
    }
}

pub fn observe(archive: &Archive, it: &Declared, host: &Reader) -> Result<Option<Steps>> {
    let path = Path::new(it.title);
    let is_made = archive.creates.as_ref().map(|it| host.files().exists(it)).transpose()?;
    // A run that ended between fetching and unpacking has left a file that proves nothing.
    let is_unfinished = host.context.is_unfinished(it.resource);
    let must_unpack =
        archive.extract_command.is_some() && (is_made == Some(false) || is_unfinished);
    let fetches = match saved::entry(it.title, host)?.filter(|_| path.exists()) {
        None => is_made != Some(true) || is_unfinished,
        Some(found) => match checksum(archive, host)? {
            Some(checksum) => !saved::has_checksum(path, &checksum, host)?,
            // Anyone may have left a file of this name in a directory such as /tmp.
            None if must_unpack && !is_its_own_source(archive, it) => {
                let ours = [0, nix::unistd::geteuid().as_raw()];
                found.kind != Kind::File || !ours.contains(&found.uid)
            }
            None => false,
        },
    };
    if fetches && host.context.is_noop() {
        check_source(archive, host)?;
    }
    let unpacks_into = archive.extract_path.as_ref().map(ToString::to_string);
    Ok(if fetches || must_unpack { Some(Steps { fetches, unpacks_into }) } else { None })
}

fn is_its_own_source(archive: &Archive, it: &Declared) -> bool {
    matches!(&archive.source, Some(Source::Local(path)) if **path == *it.title)
}

pub fn apply(archive: &Archive, it: &Declared, steps: &Steps, host: &mut Writer) -> Result<()> {
    let path = Path::new(it.title);
    if steps.fetches {
        let checksum = checksum(archive, host)?;
        host.create_parents(path)?;
        let mut staged = host.begin_file(path)?;
        host.content().stream_checked(&saved::body(archive)?, checksum.as_ref(), &mut staged)?;
        staged.set_permissions(Permissions::mode(0o644))?;
        host.begin_steps(it.resource)?;
        staged.commit()?;
    }
    if let (Some(line), Some(into)) = (&archive.extract_command, &archive.extract_path) {
        if !host.files().exists(into)? {
            return Err(Error::new(format!("its `extract_path` {into} does not exist")));
        }
        let words = line.argv();
        let program = words.first().copied().unwrap_or_default();
        let mut command =
            Command::new(program).args(words.iter().skip(1)).current_dir(into).timeout(TIMEOUT);
        let (user, group) = (archive.user.as_ref(), archive.group.as_ref());
        if let Some(identity) = host.accounts().identity(user, group)? {
            command = command.identity(identity);
        }
        host.begin_steps(it.resource)?;
        let unpacked = host.run_checked("`extract_command`", command);
        // A download that cannot be unpacked is never kept, so the next run fetches it anew.
        let removes = steps.fetches && (archive.cleanup == Some(true) || unpacked.is_err());
        if removes && !is_its_own_source(archive, it) {
            host.delete_file(path)?;
        }
        unpacked?;
    }
    host.end_steps(it.resource)
}

fn checksum(archive: &Archive, host: &Reader) -> Result<Option<Checksum>> {
    let (None, Some(url)) = (&archive.checksum, &archive.checksum_url) else {
        return Ok(archive.checksum.clone());
    };
    let mut text = vec![0; CHECKSUMS_BYTES];
    let fetched = host.content().stream(&Body::Url(url.clone().into()), &mut &mut text[..])?;
    text.truncate(fetched.size as usize);
    let missing = || Error::new("its `checksum_url` has no SHA checksum at the start");
    first_checksum(&String::from_utf8_lossy(&text)).map(Some).ok_or_else(missing)
}

fn first_checksum(text: &str) -> Option<Checksum> {
    let is_digest = |word: &&str| word.len() >= 32 && word.bytes().all(|it| it.is_ascii_hexdigit());
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    Checksum::parse(&words.find(is_digest)?.into()).ok()
}
