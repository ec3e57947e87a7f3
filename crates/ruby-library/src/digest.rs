//! Ruby's `Digest`, OpenSSL's HMAC and PBKDF2, and `Zlib.crc32`.

use hmac::digest::{Digest, OutputSizeUser};
use hmac::{EagerHash, Hmac, KeyInit, Mac};

use crate::error::{Error, Result};
use crate::limits::{self, Steps};

/// The most HMACs that one PBKDF2 may need. More could not end in the time of a compile.
const MOST_ROUNDS: u64 = 5_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

/// Calls a function that is generic over the hash.
macro_rules! with_hash {
    ($algorithm:expr, $function:ident $arguments:tt) => {
        match $algorithm {
            Algorithm::Md5 => $function::<md5::Md5> $arguments,
            Algorithm::Sha1 => $function::<sha1::Sha1> $arguments,
            Algorithm::Sha224 => $function::<sha2::Sha224> $arguments,
            Algorithm::Sha256 => $function::<sha2::Sha256> $arguments,
            Algorithm::Sha384 => $function::<sha2::Sha384> $arguments,
            Algorithm::Sha512 => $function::<sha2::Sha512> $arguments,
        }
    };
}

impl Algorithm {
    /// Reads a name as OpenSSL does: `sha256`, `SHA256` or `SHA-256`.
    pub fn from_name(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "md5" => Self::Md5,
            "sha1" | "sha-1" => Self::Sha1,
            "sha224" | "sha-224" | "sha2-224" => Self::Sha224,
            "sha256" | "sha-256" | "sha2-256" => Self::Sha256,
            "sha384" | "sha-384" | "sha2-384" => Self::Sha384,
            "sha512" | "sha-512" | "sha2-512" => Self::Sha512,
            _ => return Err(Error::unsupported("a digest other than MD5, SHA-1 and SHA-2")),
        })
    }

    /// The bytes in a digest.
    pub fn length(self) -> usize {
        with_hash!(self, length())
    }

    pub fn digest(self, bytes: &[u8]) -> Vec<u8> {
        with_hash!(self, digest(bytes))
    }

    pub fn hexdigest(self, bytes: &[u8]) -> String {
        hex(&self.digest(bytes))
    }

    pub fn hmac(self, key: &[u8], bytes: &[u8]) -> Result<Vec<u8>> {
        with_hash!(self, hmac(key, bytes))
    }

    /// `OpenSSL::KDF.pbkdf2_hmac`, which gives `length` bytes.
    pub fn pbkdf2(
        self,
        password: &[u8],
        salt: &[u8],
        iterations: i64,
        length: i64,
    ) -> Result<Vec<u8>> {
        let Ok(length) = usize::try_from(length) else {
            return Err(Error::argument("the length of a key must not be negative"));
        };
        if iterations < 1 && length > 0 {
            return Err(Error::new(
                "OpenSSL::KDF::KDFError",
                "PBKDF2 needs at least one iteration",
            ));
        }
        let blocks = length.div_ceil(self.length()) as u64;
        if blocks.saturating_mul(iterations.unsigned_abs()) > MOST_ROUNDS {
            return Err(Error::limit("PBKDF2 would take too long; lower its iterations"));
        }
        limits::make_room(length)?;
        with_hash!(self, pbkdf2(password, salt, iterations, length))
    }
}

pub fn hex(bytes: &[u8]) -> String {
    hex::encode(bytes)
}

pub fn crc32(bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes)
}

fn length<H: Digest>() -> usize {
    <H as Digest>::output_size()
}

fn digest<H: Digest>(bytes: &[u8]) -> Vec<u8> {
    H::digest(bytes).to_vec()
}

fn keyed<H: EagerHash>(key: &[u8]) -> Result<Hmac<H>> {
    Hmac::new_from_slice(key).map_err(|_| Error::argument("the key does not suit HMAC"))
}

fn hmac<H: EagerHash>(key: &[u8], bytes: &[u8]) -> Result<Vec<u8>> {
    Ok(keyed::<H>(key)?.chain_update(bytes).finalize().into_bytes().to_vec())
}

fn pbkdf2<H: EagerHash>(
    password: &[u8],
    salt: &[u8],
    iterations: i64,
    length: usize,
) -> Result<Vec<u8>> {
    let keyed = keyed::<H>(password)?;
    let salted = keyed.clone().chain_update(salt);
    let mut key = vec![0; length];
    let mut steps = Steps::default();
    for (block, number) in key.chunks_mut(Hmac::<H>::output_size()).zip(1_u32..) {
        let mut next = salted.clone().chain_update(number.to_be_bytes());
        for _ in 0..iterations {
            steps.take()?;
            let round = next.finalize().into_bytes();
            block.iter_mut().zip(&round).for_each(|(sum, byte)| *sum ^= byte);
            next = keyed.clone().chain_update(round);
        }
    }
    Ok(key)
}
