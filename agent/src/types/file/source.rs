//! What only the node can tell of a file's source: which one exists, and what it is like.

use std::path::Path;

use cm_catalog::attribute::{AbsolutePath, Account, Attribute, Line, Mode, Source};
use cm_catalog::types::{Base64, ContentPart, File, ResourceType, SourceLinks, SourcePermissions};
use cm_system::fs::Kind;

use crate::error::{Error, Result};
use crate::host::{Body, Entry, ManagedFile, Reader};

/// A resource whose `content`, `source` or `target` leaves nothing more to choose.
pub(super) struct Settled {
    pub file: File,
    /// True if a private file has gone into the content.
    pub is_secret: bool,
}

/// Gives `None` for a resource that is settled as it is declared.
pub(super) fn settle(declared: &File, host: &Reader) -> Result<Option<Settled>> {
    if !declared.reads_files() || declared.is_absent() {
        return Ok(None);
    }
    let (mut file, mut is_secret) = (declared.clone(), false);
    let preferred = declared.preferred_sources.as_deref().unwrap_or_default();
    if let Some(path) = first_existing(preferred, host)? {
        (file.content, file.content_base64) = (None, None);
        file.source = Some(Source::Local(path.clone()));
    } else if let Some(parts) = &declared.content_parts {
        let mut bytes = Vec::new();
        for part in parts.iter() {
            is_secret |= append(part, &mut bytes, host)?;
        }
        file.content_base64 = Some(Base64(bytes.into()));
    }
    if let (Some(Source::Local(path)), Some(SourceLinks::Manage)) =
        (&file.source, file.source_links)
        && let Some(Entry { target: Some(target), .. }) = host.files().entry(path)?
    {
        let target = target.to_str().and_then(|text| Line::parse(&text.into()).ok());
        let odd = || Error::new("its `source` is a link whose target is not one line of text");
        (file.target, file.source, file.ensure) = (Some(target.ok_or_else(odd)?), None, None);
    }
    Ok(Some(Settled { file, is_secret }))
}

fn first_existing<'a>(
    paths: &'a [AbsolutePath],
    host: &Reader,
) -> Result<Option<&'a AbsolutePath>> {
    for path in paths {
        if host.files().exists(path)? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Gives whether the part came from a private file.
fn append(part: &ContentPart, bytes: &mut Vec<u8>, host: &Reader) -> Result<bool> {
    let (start, mut is_private) = (bytes.len(), false);
    match (first_existing(&part.files, host)?, &part.content) {
        (Some(path), _) => {
            let real = host.files().resolve(path)?;
            is_private = host.files().is_secret(&real)?;
            host.content().stream(&Body::Local(real), bytes)?;
        }
        (None, Some(text)) => bytes.extend(text.as_bytes()),
        (None, None) => {
            let paths: Vec<&str> = part.files.iter().map(|path| &**path).collect();
            return Err(Error::missing(format!("there is no file {}", paths.join(" or "))));
        }
    }
    if part.ensure_newline && !bytes[start..].ends_with(b"\n") {
        bytes.push(b'\n');
    }
    Ok(is_private)
}

/// The owner and mode of what a path is a copy of.
#[derive(Clone, Copy)]
pub(super) struct Original {
    /// The user and the group. A module's file has neither.
    ids: Option<(u32, u32)>,
    mode: u32,
    is_program: bool,
}

impl Original {
    pub const MODULE_DIRECTORY: Self = Self { ids: None, mode: 0o755, is_program: false };

    pub fn of_module_file(is_program: bool) -> Self {
        Self { ids: None, mode: if is_program { 0o755 } else { 0o644 }, is_program }
    }

    pub fn of(entry: &Entry) -> Self {
        let is_program = entry.kind == Kind::File && entry.mode & 0o100 != 0;
        Self { ids: Some((entry.uid, entry.gid)), mode: entry.mode, is_program }
    }

    /// The original of the resource's own path, if `source_permissions` asks about it.
    pub fn of_source(file: &File, host: &Reader) -> Result<Option<Self>> {
        Ok(match &file.source {
            _ if file.source_permissions.is_none() => None,
            Some(Source::Tree { .. }) => Some(Self::MODULE_DIRECTORY),
            Some(Source::Local(path)) => {
                let real = host.files().resolve(Path::new(&**path))?;
                host.files().entry(real)?.as_ref().map(Self::of)
            }
            _ => None,
        })
    }

    pub fn pass_on(self, file: &File, copy: &mut ManagedFile, exists: bool) {
        match file.source_permissions {
            None if self.is_program => copy.new_mode = Some(0o755),
            None | Some(SourcePermissions::Ignore) => {}
            Some(SourcePermissions::UseWhenCreating) if exists => {}
            Some(SourcePermissions::Use | SourcePermissions::UseWhenCreating) => {
                copy.mode.get_or_insert(Mode::Octal(self.mode));
                if let Some((uid, gid)) = self.ids {
                    copy.owner.get_or_insert(Account::Id(uid));
                    copy.group.get_or_insert(Account::Id(gid));
                }
            }
        }
    }
}
