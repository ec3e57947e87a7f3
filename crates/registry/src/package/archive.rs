//! The archive: a gzipped tar of the file `format`, and then the module's files under `module/`.

use std::io::{self, Read};

use cm_diagnostic::Diagnostic;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use super::{
    Builder, FORMAT, MAX_ARCHIVE_BYTES, MAX_BYTES, MAX_ENTRIES, Package, quoted, too_large,
};
use crate::{Result, failed};

/// The limit leaves room for each entry's headers and padding. It also bounds a header that claims
/// a huge name.
const MAX_TAR_BYTES: u64 = MAX_BYTES + MAX_ENTRIES as u64 * 4096;

impl Package {
    /// The same files give the same bytes: they are sorted, and have no owner or time.
    pub fn to_archive(&self) -> Result<Vec<u8>> {
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        let mut append = |path: &str, mode: u32, bytes: &[u8]| {
            let mut header = Header::new_gnu();
            header.set_entry_type(EntryType::Regular);
            header.set_size(bytes.len() as u64);
            header.set_mode(mode);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            tar.append_data(&mut header, path, bytes).map_err(failed)
        };
        append("format", 0o644, FORMAT.as_bytes())?;
        for (path, file) in &self.files {
            let mode = if file.is_executable { 0o755 } else { 0o644 };
            append(&format!("module/{path}"), mode, &file.bytes)?;
        }
        let archive = tar.into_inner().and_then(GzEncoder::finish).map_err(failed)?;
        check_size(&archive).map(|()| archive)
    }

    /// One bad entry makes the whole archive an error. Owners, times and every mode bit but `x` are
    /// ignored.
    pub fn from_archive(archive: &[u8]) -> Result<Self> {
        check_size(archive)?;
        Self::from_tar(GzDecoder::new(archive))
    }

    pub(super) fn from_tar(tar: impl Read) -> Result<Self> {
        let mut stream = tar.take(MAX_TAR_BYTES);
        let read = read_tar(&mut stream);
        if stream.limit() == 0 {
            return Err(too_large());
        }
        read
    }
}

fn read_tar(stream: &mut impl Read) -> Result<Package> {
    let mut tar = tar::Archive::new(&mut *stream);
    let mut entries = tar.entries().map_err(damaged)?;
    let mut format = Vec::new();
    if let Some(first) = entries.next().transpose().map_err(damaged)?
        && *first.path_bytes() == *b"format"
    {
        first.take(64).read_to_end(&mut format).map_err(damaged)?;
    }
    if format != FORMAT.as_bytes() {
        return Err(match format.starts_with(b"cm module ") {
            true => Diagnostic::error("the archive is of a newer format").hint("upgrade cm"),
            false => Diagnostic::error("this is no archive of `cm module pack`"),
        });
    }
    let mut builder = Builder::default();
    for entry in entries {
        let entry = entry.map_err(damaged)?;
        let name = entry.path_bytes().into_owned();
        let refused = |why: &str| {
            let name = quoted(&String::from_utf8_lossy(&name));
            Diagnostic::error(format!("the archive's entry {name} {why}"))
        };
        let name = std::str::from_utf8(&name).map_err(|_| refused("is not named in UTF-8"))?;
        let path = name.strip_prefix("module/").ok_or_else(|| refused("is outside module/"))?;
        match entry.header().entry_type() {
            EntryType::Directory if path.is_empty() => {}
            EntryType::Directory => drop(builder.admits(path.strip_suffix('/').unwrap_or(path))?),
            EntryType::Regular => {
                let is_executable = entry.header().mode().map_err(damaged)? & 0o111 != 0;
                if builder.admits(path)? {
                    builder.add(path, is_executable, entry)?;
                }
            }
            EntryType::Link | EntryType::Symlink => return Err(refused("is a link")),
            _ => return Err(refused("is neither a file nor a directory")),
        }
    }
    // gzip can tell that a stream was cut short or changed only once it has read to the end.
    io::copy(stream, &mut io::sink()).map_err(damaged)?;
    builder.finish()
}

fn check_size(archive: &[u8]) -> Result<()> {
    if archive.len() > MAX_ARCHIVE_BYTES {
        let message = format!("the module's archive is over {} MiB", MAX_ARCHIVE_BYTES >> 20);
        return Err(Diagnostic::error(message).maybe_hint(too_large().hint.clone()));
    }
    Ok(())
}

fn damaged(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("the archive is damaged: {}", error.to_string().escape_debug()))
}
