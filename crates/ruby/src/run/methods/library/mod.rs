//! The classes of Ruby's standard library. Their work is done by `cm_ruby_library`.

mod address;
mod digest;
mod encoding;
mod formats;
mod path;
mod random;
mod time;
mod uri;
mod version;

use super::Group;
use super::Kind::{Function, Instance, OnClass};
use crate::class::Class;
use crate::heap::{Cell, Content, Library, Object};
use crate::run::Ruby;
use crate::stop::{Result, Stop};

/// `Object` and `Kernel` have methods here too, under names that no other class has.
pub const GROUPS: &[Group] = &[
    (Class::Json, OnClass, formats::JSON),
    (Class::Yaml, OnClass, formats::YAML),
    (Class::Marshal, OnClass, formats::MARSHAL),
    (Class::Object, Instance, formats::OBJECT),
    (Class::IpAddr, OnClass, address::ADDRESS_CLASS),
    (Class::IpAddr, Instance, address::ADDRESS),
    (Class::DigestBase, OnClass, digest::DIGEST_CLASS),
    (Class::DigestBase, Instance, digest::DIGEST),
    (Class::Hmac, OnClass, digest::HMAC_CLASS),
    (Class::Hmac, Instance, digest::HMAC),
    (Class::Digest, OnClass, digest::DIGEST_MODULE),
    (Class::Kdf, OnClass, digest::KDF),
    (Class::Pkcs5, OnClass, digest::PKCS5),
    (Class::Zlib, OnClass, digest::ZLIB),
    (Class::Base64, Function, encoding::BASE64),
    (Class::Shellwords, OnClass, encoding::SHELLWORDS),
    (Class::String, Instance, encoding::STRING),
    (Class::Array, Instance, encoding::ARRAY),
    (Class::Cgi, OnClass, encoding::CGI),
    (Class::ErbUtil, Function, encoding::ERB),
    (Class::Uri, OnClass, uri::URI_MODULE),
    (Class::UriParser, OnClass, uri::PARSER_CLASS),
    (Class::UriParser, Instance, uri::PARSER),
    (Class::UriGeneric, Instance, uri::URI),
    (Class::UriHttp, Instance, uri::HTTP),
    (Class::Kernel, Function, uri::KERNEL),
    (Class::Version, OnClass, version::VERSION_CLASS),
    (Class::Version, Instance, version::VERSION),
    (Class::Requirement, OnClass, version::REQUIREMENT_CLASS),
    (Class::Requirement, Instance, version::REQUIREMENT),
    (Class::File, OnClass, path::FILE),
    (Class::Pathname, OnClass, path::PATHNAME_CLASS),
    (Class::Pathname, Instance, path::PATHNAME),
    (Class::Kernel, Function, path::KERNEL),
    (Class::Time, OnClass, time::TIME_CLASS),
    (Class::Time, Instance, time::TIME),
    (Class::Random, OnClass, random::RANDOM_CLASS),
    (Class::Random, Instance, random::RANDOM),
    (Class::Array, Instance, random::ARRAY),
    (Class::Kernel, Function, random::KERNEL),
];

impl Ruby<'_> {
    pub(in crate::run) fn library_object(&mut self, object: Library) -> Object {
        self.make_other(Content::Library(Box::new(object)))
    }

    fn library(&self, object: Object) -> Option<&Library> {
        if let Content::Library(own) = self.read(object) { Some(own) } else { None }
    }

    /// Call this after reading all that goes into the change, which may be secret.
    fn library_mut(&mut self, object: Object) -> Result<&mut Library> {
        self.read(object);
        let id = self.change(object)?;
        self.mark_changed(id);
        match self.heap.cell_mut(id) {
            Some(Cell { content: Content::Library(own), .. }) => Ok(own),
            _ => Err(Stop::foreign_object()),
        }
    }
}
