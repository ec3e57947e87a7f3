//! `require`, and the constants that are built in and are not classes.

use cm_ruby_library::path;

use crate::heap::{ClassId, Library, Object};
use crate::host::Required;
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, boolean, has_word, method};
use crate::stop::{Result, Stop};

/// These are always loaded, as they are in Puppet's process. Those that are listed but have no
/// built-in class do no harm until one of their constants is used.
const LIBRARIES: &str = "English base64 cgi cgi/escape cgi/util date digest digest/md5 digest/sha1 \
    digest/sha2 erb ipaddr json openssl pathname pp psych rubygems set shellwords socket time uri \
    yaml zlib";

enum Fixed {
    Int(i64),
    Float(f64),
    Text(&'static str),
    Encoding(&'static str),
    UriParser,
}

const VALUES: &[(&str, Fixed)] = &[
    ("RUBY_VERSION", Fixed::Text("3.1.2")),
    ("Float::INFINITY", Fixed::Float(f64::INFINITY)),
    ("Float::NAN", Fixed::Float(f64::NAN)),
    ("Float::MAX", Fixed::Float(f64::MAX)),
    ("Float::MIN", Fixed::Float(f64::MIN_POSITIVE)),
    ("Float::EPSILON", Fixed::Float(f64::EPSILON)),
    ("Math::PI", Fixed::Float(std::f64::consts::PI)),
    ("Math::E", Fixed::Float(std::f64::consts::E)),
    ("Regexp::IGNORECASE", Fixed::Int(1)),
    ("Regexp::EXTENDED", Fixed::Int(2)),
    ("Regexp::MULTILINE", Fixed::Int(4)),
    ("File::SEPARATOR", Fixed::Text("/")),
    ("File::Separator", Fixed::Text("/")),
    ("File::PATH_SEPARATOR", Fixed::Text(":")),
    ("Socket::AF_UNSPEC", Fixed::Int(0)),
    ("Socket::AF_INET", Fixed::Int(2)),
    ("Socket::AF_INET6", Fixed::Int(10)),
    ("Encoding::UTF_8", Fixed::Encoding("UTF-8")),
    ("Encoding::ASCII_8BIT", Fixed::Encoding("ASCII-8BIT")),
    ("Encoding::BINARY", Fixed::Encoding("ASCII-8BIT")),
    ("URI::DEFAULT_PARSER", Fixed::UriParser),
];

pub const KERNEL: &[Builtin] = &[
    method("require", 1, 1, |ruby, call| {
        let name = ruby.library_name(call.first())?;
        if is_builtin_library(&name) { boolean(false) } else { ruby.require(&name) }
    }),
    method("require_relative", 1, 1, |ruby, call| {
        let name = ruby.library_name(call.first())?;
        ruby.require(&format!("{}/{name}", folder_of(call)?))
    }),
    method("__dir__", 0, 0, |ruby, call| Ok(ruby.string(folder_of(call)?))),
];

pub fn is_builtin_library(name: &str) -> bool {
    has_word(LIBRARIES, name)
}

pub fn is_builtin_value(path: &str) -> bool {
    VALUES.iter().any(|(name, _)| *name == path)
}

/// The folder of the file that makes the call. To code, the names of files start at the root.
fn folder_of(call: &Invocation) -> Result<String> {
    let file = call.position.ok_or_else(|| Stop::refusal("no file"))?.file.as_str();
    Ok(path::dirname(&format!("/{}", file.trim_start_matches('/')))?.to_owned())
}

impl Ruby<'_> {
    pub(in crate::run) fn builtin_value(&mut self, path: &str) -> Option<Object> {
        let object = match VALUES.iter().find(|(name, _)| *name == path)?.1 {
            Fixed::Int(number) => Object::Int(number),
            Fixed::Float(number) => Object::Float(number),
            Fixed::Text(text) => self.string(text),
            Fixed::Encoding(name) => self.library_object(Library::Encoding(name)),
            Fixed::UriParser => self.library_object(Library::UriParser),
        };
        Some(self.freeze(object))
    }

    fn library_name(&self, path: Object) -> Result<String> {
        if self.is_secret(path) {
            return Err(Stop::refusal("a secret as a name"));
        }
        Ok(self.path_text(path)?.trim_end_matches(".rb").to_owned())
    }

    fn require(&mut self, name: &str) -> Result {
        let name = if name.starts_with('/') { &path::cleanpath(name)? } else { name };
        match self.host.require(name)? {
            None => Err(Stop::unsupported(format_args!("the library `{name}`"))),
            Some(Required::Script(script)) if !self.heap.required.contains(&script.file()) => {
                self.heap.required.push(script.file());
                let main = self.heap.instance(ClassId::OBJECT, None);
                self.run(&script, main).map(|_| Object::Bool(true))
            }
            Some(_) => boolean(false),
        }
    }
}
