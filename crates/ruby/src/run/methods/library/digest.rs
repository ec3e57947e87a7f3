//! `Digest`, OpenSSL's digests, HMAC and PBKDF2, and `Zlib.crc32`.

use cm_ruby_library::base64;
use cm_ruby_library::digest::{self, Algorithm};

use crate::class::Class;
use crate::heap::{ClassId, Digest, Library, Object, Text};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, count, method};
use crate::stop::{Result, Stop};

pub const DIGEST_CLASS: &[Builtin] = &[
    method("new", 0, 2, |ruby, call| {
        let digest = start(ruby, call)?;
        Ok(ruby.library_object(Library::Digest(digest)))
    }),
    method("digest hexdigest base64digest", 1, 2, |ruby, call| {
        let digest = match ruby.class(call.this)? {
            ClassId::Builtin(Class::SslDigest) => start(ruby, call)?,
            _ => {
                let empty = start(ruby, &Invocation { arguments: call.after(1), ..*call })?;
                Digest { input: ruby.bytes(call.first())?.to_vec(), ..empty }
            }
        };
        finish(ruby, call.name, &digest)
    }),
];

pub const DIGEST: &[Builtin] = &[
    method("update <<", 1, 1, update),
    method("reset", 0, 0, reset),
    method("digest hexdigest base64digest to_s", 0, 1, |ruby, call| {
        let mut digest = own(ruby, call.this)?.clone();
        if let Some(input) = call.optional(0) {
            digest.input = ruby.bytes(input)?.to_vec();
            reset(ruby, call)?;
        }
        finish(ruby, call.name, &digest)
    }),
    method("digest_length size length", 0, 0, |ruby, call| {
        count(own(ruby, call.this)?.algorithm.length())
    }),
];

pub const HMAC_CLASS: &[Builtin] = &[
    method("new", 2, 2, |ruby, call| {
        let hmac = keyed(ruby, call.argument(1), call.first())?;
        Ok(ruby.library_object(Library::Digest(hmac)))
    }),
    method("digest hexdigest base64digest", 3, 3, |ruby, call| {
        let hmac = Digest {
            input: ruby.bytes(call.argument(2))?.to_vec(),
            ..keyed(ruby, call.first(), call.argument(1))?
        };
        finish(ruby, call.name, &hmac)
    }),
];

pub const HMAC: &[Builtin] = &[
    method("update <<", 1, 1, update),
    method("reset", 0, 0, reset),
    method("digest hexdigest base64digest to_s", 0, 0, |ruby, call| {
        let hmac = own(ruby, call.this)?.clone();
        finish(ruby, call.name, &hmac)
    }),
];

pub const DIGEST_MODULE: &[Builtin] = &[method("hexencode", 1, 1, |ruby, call| {
    Ok(ruby.string(digest::hex(ruby.bytes(call.first())?)))
})];

pub const KDF: &[Builtin] = &[method("pbkdf2_hmac", 2, 2, |ruby, call| {
    match ruby.options(call.optional(1), ["salt", "iterations", "length", "hash"])? {
        [Some(salt), Some(iterations), Some(length), Some(hash)] => {
            derive(ruby, algorithm(ruby, hash)?, [call.first(), salt, iterations, length])
        }
        _ => Err(Stop::argument_error("missing keyword")),
    }
})];

pub const PKCS5: &[Builtin] = &[
    method("pbkdf2_hmac", 5, 5, |ruby, call| {
        derive(
            ruby,
            algorithm(ruby, call.argument(4))?,
            [0, 1, 2, 3].map(|index| call.argument(index)),
        )
    }),
    method("pbkdf2_hmac_sha1", 4, 4, |ruby, call| {
        derive(ruby, Algorithm::Sha1, [0, 1, 2, 3].map(|index| call.argument(index)))
    }),
];

pub const ZLIB: &[Builtin] = &[method("crc32", 1, 1, |ruby, call| {
    Ok(Object::Int(digest::crc32(ruby.bytes(call.first())?).into()))
})];

fn own<'a>(ruby: &'a Ruby, object: Object) -> Result<&'a Digest> {
    if let Some(Library::Digest(digest)) = ruby.library(object) {
        Ok(digest)
    } else {
        Err(Stop::refusal(ruby.describe(object)))
    }
}

/// Reads a digest, or the name of one.
fn algorithm(ruby: &Ruby, object: Object) -> Result<Algorithm> {
    match object {
        Object::String(_) => Ok(Algorithm::from_name(ruby.text(object)?)?),
        _ => Ok(own(ruby, object)?.algorithm),
    }
}

/// What `new` makes of its arguments. Only OpenSSL's classes take a first input.
fn start(ruby: &Ruby, call: &Invocation) -> Result<Digest> {
    let ClassId::Builtin(class) = ruby.class(call.this)? else {
        return Err(Stop::foreign_object());
    };
    let named = || Algorithm::from_name(class.name().rsplit(':').next().unwrap_or_default());
    let (algorithm, input) = match (class, call.arguments) {
        (Class::SslDigest, [name, ..]) => (algorithm(ruby, *name)?, call.optional(1)),
        (Class::Sha2, []) => (Algorithm::Sha256, None),
        (Class::Sha2, [Object::Int(bits @ (256 | 384 | 512))]) => {
            (Algorithm::from_name(&format!("sha{bits}"))?, None)
        }
        (_, []) => (named()?, None),
        (_, [input]) if class.ancestry().has(Class::SslDigest) => (named()?, Some(*input)),
        _ => return Err(Stop::refusal("these arguments")),
    };
    let input = input.map_or(Ok(&[][..]), |input| ruby.bytes(input))?.to_vec();
    Ok(Digest { class, algorithm, key: None, input })
}

fn keyed(ruby: &Ruby, digest: Object, key: Object) -> Result<Digest> {
    let (algorithm, key) = (algorithm(ruby, digest)?, Some(ruby.bytes(key)?.to_vec()));
    Ok(Digest { class: Class::Hmac, algorithm, key, input: Vec::new() })
}

fn update(ruby: &mut Ruby, call: &Invocation) -> Result {
    let more = ruby.bytes(call.first())?.to_vec();
    ruby.count_bytes(more.len());
    if let Library::Digest(digest) = ruby.library_mut(call.this)? {
        digest.input.extend(more);
    }
    Ok(call.this)
}

fn reset(ruby: &mut Ruby, call: &Invocation) -> Result {
    if let Library::Digest(digest) = ruby.library_mut(call.this)? {
        digest.input.clear();
    }
    Ok(call.this)
}

/// Gives the digest in the form that the method's name asks for.
fn finish(ruby: &mut Ruby, name: &str, digest: &Digest) -> Result {
    let bytes = match &digest.key {
        Some(key) => digest.algorithm.hmac(key, &digest.input)?,
        None => digest.algorithm.digest(&digest.input),
    };
    Ok(ruby.string(match name {
        "digest" => Text::Binary(bytes),
        "base64digest" => base64::strict_encode64(&bytes).into(),
        _ => digest::hex(&bytes).into(),
    }))
}

fn derive(
    ruby: &mut Ruby,
    algorithm: Algorithm,
    [password, salt, iterations, length]: [Object; 4],
) -> Result {
    let key = algorithm.pbkdf2(
        ruby.bytes(password)?,
        ruby.bytes(salt)?,
        ruby.integer(iterations)?,
        ruby.integer(length)?,
    )?;
    Ok(ruby.string(Text::Binary(key)))
}
