//! The key pair, in the PEM files that `eyaml createkeys` writes.

use std::path::Path;

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rsa;
use base64::Engine;
use cm_diagnostic::Diagnostic;
use cms::cert::IssuerAndSerialNumber;
use cms::cert::x509::Certificate;
use cms::cert::x509::der::{Decode, Encode};
use zeroize::Zeroizing;

use super::pkcs7;
use super::token::{Token, decode_base64};

pub struct PrivateKey {
    key: rsa::Pkcs1PrivateDecryptingKey,
    /// Where the key came from, for messages.
    name: String,
}

/// hiera-eyaml keeps the public key in a certificate, whose issuer and serial number go into each value.
pub struct PublicKey {
    key: rsa::Pkcs1PublicEncryptingKey,
    recipient: IssuerAndSerialNumber,
}

/// The contents of the two files of a new key.
pub struct KeyPair {
    pub private_pem: Zeroizing<String>,
    pub public_pem: String,
}

impl KeyPair {
    /// The certificate has no name and the serial number 1, like hiera-eyaml's own.
    pub fn generate() -> Result<Self, Diagnostic> {
        let fail = |error| Diagnostic::error(format!("cannot make a key: {error}"));
        let size = rcgen::RsaKeySize::_2048;
        let key = rcgen::KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, size).map_err(fail)?;
        let mut params = rcgen::CertificateParams::default();
        params.distinguished_name = rcgen::DistinguishedName::new();
        params.serial_number = Some(1.into());
        let public_pem = params.self_signed(&key).map_err(fail)?.pem();
        Ok(Self { private_pem: key.serialize_pem().into(), public_pem })
    }
}

impl PrivateKey {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::from_pem(&read(path, "private")?, &path.display().to_string())
    }

    pub fn from_pem(pem: &str, name: &str) -> Result<Self, Diagnostic> {
        let parse = || {
            let pair = match pem_block(pem, "RSA PRIVATE KEY") {
                Some(der) => rsa::KeyPair::from_der(&der),
                None => rsa::KeyPair::from_pkcs8(&pem_block(pem, "PRIVATE KEY")?),
            };
            let pkcs8: Pkcs8V1Der = pair.ok()?.as_der().ok()?;
            let key = rsa::PrivateDecryptingKey::from_pkcs8(pkcs8.as_ref()).ok()?;
            rsa::Pkcs1PrivateDecryptingKey::new(key).ok()
        };
        let key = parse().ok_or_else(|| {
            Diagnostic::error(format!("{name} is not an eyaml private key"))
                .hint("it must be an RSA key of 2048 to 8192 bits, in PEM, without a passphrase")
        })?;
        Ok(Self { key, name: name.to_owned() })
    }

    pub fn decrypt(&self, token: &Token) -> Result<Zeroizing<Vec<u8>>, Diagnostic> {
        token.envelope()?.open(&self.key).ok_or_else(|| {
            Diagnostic::error(format!("this value cannot be decrypted with {}", self.name))
                .hint("it was encrypted for another key, or is damaged")
        })
    }

    /// As [`Self::decrypt`], for a value that is to be edited.
    pub fn decrypt_text(&self, token: &Token) -> Result<Zeroizing<String>, Diagnostic> {
        let plain = self.decrypt(token)?;
        let text = std::str::from_utf8(&plain).map_err(|_| {
            Diagnostic::error("this value decrypts to bytes that are not UTF-8 text")
                .hint("keep binary secrets in a file of their own, which needs no editing")
        })?;
        Ok(Zeroizing::new(text.to_owned()))
    }
}

impl PublicKey {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::from_pem(&read(path, "public")?, &path.display().to_string())
    }

    pub fn from_pem(pem: &str, name: &str) -> Result<Self, Diagnostic> {
        let parse = || {
            let certificate = Certificate::from_der(&pem_block(pem, "CERTIFICATE")?).ok()?;
            let signed = certificate.tbs_certificate;
            let key = signed.subject_public_key_info.to_der().ok()?;
            let key = rsa::PublicEncryptingKey::from_der(&key).ok()?;
            let (issuer, serial_number) = (signed.issuer, signed.serial_number);
            let recipient = IssuerAndSerialNumber { issuer, serial_number };
            Some(Self { key: rsa::Pkcs1PublicEncryptingKey::new(key).ok()?, recipient })
        };
        parse().ok_or_else(|| {
            Diagnostic::error(format!("{name} is not an eyaml public key"))
                .hint("it must be a certificate in PEM, for an RSA key of 2048 to 8192 bits")
        })
    }

    /// Gives the whole token, on one line.
    pub fn encrypt(&self, plain: &[u8]) -> Result<String, Diagnostic> {
        let der = pkcs7::seal(&self.key, self.recipient.clone(), plain)
            .ok_or_else(|| Diagnostic::error("the value could not be encrypted"))?;
        Ok(format!("ENC[PKCS7,{}]", base64::prelude::BASE64_STANDARD.encode(der)))
    }
}

fn read(path: &Path, which: &str) -> Result<Zeroizing<String>, Diagnostic> {
    std::fs::read_to_string(path).map(Zeroizing::new).map_err(|error| {
        Diagnostic::error(format!("cannot read the {which} key {}: {error}", path.display()))
            .hint(format!("`pkcs7_{which}_key` in the `options` of hiera.yaml says where it is, unless a server's `eyaml_keys` does"))
    })
}

fn pem_block(pem: &str, label: &str) -> Option<Zeroizing<Vec<u8>>> {
    let (_, rest) = pem.split_once(&format!("-----BEGIN {label}-----"))?;
    decode_base64(rest.split_once("-----END")?.0).map(Zeroizing::new)
}
