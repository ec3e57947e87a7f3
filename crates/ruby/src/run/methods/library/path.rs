//! The methods of `File` and `Pathname` that only work on names.

use cm_ruby_library::path;

use crate::heap::{Library, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, boolean, iterator, list_or_each, method, sign};
use crate::stop::{Result, Stop};

pub const FILE: &[Builtin] = &[
    method("basename", 1, 2, |ruby, call| {
        Ok(ruby.string(basename(ruby, call.first(), call.optional(1))?))
    }),
    method("dirname", 1, 1, |ruby, call| Ok(ruby.string(dirname(ruby, call.first())?))),
    method("extname", 1, 1, |ruby, call| extension(ruby, call.first())),
    method("split", 1, 1, |ruby, call| {
        let whole = ruby.path_text(call.first())?.to_owned();
        ruby.strings(&mut [path::dirname(&whole)?, path::basename(&whole, "")?].into_iter())
    }),
    method("join", 0, ANY, |ruby, call| {
        let parts = ruby.array(call.arguments);
        let parts = ruby.flattened(parts, -1)?;
        let parts = parts.iter().map(|part| ruby.path_text(*part)).collect::<Result<Vec<_>>>()?;
        ruby.weigh(parts.iter().map(|part| part.len()).sum())?;
        Ok(ruby.string(path::join(&parts)?))
    }),
    method("absolute_path?", 1, 1, |ruby, call| {
        boolean(path::is_absolute(ruby.path_text(call.first())?))
    }),
    method("expand_path absolute_path", 1, 2, |ruby, call| {
        Ok(ruby.string(expanded(ruby, call.first(), call.given(1))?))
    }),
];

pub const KERNEL: &[Builtin] = &[method("Pathname", 1, 1, new)];

pub const PATHNAME_CLASS: &[Builtin] = &[method("new", 1, 1, new)];

pub const PATHNAME: &[Builtin] = &[
    method("to_s to_path", 0, 0, |ruby, call| {
        Ok(ruby.string(ruby.path_text(call.this)?.to_owned()))
    }),
    method("inspect", 0, 0, |ruby, call| {
        Ok(ruby.string(format!("#<Pathname:{}>", ruby.path_text(call.this)?)))
    }),
    method("== === eql?", 1, 1, |ruby, call| {
        boolean(
            matches!(ruby.library(call.first()), Some(Library::Path(other)) if other == ruby.path_text(call.this)?),
        )
    }),
    method("<=>", 1, 1, |ruby, call| {
        // A slash sorts before all other characters.
        let Some(Library::Path(other)) = ruby.library(call.first()) else { return Ok(Object::Nil) };
        sign(Some(ruby.path_text(call.this)?.replace('/', "\0").cmp(&other.replace('/', "\0"))))
    }),
    method("absolute? relative?", 0, 0, |ruby, call| {
        boolean(path::is_absolute(ruby.path_text(call.this)?) == (call.name == "absolute?"))
    }),
    method("root?", 0, 0, |ruby, call| {
        let text = ruby.path_text(call.this)?;
        boolean(!text.is_empty() && text.bytes().all(|byte| byte == b'/'))
    }),
    method("basename", 0, 1, |ruby, call| {
        basename(ruby, call.this, call.optional(0)).map(|name| make(ruby, name))
    }),
    method("dirname", 0, 0, |ruby, call| dirname(ruby, call.this).map(|name| make(ruby, name))),
    method("extname", 0, 0, |ruby, call| extension(ruby, call.this)),
    method("cleanpath", 0, 0, |ruby, call| {
        let clean = path::cleanpath(ruby.path_text(call.this)?)?;
        Ok(make(ruby, clean))
    }),
    method("expand_path", 0, 1, |ruby, call| {
        expanded(ruby, call.this, call.given(0)).map(|name| make(ruby, name))
    }),
    method("parent", 0, 0, |ruby, call| {
        joined(ruby.path_text(call.this)?, "..").map(|name| make(ruby, name))
    }),
    method("+ / join", 1, ANY, |ruby, call| {
        let mut whole = ruby.path_text(call.this)?.to_owned();
        for part in call.arguments {
            whole = joined(&whole, ruby.path_text(*part)?)?;
            ruby.weigh(whole.len())?;
        }
        Ok(make(ruby, whole))
    }),
    iterator("each_filename", 0, 0, |ruby, call, _| {
        let whole = ruby.path_text(call.this)?.to_owned();
        let names = ruby.strings(&mut whole.split('/').filter(|name| !name.is_empty()))?;
        list_or_each(ruby, &Invocation { this: Object::Nil, ..*call }, names)
    }),
    iterator("ascend descend", 0, 0, |ruby, call, block| {
        let whole = plain(ruby.path_text(call.this)?)?.to_owned();
        let mut ends: Vec<_> = whole
            .match_indices('/')
            .map(|(offset, _)| offset.max(1))
            .chain([whole.len()])
            .collect();
        ends.dedup();
        if call.name == "ascend" {
            ends.reverse();
        }
        for end in ends {
            let ancestor = make(ruby, whole.get(..end).unwrap_or_default().to_owned());
            ruby.call_block(block, &[ancestor])?;
        }
        Ok(Object::Nil)
    }),
];

impl Ruby<'_> {
    /// The text of a string or a `Pathname`.
    pub(in crate::run) fn path_text(&self, object: Object) -> Result<&str> {
        if let Some(Library::Path(path)) = self.library(object) {
            Ok(path)
        } else {
            self.text(object)
        }
    }
}

fn make(ruby: &mut Ruby, path: String) -> Object {
    ruby.count_bytes(path.len());
    ruby.library_object(Library::Path(path))
}

fn new(ruby: &mut Ruby, call: &Invocation) -> Result {
    let text = ruby.path_text(call.first())?.to_owned();
    if text.contains('\0') {
        Err(Stop::argument_error("pathname contains null byte"))
    } else {
        Ok(make(ruby, text))
    }
}

fn basename(ruby: &Ruby, whole: Object, suffix: Option<Object>) -> Result<String> {
    Ok(path::basename(ruby.path_text(whole)?, ruby.maybe_text(suffix)?.unwrap_or_default())?
        .to_owned())
}

fn dirname(ruby: &Ruby, whole: Object) -> Result<String> {
    Ok(path::dirname(ruby.path_text(whole)?)?.to_owned())
}

fn extension(ruby: &mut Ruby, whole: Object) -> Result {
    Ok(ruby.string(path::extname(ruby.path_text(whole)?)?.to_owned()))
}

fn expanded(ruby: &Ruby, name: Object, folder: Option<Object>) -> Result<String> {
    let whole = match (ruby.path_text(name)?, folder) {
        (name, Some(folder)) if !name.starts_with(['/', '~']) => {
            path::join(&[ruby.path_text(folder)?, name])?
        }
        (name, _) => name.to_owned(),
    };
    if !whole.starts_with('/') || whole.starts_with("//") {
        return Err(Stop::refusal("a path that depends on the server's folders"));
    }
    Ok(path::cleanpath(&whole)?)
}

/// Ruby keeps some of the needless parts of a path and drops others, so only clean ones are taken.
fn plain(text: &str) -> Result<&str> {
    if path::cleanpath(text)? == text {
        Ok(text)
    } else {
        Err(Stop::refusal("a path that is not clean"))
    }
}

fn joined(folder: &str, name: &str) -> Result<String> {
    if path::is_absolute(name) {
        return Ok(name.to_owned());
    }
    let folder = folder.strip_suffix('/').filter(|folder| !folder.is_empty()).unwrap_or(folder);
    let (name, slash) = name
        .strip_suffix('/')
        .filter(|name| !name.ends_with('.'))
        .map_or((name, ""), |name| (name, "/"));
    Ok(path::cleanpath(&format!("{}/{}", plain(folder)?, plain(name)?))? + slash)
}
