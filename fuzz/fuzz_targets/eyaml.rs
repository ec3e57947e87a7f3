//! Damaged ciphertext never panics, and a file that is decrypted and encrypted again keeps its
//! other bytes.

#![no_main]

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use cm_diagnostic::FileName;
use cm_lookup::eyaml::edit::Opened;
use cm_lookup::eyaml::{KeyPair, PrivateKey, PublicKey, tokens};

struct Fixture {
    private: [PrivateKey; 1],
    public: PublicKey,
    der: Vec<u8>,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let pair = KeyPair::generate().unwrap();
    let public = PublicKey::from_pem(&pair.public_pem, "public").unwrap();
    let token = public.encrypt(b"plain").unwrap();
    let der = BASE64_STANDARD.decode(&token["ENC[PKCS7,".len()..token.len() - 1]).unwrap();
    Fixture { private: [PrivateKey::from_pem(&pair.private_pem, "private").unwrap()], public, der }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Fixture { private, public, der } = &*FIXTURE;
    let file = FileName::new("fuzz.yaml");
    // Random bytes would never get far into the DER parser, so the input is also read as changes to
    // valid DER.
    let mut changed = der.clone();
    for change in bytes.chunks_exact(3).take(8) {
        changed[usize::from(u16::from_le_bytes([change[0], change[1]])) % der.len()] ^= change[2];
    }
    let token = format!("ENC[PKCS7,{}]", BASE64_STANDARD.encode(changed));
    let text = String::from_utf8_lossy(bytes).replacen('@', &token, 1);
    for token in tokens(&text) {
        assert!(text[token.range.clone()].starts_with("ENC["));
        drop(token.check());
    }
    let opened = Opened::new(&text, file, private);
    let sealed = opened.seal(&opened.text, file, public);
    if !text.contains("DEC") {
        assert_eq!(sealed.unwrap(), text);
    }
});
