//! What a download must hash to, as its publisher states it.

use std::fmt;
use std::io::{self, Write};

use aws_lc_rs::digest::{Algorithm, Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA384, SHA512};
use serde::{Serialize, Serializer};

use super::{Attribute, Input, Rejected};

const ALGORITHMS: [(&str, &Algorithm); 4] = [
    ("sha1", &SHA1_FOR_LEGACY_USE_ONLY),
    ("sha256", &SHA256),
    ("sha384", &SHA384),
    ("sha512", &SHA512),
];

/// A checksum, written in hexadecimal. Its length tells the algorithm.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checksum {
    algorithm: &'static Algorithm,
    value: Vec<u8>,
}

impl Checksum {
    /// Hashes, by the same algorithm, all that is written through it to `into`.
    pub fn measure<W: Write>(&self, into: W) -> Measuring<W> {
        Measuring { context: Context::new(self.algorithm), into }
    }
}

pub struct Measuring<W> {
    context: Context,
    into: W,
}

impl<W> Measuring<W> {
    pub fn finish(self) -> Checksum {
        let digest = self.context.finish();
        Checksum { algorithm: digest.algorithm(), value: digest.as_ref().to_vec() }
    }
}

impl<W: Write> Write for Measuring<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.into.write(bytes)?;
        self.context.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.into.flush()
    }
}

impl Attribute for Checksum {
    fn expected() -> String {
        "a SHA-256, SHA-384, SHA-512 or SHA-1 digest in hexadecimal".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let text = input.text().ok_or_else(Rejected::default)?;
        let (named, digits) = text.split_once(':').unwrap_or(("", text));
        let value = hex::decode(digits).map_err(|_| Rejected::default())?;
        let fitting = ALGORITHMS.into_iter().find(|(name, algorithm)| {
            algorithm.output_len() == value.len() && (named.is_empty() || named == *name)
        });
        fitting.map(|(_, algorithm)| Self { algorithm, value }).ok_or_else(Rejected::default)
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(&self.value))
    }
}

impl Serialize for Checksum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_length_tells_the_algorithm() {
        let sha1 = "a9993e364706816aba3e25717850c26c9cd0d89d";
        let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        for text in [sha1, sha256, &format!("sha256:{}", sha256.to_uppercase())] {
            let checksum = Checksum::parse(&text.into()).unwrap();
            let matches = ["abc", "abd"].map(|content| {
                let mut measuring = checksum.measure(io::sink());
                measuring.write_all(content.as_bytes()).unwrap();
                measuring.finish() == checksum
            });
            assert_eq!(matches, [true, false]);
        }
        for text in ["", &sha1[..32], &format!("sha512:{sha256}")] {
            assert!(Checksum::parse(&text.into()).is_err(), "{text}");
        }
    }
}
