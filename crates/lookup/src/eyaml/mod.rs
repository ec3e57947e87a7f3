//! Values that hiera-eyaml encrypts: `ENC[PKCS7,…]`.
//!
//! Invariant: only ciphertext from the repo is decrypted, never any that a node sent. PKCS#1 v1.5
//! would let a node that could try its own learn the plaintext of another.

pub mod edit;
mod keyring;
mod keys;
mod pkcs7;
mod token;

use cm_diagnostic::Diagnostic;
use cm_value::Value;
pub(crate) use keyring::{KeySource, Keyring};
pub use keys::{KeyPair, PrivateKey, PublicKey};
pub use token::{Token, tokens};
use zeroize::Zeroizing;

/// Where hiera-eyaml keeps the keys unless it is told otherwise.
pub const DEFAULT_PRIVATE_KEY: &str = "keys/private_key.pkcs7.pem";
pub const DEFAULT_PUBLIC_KEY: &str = "keys/public_key.pkcs7.pem";

/// A warning for the first ciphertext in a value whose level decrypts nothing.
pub(crate) fn left_encrypted(value: &Value) -> Option<Diagnostic> {
    let leaf = value.find_text(&|text| tokens(text).next().is_some())?;
    let warning =
        Diagnostic::warning("this value stays encrypted, as its level is not an eyaml one")
            .at(leaf.position())
            .hint("give the level `lookup_key: eyaml_lookup_key` in hiera.yaml");
    Some(warning)
}

/// `text` with each token replaced by its plaintext, or `None` if it has no token.
pub(crate) fn decrypt_all<T: AsRef<Zeroizing<Vec<u8>>>>(
    text: &str,
    mut decrypt: impl FnMut(&Token) -> Result<T, Diagnostic>,
) -> Result<Option<Vec<u8>>, Diagnostic> {
    let (mut plain, mut done) = (Vec::new(), 0);
    for token in tokens(text) {
        plain.extend(text[done..token.range.start].bytes());
        plain.extend(decrypt(&token)?.as_ref().iter());
        done = token.range.end;
    }
    Ok((done > 0).then(|| [&plain, &text.as_bytes()[done..]].concat()))
}
