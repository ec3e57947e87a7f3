//! Rewrites certificates into the form that rustls accepts.
//!
//! This leaves all of path building and name matching to rustls, so there is no second verifier to
//! get wrong. A server's restated certificate is of version 3, is no CA, and lists its implied name.
//!
//! Invariant: each is made from the signed part of the original alone, and its signature counts only
//! if it is good for that part.

use std::net::IpAddr;

use der::asn1::Any;
use der::{Decode, Encode, Tag, TagNumber, Tagged};
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
};

use crate::names::ImpliedName;

// The tags and object identifiers are those of RFC 5280.
const VERSION: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber::N0 };
const EXTENSIONS: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber::N3 };
const HOST_NAME: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber::N2 };
const ADDRESS: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber::N7 };
const VERSION_3: u8 = 2;
const ALTERNATIVE_NAMES: &[u8] = &[0x55, 0x1d, 17];
const BASIC_CONSTRAINTS: &[u8] = &[0x55, 0x1d, 19];
/// The policies are dropped. Any policy will do, as for curl, but rustls refuses this extension if
/// it is critical.
const POLICIES: &[u8] = &[0x55, 0x1d, 32];
/// The purposes are dropped too. The verifier checks them itself, since rustls does not know "any
/// purpose".
const PURPOSES: &[u8] = &[0x55, 0x1d, 37];

/// The members of an ASN.1 sequence.
type Sequence = Vec<Any>;

#[derive(Debug)]
pub struct Restated {
    pub certificate: CertificateDer<'static>,
    signed_part: Vec<u8>,
    original_signed_part: Vec<u8>,
}

impl Restated {
    pub fn server(original: &CertificateDer, implied: Option<ImpliedName>) -> der::Result<Self> {
        Self::new(original, |extensions| {
            extensions.retain(|it| !has_id(it, BASIC_CONSTRAINTS));
            implied.map_or(Ok(()), |name| add_name(extensions, name))
        })
    }

    /// The result is a CA only if the original is one.
    pub fn intermediate(original: &CertificateDer) -> der::Result<Self> {
        Self::new(original, |_| Ok(()))
    }

    fn new(
        original: &CertificateDer,
        edit: impl FnOnce(&mut Vec<Sequence>) -> der::Result<()>,
    ) -> der::Result<Self> {
        let mut parts = Sequence::from_der(original)?;
        let signed = parts.first_mut().ok_or(Tag::Sequence.value_error())?;
        let original_signed_part = signed.to_der()?;
        let mut fields: Sequence = signed.decode_as()?;

        let mut extensions = match fields.pop_if(|field| field.tag() == EXTENSIONS) {
            Some(field) => Vec::<Sequence>::from_der(field.value())?,
            None => Vec::new(),
        };
        extensions.retain(|it| !has_id(it, POLICIES) && !has_id(it, PURPOSES));
        edit(&mut extensions)?;
        fields.retain(|field| field.tag() != VERSION);
        fields.insert(0, Any::new(VERSION, VERSION_3.to_der()?)?);
        if !extensions.is_empty() {
            fields.push(Any::new(EXTENSIONS, extensions.to_der()?)?);
        }

        let signed_part = fields.to_der()?;
        *signed = Any::from_der(&signed_part)?;
        Ok(Self { certificate: parts.to_der()?.into(), signed_part, original_signed_part })
    }
}

fn has_id(extension: &Sequence, id: &[u8]) -> bool {
    extension.first().is_some_and(|first| first.value() == id)
}

fn add_name(extensions: &mut Vec<Sequence>, name: ImpliedName) -> der::Result<()> {
    let name = match name {
        ImpliedName::Host(host) => Any::new(HOST_NAME, host.as_bytes()),
        ImpliedName::Address(IpAddr::V4(address)) => Any::new(ADDRESS, address.octets()),
        ImpliedName::Address(IpAddr::V6(address)) => Any::new(ADDRESS, address.octets()),
    }?;
    let as_value = |names: Sequence| Any::new(Tag::OctetString, names.to_der()?);
    let listed = extensions.iter_mut().find(|it| has_id(it, ALTERNATIVE_NAMES));
    match listed.and_then(|extension| extension.last_mut()) {
        Some(value) => {
            let mut names = Sequence::from_der(value.value())?;
            names.push(name);
            *value = as_value(names)?;
        }
        None => {
            let id = Any::new(Tag::ObjectIdentifier, ALTERNATIVE_NAMES)?;
            extensions.push(vec![id, as_value(vec![name])?]);
        }
    }
    Ok(())
}

/// A signature algorithm that checks a restated certificate against what its issuer really signed.
#[derive(Debug)]
pub struct Adapted<'a> {
    pub restated: &'a [&'a Restated],
    pub algorithm: &'a dyn SignatureVerificationAlgorithm,
}

impl SignatureVerificationAlgorithm for Adapted<'_> {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let restated = self.restated.iter().find(|it| it.signed_part == message);
        let message = restated.map_or(message, |it| &it.original_signed_part);
        self.algorithm.verify_signature(public_key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
