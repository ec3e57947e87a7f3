//! Fetches a file's content, wherever it comes from. It is streamed, never loaded.

use std::io::{self, Write};

use cm_catalog::attribute::{Blob, Checksum};
use cm_catalog::{Digest, Hasher};
use cm_client::Client;

use super::{Body, Entry, Reader};
use crate::error::{Error, Result};

/// The source of the content that a catalog names by its hash: the server, or the repo.
pub trait ContentSource {
    /// Writes the content into `into`. The caller checks it against the hash.
    fn fetch(&self, blob: &Blob, into: &mut dyn Write) -> io::Result<()>;

    /// The client of the server, if the source is a server.
    fn server(&self) -> Option<&Client> {
        None
    }
}

/// The source of a run that has nowhere to fetch from.
pub struct NoContent;

impl ContentSource for NoContent {
    fn fetch(&self, _: &Blob, _: &mut dyn Write) -> io::Result<()> {
        Err(io::Error::other("there is no server to fetch it from"))
    }
}

/// Fetches and hashes content, wherever it comes from.
pub struct Contents<'a> {
    pub(super) host: &'a Reader<'a>,
}

impl Contents<'_> {
    /// Writes `body` into `into`, and gives its hash and size. Content that is named by its hash
    /// is checked, so use what was written only if this succeeds.
    pub fn stream(&self, body: &Body, into: &mut dyn Write) -> Result<Blob> {
        let mut into = Measured { into, hasher: Hasher::default(), size: 0 };
        match body {
            Body::Text(text) => into.write_all(text.as_bytes())?,
            Body::Bytes(bytes) => into.write_all(bytes)?,
            Body::Blob(blob) => self
                .host
                .content_source
                .fetch(blob, &mut into)
                .map_err(|error| Error::from(error).context("cannot fetch its content"))?,
            Body::Local(path) => self.host.files().copy_file(path, &mut into)?,
            Body::Url(url) => super::download::download(url, &mut into)?,
        }
        let found = Blob { sha256: into.hasher.finish(), size: into.size };
        match body {
            Body::Blob(blob) if *blob != found => Err(Error::new(
                "the content that arrived is damaged or cut short: its checksum is wrong",
            )),
            _ => Ok(found),
        }
    }

    /// Like [`Contents::stream`], for content whose publisher may have given a checksum.
    pub fn stream_checked(
        &self,
        body: &Body,
        checksum: Option<&Checksum>,
        into: &mut dyn Write,
    ) -> Result<()> {
        let Some(expected) = checksum else { return self.stream(body, into).map(drop) };
        let mut measuring = expected.measure(into);
        self.stream(body, &mut measuring)?;
        match measuring.finish() {
            found if found == *expected => Ok(()),
            found => Err(Error::new(format!(
                "what was fetched has the checksum {found}, and not the declared one"
            ))),
        }
    }

    /// The hash and size of `body`, which is fetched only if there is no other way to know them.
    pub fn measure(&self, body: &Body) -> Result<Blob> {
        match body {
            Body::Blob(blob) => Ok(*blob),
            _ => self.stream(body, &mut io::sink()),
        }
    }

    pub(super) fn digest_of(&self, entry: &Entry) -> Result<Digest> {
        let mut hasher = Hasher::default();
        self.host.files().copy_entry(entry, &mut hasher)?;
        Ok(hasher.finish())
    }
}

struct Measured<'a> {
    into: &'a mut dyn Write,
    hasher: Hasher,
    size: u64,
}

impl Write for Measured<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.into.write_all(bytes)?;
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.into.flush()
    }
}
