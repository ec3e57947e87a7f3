//! The store key, which every server has and the database has not. It seals the private keys that
//! servers share, so that a copy of the database alone gives none away.

use std::path::Path;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sqlx::AnyConnection;
use zeroize::Zeroizing;

use super::{Error, Result, Store, damaged};

const KEY_PREFIX: &str = "cm-store-key-1:";
const SEALED_PREFIX: &str = "sealed-1:";
const KEY_BYTES: usize = 32;

pub(super) struct StoreKey(hmac::Key);

impl StoreKey {
    /// Makes a key only for a database that has never had one.
    pub async fn open(file: &Path, connection: &mut AnyConnection) -> Result<Self> {
        let recorded = Self::proof(connection).await?;
        let key = match Self::read(file)? {
            Some(key) => key,
            None if recorded.is_some() => return Err(Error::KeyMissing(file.to_owned())),
            None => Self::create(file)?,
        };
        let proof = STANDARD.encode(key.digest("proof", &[]));
        match recorded {
            Some(recorded) if recorded == proof => {}
            Some(_) => return Err(Error::WrongKey(file.to_owned())),
            None => {
                let insert = sqlx::query("INSERT INTO store_key (proof) VALUES ($1)");
                insert.bind(proof).execute(connection).await?;
            }
        }
        Ok(key)
    }

    /// A digest of the key, which is the same in all copies of one site's database.
    pub async fn proof(connection: &mut AnyConnection) -> Result<Option<String>> {
        Ok(sqlx::query_scalar("SELECT proof FROM store_key").fetch_optional(connection).await?)
    }

    fn read(file: &Path) -> Result<Option<Self>> {
        let Some(text) = cm_system::fs::read(file).map_err(key_file)? else { return Ok(None) };
        let text = Zeroizing::new(text);
        let encoded = text.trim_ascii().strip_prefix(KEY_PREFIX.as_bytes());
        match encoded.and_then(|it| STANDARD.decode(it).ok()).map(Zeroizing::new) {
            Some(bytes) if bytes.len() == KEY_BYTES => Ok(Some(Self::new(&bytes))),
            _ => Err(Error::WrongKey(file.to_owned())),
        }
    }

    fn create(file: &Path) -> Result<Self> {
        let mut bytes = Zeroizing::new([0; KEY_BYTES]);
        aws_lc_rs::rand::fill(&mut *bytes).map_err(key_file)?;
        let text = Zeroizing::new(format!("{KEY_PREFIX}{}\n", STANDARD.encode(bytes.as_slice())));
        cm_system::fs::create(file, text.as_bytes(), 0o600).map_err(key_file)?;
        Ok(Self::new(bytes.as_slice()))
    }

    fn new(bytes: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, bytes))
    }

    fn digest(&self, purpose: &str, message: &[u8]) -> [u8; 32] {
        let mut context = hmac::Context::with_key(&self.0);
        for part in [purpose.as_bytes(), &[0], message] {
            context.update(part);
        }
        let mut digest = [0; 32];
        digest.copy_from_slice(context.sign().as_ref());
        digest
    }

    /// Gives a nonce, and then the secret under AES-256-GCM with a key that only this purpose has.
    pub fn seal(&self, purpose: &str, secret: &[u8]) -> Result<Vec<u8>> {
        let mut nonce = [0; NONCE_LEN];
        aws_lc_rs::rand::fill(&mut nonce).map_err(damaged)?;
        let mut body = secret.to_vec();
        self.cipher(purpose)?
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut body)
            .map_err(damaged)?;
        Ok([&nonce[..], &body].concat())
    }

    pub fn unseal(&self, purpose: &str, sealed: &[u8]) -> Result<Zeroizing<Vec<u8>>> {
        let cipher = self.cipher(purpose)?;
        let open = || {
            let (nonce, body) = sealed.split_first_chunk()?;
            let mut body = Zeroizing::new(body.to_vec());
            let nonce = Nonce::assume_unique_for_key(*nonce);
            let length = cipher.open_in_place(nonce, Aad::empty(), &mut body).ok()?.len();
            body.truncate(length);
            Some(body)
        };
        open().ok_or_else(|| damaged(format!("the sealed {purpose} does not open")))
    }

    fn cipher(&self, purpose: &str) -> Result<LessSafeKey> {
        let bytes = Zeroizing::new(self.digest("seal", purpose.as_bytes()));
        Ok(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, bytes.as_slice()).map_err(damaged)?))
    }
}

impl Store {
    /// Gives text for the database, which opens only with the store key and for the same `purpose`.
    pub fn seal(&self, purpose: &str, secret: &[u8]) -> Result<String> {
        Ok(format!("{SEALED_PREFIX}{}", STANDARD.encode(self.key.seal(purpose, secret)?)))
    }

    pub fn unseal(&self, purpose: &str, sealed: &str) -> Result<Zeroizing<Vec<u8>>> {
        let bytes = sealed.strip_prefix(SEALED_PREFIX).and_then(|it| STANDARD.decode(it).ok());
        self.key.unseal(purpose, &bytes.unwrap_or_default())
    }

    /// A digest that is the same on every server, and of no use to someone who guesses at `message`
    /// without the key.
    pub fn keyed_digest(&self, purpose: &str, message: &[u8]) -> [u8; 32] {
        self.key.digest(&format!("digest {purpose}"), message)
    }
}

fn key_file(error: impl ToString) -> Error {
    Error::KeyFile(error.to_string())
}
