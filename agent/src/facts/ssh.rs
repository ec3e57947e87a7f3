//! The host's public SSH keys, with their SSHFP records.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use super::read;

/// Each kind of key, and its algorithm number in an SSHFP record.
const KINDS: [(&str, u8); 4] = [("rsa", 1), ("dsa", 2), ("ecdsa", 3), ("ed25519", 4)];

pub fn host_keys() -> Map<String, Value> {
    let key = |(name, algorithm): (&str, u8)| {
        let file = read(format!("/etc/ssh/ssh_host_{name}_key.pub"));
        let mut words = file.split_whitespace();
        let (kind, key) = (words.next()?, words.next()?);
        let bytes = STANDARD.decode(key).ok()?;
        let record = |number, hash| {
            format!("SSHFP {algorithm} {number} {}", hex::encode(digest(hash, &bytes)))
        };
        let fingerprints =
            json!({ "sha1": record(1, &SHA1_FOR_LEGACY_USE_ONLY), "sha256": record(2, &SHA256) });
        Some((name.to_owned(), json!({ "fingerprints": fingerprints, "key": key, "type": kind })))
    };
    KINDS.into_iter().filter_map(key).collect()
}
