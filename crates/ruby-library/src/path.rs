//! The methods of `File` and `Pathname` that only look at the text of a Unix path.

use crate::error::{Error, Result};
use crate::limits;

fn checked(path: &str) -> Result<&str> {
    if path.contains('\0') {
        Err(Error::argument("a path must not contain a null byte"))
    } else {
        Ok(path)
    }
}

/// `File.basename`. A suffix of `.*` drops any extension.
pub fn basename<'a>(path: &'a str, suffix: &str) -> Result<&'a str> {
    let trimmed = checked(path)?.trim_end_matches('/');
    let name = trimmed.rsplit('/').next().unwrap_or(trimmed);
    let stem = match checked(suffix)?.strip_suffix('*') {
        _ if name.is_empty() => return Ok(&path[..path.len().min(1)]),
        Some(".") => Some(&name[..name.len() - extension(name).len()]),
        Some(mark) if mark.chars().count() == 1 => name.rsplit_once(mark).map(|(stem, _)| stem),
        _ => name.strip_suffix(suffix),
    };
    Ok(stem.filter(|stem| !stem.is_empty()).unwrap_or(name))
}

pub fn dirname(path: &str) -> Result<&str> {
    let names = checked(path)?.trim_start_matches('/');
    // Of several slashes at the start, one is kept.
    let root = usize::from(names.len() < path.len());
    let parent = names.trim_end_matches('/').rsplit_once('/').map_or("", |(parent, _)| parent);
    let start = path.len() - names.len() - root;
    let directory = &path[start..start + root + parent.trim_end_matches('/').len()];
    Ok(if directory.is_empty() { "." } else { directory })
}

pub fn extname(path: &str) -> Result<&str> {
    basename(path, "").map(extension)
}

/// The dots that a name starts with do not start an extension.
fn extension(name: &str) -> &str {
    let name = name.trim_start_matches('.');
    name.rfind('.').map_or("", |dot| &name[dot..])
}

/// `File.join`. Where both sides of a joint have slashes, those on the right are kept.
pub fn join(parts: &[&str]) -> Result<String> {
    let mut path = String::new();
    for (index, part) in parts.iter().enumerate() {
        if checked(part)?.starts_with('/') {
            path.truncate(path.trim_end_matches('/').len());
        } else if index > 0 && !path.ends_with('/') {
            path.push('/');
        }
        limits::append(&mut path, part)?;
    }
    Ok(path)
}

/// `Pathname#absolute?`.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/')
}

/// `Pathname#cleanpath`, which drops `.`, `..` and needless slashes.
pub fn cleanpath(path: &str) -> Result<String> {
    let mut names = Vec::new();
    for name in checked(path)?.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name != ".." || names.pop_if(|last| *last != "..").is_none() && !is_absolute(path) {
            limits::push(&mut names, name)?;
        }
    }
    let start = match names.is_empty() {
        _ if is_absolute(path) => "/",
        true => ".",
        false => "",
    };
    Ok(start.to_owned() + &names.join("/"))
}
