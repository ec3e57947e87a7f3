//! The instances of the classes of Ruby's standard library.

use cm_ruby_library::digest::Algorithm;
use cm_ruby_library::ip::IpAddr;
use cm_ruby_library::random::Random;
use cm_ruby_library::time::Time;
use cm_ruby_library::uri::Uri;
use cm_ruby_library::version::{GemRequirement, GemVersion};

use super::object::Object;
use crate::class::Class;

#[derive(Clone)]
pub enum Library {
    Address(IpAddr),
    Version(GemVersion),
    Requirement(GemRequirement),
    /// A local time is kept in UTC, which is cm's local zone.
    Time {
        time: Time,
        is_local: bool,
    },
    Random(Box<Random>),
    Digest(Digest),
    Path(String),
    Uri(Uri),
    UriParser,
    Encoding(&'static str),
    /// What `Marshal.dump` gives: a deep copy, which only `Marshal.load` takes.
    Marshalled(Object),
}

/// A digest, or with a key an HMAC, and all that it was given so far.
#[derive(Clone)]
pub struct Digest {
    pub class: Class,
    pub algorithm: Algorithm,
    pub key: Option<Vec<u8>>,
    pub input: Vec<u8>,
}

impl Library {
    pub fn class(&self) -> Class {
        match self {
            Self::Address(_) => Class::IpAddr,
            Self::Version(_) => Class::Version,
            Self::Requirement(_) => Class::Requirement,
            Self::Time { .. } => Class::Time,
            Self::Random(_) => Class::Random,
            Self::Digest(digest) => digest.class,
            Self::Path(_) => Class::Pathname,
            Self::Uri(uri) => match uri.scheme.as_deref() {
                Some("http") => Class::UriHttp,
                Some("https") => Class::UriHttps,
                Some("ldap") => Class::UriLdap,
                Some("ldaps") => Class::UriLdaps,
                Some("ftp") => Class::UriFtp,
                Some("file") => Class::UriFile,
                _ => Class::UriGeneric,
            },
            Self::UriParser => Class::UriParser,
            Self::Encoding(_) => Class::Encoding,
            // A module has none of the methods of `Object`, so every use of this is refused.
            Self::Marshalled(_) => Class::Marshal,
        }
    }

    /// What tells this from the other instances of its class, if it can be the key of a hash.
    pub fn key(&self) -> Option<Box<[u8]>> {
        let text = match self {
            Self::Address(address) => address.inspect(),
            Self::Time { time, .. } => time.nanoseconds().to_string(),
            Self::Path(path) => path.clone(),
            Self::Encoding(name) => (*name).to_owned(),
            _ => return None,
        };
        Some(text.into_bytes().into())
    }
}
