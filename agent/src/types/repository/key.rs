//! A repository's key that is given as a URL: fetched once, and kept in ASCII armor.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cm_catalog::Digest;
use cm_catalog::attribute::Checksum;
use cm_catalog::types::RepositoryKey;

use crate::host::{Body, Error, Reader, Result};

const LIMIT: usize = 4 * 1024 * 1024;

/// The file's first line, which tells a later run where the key came from without showing the
/// address. apt and rpm skip what precedes the armor.
pub fn heading(url: &str, checksum: Option<&Checksum>) -> String {
    let checksum = checksum.map(Checksum::to_string).unwrap_or_default();
    let address = url.rsplit('@').next().unwrap_or(url).split('?').next().unwrap_or(url);
    format!("Fetched by cm: {:.16}\n", Digest::of(format!("{address} {checksum}")))
}

pub fn fetch(host: &Reader, url: &str, checksum: Option<&Checksum>) -> Result<String> {
    let mut buffer = io::Cursor::new(vec![0; LIMIT].into_boxed_slice());
    host.stream_checked(&Body::Url(url.into()), checksum, &mut buffer)?;
    let bytes = &buffer.get_ref()[..usize::try_from(buffer.position())?];
    let armored = match (str::from_utf8(bytes), bytes.first()) {
        (Ok(text), _) if text.contains(RepositoryKey::ARMOR) => text.to_owned(),
        // The tags that a public key's packet can start with.
        (_, Some(0x98..=0x9a | 0xc6)) => armor(bytes),
        _ => return Err(Error::new("what its `key` points at is not an OpenPGP public key")),
    };
    Ok(heading(url, checksum) + &armored)
}

/// As RFC 4880 has it. Older versions of rpm insist on the CRC.
fn armor(key: &[u8]) -> String {
    let crc = key.iter().fold(0x00b7_04ce_u32, |crc, byte| {
        (0..8).fold(crc ^ u32::from(*byte) << 16, |crc, _| {
            if crc & 0x0080_0000 == 0 { crc << 1 } else { crc << 1 ^ 0x0186_4cfb }
        })
    });
    let lines: String = key.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    let crc = STANDARD.encode(&crc.to_be_bytes()[1..]);
    format!("{}\n\n{lines}={crc}\n-----END PGP PUBLIC KEY BLOCK-----\n", RepositoryKey::ARMOR)
}
