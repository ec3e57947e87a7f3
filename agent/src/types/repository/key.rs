//! A repository's key that is given as a URL: fetched once for its lifetime, and kept in ASCII armor.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cm_catalog::Digest;
use cm_catalog::attribute::Checksum;
use cm_catalog::types::RepositoryKey;

use super::expiry;
use crate::error::{Error, Result};
use crate::host::{Body, Reader};

const LIMIT: usize = 4 * 1024 * 1024;
const END: &str = "-----END PGP PUBLIC KEY BLOCK-----";

/// The file's first line, which tells a later run where the key came from without showing the
/// address. apt and rpm skip what precedes the armor.
pub fn heading(url: &str, checksum: Option<&Checksum>) -> String {
    // Credentials do not say which key is meant, and anybody can read the file and guess at them.
    let (_, rest) = url.split_once("://").unwrap_or_default();
    let authority = rest.split(['/', '?']).next().unwrap_or_default();
    let address = authority.rfind('@').map_or(url, |at| &rest[at + 1..]);
    let identity = match checksum {
        // The checksum says which key it is, so a query that carries a token may change freely.
        Some(checksum) => format!("{} {checksum}", address.split('?').next().unwrap_or(address)),
        None => format!("{address} "),
    };
    format!("Fetched by cm: {:.16}\n", Digest::of(identity))
}

/// Older versions of apt find no key in a file whose lines end as on Windows.
pub fn with_unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The keys in a text. A keyserver may wrap them in a web page.
fn armored_blocks(text: &str) -> Result<String> {
    let blocks = text.split(RepositoryKey::ARMOR).skip(1).map(|rest| {
        let cut_short = || Error::new("the key that its `key` points at is cut short");
        let (block, _) = rest.split_once(END).ok_or_else(cut_short)?;
        Ok(format!("{}{}{END}\n", RepositoryKey::ARMOR, with_unix_lines(block)))
    });
    blocks.collect()
}

pub fn fetch(host: &Reader, url: &str, checksum: Option<&Checksum>) -> Result<String> {
    let mut buffer = io::Cursor::new(vec![0; LIMIT].into_boxed_slice());
    host.content().stream_checked(&Body::Url(url.into()), checksum, &mut buffer)?;
    let bytes = &buffer.get_ref()[..usize::try_from(buffer.position())?];
    let text = String::from_utf8_lossy(bytes);
    let armored = match bytes.first() {
        _ if text.contains(RepositoryKey::ARMOR) => armored_blocks(&text)?,
        // The tags that a public key's packet can start with.
        Some(0x98..=0x9a | 0xc6) => armor(bytes),
        _ => return Err(Error::new("what its `key` points at is not an OpenPGP public key")),
    };
    Ok(heading(url, checksum) + &armored)
}

/// What the address offers now, if the `stored` key has expired. Vendors extend a key in place.
pub fn renewal(
    host: &Reader,
    url: &str,
    checksum: Option<&Checksum>,
    stored: &str,
) -> Option<String> {
    let now = u64::try_from(jiff::Timestamp::now().as_second()).unwrap_or_default();
    if !expiry::has_expired(stored, now) {
        return None;
    }
    let obstacle = if checksum.is_some() {
        "a newer one needs a new `key_checksum`".into()
    } else {
        match fetch(host, url, None) {
            Ok(offered) if !expiry::has_expired(&offered, now) => return Some(offered),
            Ok(_) => "its address offers no newer one".into(),
            Err(error) => format!("cannot be fetched again: {error}"),
        }
    };
    host.messages.warn_of_resource(format!("its key has expired, and {obstacle}"));
    None
}

/// Puts a key in ASCII armor, as RFC 4880 defines it. Older versions of rpm insist on the CRC.
fn armor(key: &[u8]) -> String {
    let crc = key.iter().fold(0x00b7_04ce_u32, |crc, byte| {
        (0..8).fold(crc ^ u32::from(*byte) << 16, |crc, _| {
            if crc & 0x0080_0000 == 0 { crc << 1 } else { crc << 1 ^ 0x0186_4cfb }
        })
    });
    let lines: String = key.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    let crc = STANDARD.encode(&crc.to_be_bytes()[1..]);
    format!("{}\n\n{lines}={crc}\n{END}\n", RepositoryKey::ARMOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_of_an_address_but_its_credentials_tells_keys_apart() {
        let differ = |a, b| heading(a, None) != heading(b, None);
        assert!(differ("https://a.test/get?search=1", "https://a.test/get?search=2"));
        assert!(differ("https://a.test/one@b.test", "https://a.test/two@b.test"));
        assert!(!differ("https://app:old@a.test/key", "https://app:new@a.test/key"));
    }

    #[test]
    fn a_plain_address_keeps_the_heading_that_nodes_already_have() {
        for (url, hashed) in
            [("https://a.test/key", "https://a.test/key "), ("http://u:p@a.test/k", "a.test/k ")]
        {
            assert_eq!(heading(url, None), format!("Fetched by cm: {:.16}\n", Digest::of(hashed)));
        }
    }

    #[test]
    fn keys_are_taken_whole_out_of_a_web_page() {
        let key = format!("{}\n\nAAAA\n{END}\n", RepositoryKey::ARMOR);
        let page = format!("<pre>{key}</pre><pre>{key}</pre>").replace('\n', "\r\n");
        assert_eq!(armored_blocks(&page), Ok(key.repeat(2)));
        assert!(armored_blocks(&key.replace(END, "")).is_err());
    }
}
