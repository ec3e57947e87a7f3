//! Reads from OpenPGP public keys (RFC 9580) when they expire. Nothing here touches the host.
//!
//! No signature is verified, since the answer only decides whether a key is fetched again.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cm_catalog::types::RepositoryKey;

const SIGNATURE: u8 = 2;
const PRIMARY_KEY: u8 = 6;
const SUBKEY: u8 = 14;
const SIGNATURE_TIME: u8 = 2;
const KEY_LIFETIME: u8 = 9;
const KEY_FLAGS: u8 = 27;
const MAY_SIGN: u64 = 0x02;

struct Key {
    is_primary: bool,
    created: u64,
    /// The newest of its own signatures.
    terms: Terms,
}

/// What a key's own signature says of it. Times are in seconds.
#[derive(Default)]
struct Terms {
    stated: u64,
    /// The key's lifetime. Zero is for ever.
    lifetime: u64,
    may_sign: bool,
}

/// Whether every key in the text has expired by `now`, or all of its signing subkeys have.
pub fn has_expired(armored: &str, now: u64) -> bool {
    let blocks = armored.split(RepositoryKey::ARMOR).skip(1);
    let Some(keys) = blocks.map(|it| keys(&dearmor(it)?)).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let is_over = |key: &Key| key.terms.lifetime != 0 && key.created + key.terms.lifetime < now;
    let mut families =
        keys.iter().flat_map(|it| it.chunk_by(|_, next| !next.is_primary)).peekable();
    families.peek().is_some()
        && families.all(|family| {
            let mut signers = family.iter().skip(1).filter(|it| it.terms.may_sign).peekable();
            family.first().is_some_and(is_over) || signers.peek().is_some() && signers.all(is_over)
        })
}

fn dearmor(block: &str) -> Option<Vec<u8>> {
    let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with(['=', '-']));
    STANDARD.decode(lines.filter(|line| !line.contains(':')).collect::<String>()).ok()
}

fn keys(mut bytes: &[u8]) -> Option<Vec<Key>> {
    let mut keys: Vec<Key> = Vec::new();
    while !bytes.is_empty() {
        let (tag, body) = packet(&mut bytes)?;
        if tag == PRIMARY_KEY || tag == SUBKEY {
            let created = number(&mut body.get(1..)?, 4)?;
            keys.push(Key { is_primary: tag == PRIMARY_KEY, created, terms: Terms::default() });
        } else if tag == SIGNATURE
            && let Some((key, terms)) = keys.last_mut().zip(terms(body))
            && terms.stated >= key.terms.stated
        {
            key.terms = terms;
        }
    }
    Some(keys)
}

fn packet<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let header = *bytes.split_off_first()?;
    let (tag, size) = if header & 0x40 == 0 {
        (header >> 2 & 0x0f, number(bytes, 1 << (header & 0x03))?)
    } else {
        (header & 0x3f, length(bytes)?)
    };
    Some((tag, take(bytes, size)?))
}

/// Reads a signature's terms. There are none in a signature by somebody else, which gives the key
/// no flags.
fn terms(signature: &[u8]) -> Option<Terms> {
    let ([version @ (4 | 6), ..], mut rest) = signature.split_first_chunk::<4>()? else {
        return None;
    };
    let size = number(&mut rest, if *version == 4 { 2 } else { 4 })?;
    let (mut fields, mut terms, mut flags) = (take(&mut rest, size)?, Terms::default(), None);
    while !fields.is_empty() {
        let size = length(&mut fields)?;
        let (kind, mut value) = take(&mut fields, size)?.split_first()?;
        // The top bit only says that a reader must understand the field.
        match kind & 0x7f {
            SIGNATURE_TIME => terms.stated = number(&mut value, 4)?,
            KEY_LIFETIME => terms.lifetime = number(&mut value, 4)?,
            KEY_FLAGS => flags = number(&mut value, 1),
            _ => {}
        }
    }
    Some(Terms { may_sign: flags? & MAY_SIGN != 0, ..terms })
}

fn length(bytes: &mut &[u8]) -> Option<u64> {
    match number(bytes, 1)? {
        first @ ..192 => Some(first),
        255 => number(bytes, 4),
        first => Some(((first - 192) << 8) + number(bytes, 1)? + 192),
    }
}

fn number(bytes: &mut &[u8], size: u64) -> Option<u64> {
    Some(take(bytes, size)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
}

fn take<'a>(bytes: &mut &'a [u8], size: u64) -> Option<&'a [u8]> {
    bytes.split_off(..usize::try_from(size).ok()?)
}
