//! Reads a `source`, which may be a list of which the first that exists counts.
//!
//! A compile knows which modules' files exist, so only the paths on the node are left to the agent.

use cm_compiler_core::files::Found;
use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::properties::without_parents;
use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{derive, invalid, list, refusal, texts};

pub struct Sources<'a> {
    pub given: Given<'a>,
    /// The paths on the node that are tried before `last`.
    preferred: Vec<String>,
    pub last: Source<'a>,
    /// All the modules' directories of the list, if they are to be merged.
    merged: Vec<String>,
}

pub enum Source<'a> {
    Module(String, Found<'a>),
    Node(String),
    Url(String),
}

enum Address {
    Module(String),
    Node(String),
    Url(String),
}

impl<'a> Sources<'a> {
    /// With `merges`, all directories of the list count, as for `sourceselect => all`.
    pub fn read(
        lowering: &Lowering<'a>,
        given: Given<'a>,
        merges: bool,
    ) -> Result<Self, Diagnostic> {
        let compilation = lowering.compilation;
        let (mut found, mut first_error) = (Vec::new(), None);
        for text in texts(lowering, &given)? {
            meter::check()?;
            found.push(match address(lowering, &given, text)? {
                Address::Node(path) => Source::Node(path),
                Address::Url(url) => Source::Url(url),
                Address::Module(name) => {
                    match compilation.files.find(&name, "", &compilation.recorder) {
                        Ok(files) => Source::Module(name, files),
                        Err(error) => {
                            first_error.get_or_insert(error.at(given.position));
                            continue;
                        }
                    }
                }
            });
            if !merges && matches!(found.last(), Some(Source::Module(..))) {
                break;
            }
        }
        let mut merged = Vec::new();
        if merges && found.len() > 1 {
            let name = |source: &Source| match source {
                Source::Module(name, Found::Directory(_)) => Some(name.clone()),
                _ => None,
            };
            merged = found.iter().map(name).collect::<Option<_>>().ok_or_else(|| {
                refusal(lowering, &given, "can be merged only if all are modules' directories")
            })?;
        }
        let Some(last) = found.pop() else {
            return Err(first_error.unwrap_or_else(|| refusal(lowering, &given, "is empty")));
        };
        let path = |source| if let Source::Node(path) = source { Some(path) } else { None };
        let earlier = found.into_iter().filter(|_| merged.is_empty());
        let preferred = earlier.map(path).collect::<Option<_>>().ok_or_else(|| {
            refusal(lowering, &given, "has a URL before another source, and cm does not fall back")
                .hint("put the URL last")
        })?;
        Ok(Self { given, preferred, last, merged })
    }

    pub fn reads_the_node(&self) -> bool {
        !self.preferred.is_empty() || matches!(self.last, Source::Node(_))
    }

    pub fn set(&self, lowering: &mut Lowering) {
        self.set_preferred(lowering);
        let (Source::Module(last, _) | Source::Node(last) | Source::Url(last)) = &self.last;
        let value = match self.merged.as_slice() {
            [] => Value::from(&**last),
            all => list(all.iter().map(String::as_str)),
        };
        derive(lowering, "source", &self.given, value);
    }

    pub fn set_preferred(&self, lowering: &mut Lowering) {
        if !self.preferred.is_empty() {
            let paths = list(self.preferred.iter().map(String::as_str));
            derive(lowering, "preferred_sources", &self.given, paths);
        }
    }
}

fn address(lowering: &Lowering, given: &Given, text: &str) -> Result<Address, Diagnostic> {
    let (scheme, rest) =
        text.split_once(':').filter(|_| !text.starts_with('/')).unwrap_or(("", text));
    // The host is left out: there is one server, and Puppet reads `file:` on the node whatever it is.
    let path = match rest.strip_prefix("//").filter(|_| !scheme.is_empty()) {
        Some(with_host) => with_host.trim_start_matches(|letter| letter != '/'),
        None => rest,
    };
    match scheme {
        "http" | "https" => Ok(Address::Url(text.into())),
        "" | "file" if path.starts_with('/') => Ok(Address::Node(without_parents(path)?.into())),
        "puppet" if given.value.has_secret() => {
            Err(refusal(lowering, given, "cannot be secret, as it names a module's file"))
        }
        "puppet" => {
            let path = without_parents(path)?;
            let parts: Vec<&str> = path.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
            let ["modules", module, file @ ..] = parts.as_slice() else {
                return Err(refusal(
                    lowering,
                    given,
                    "is outside `modules`, the only mount that cm serves",
                )
                .hint("move the file into a module, and write `puppet:///modules/MODULE/FILE`"));
            };
            Ok(Address::Module(format!("puppet:///modules/{module}/{}", file.join("/"))))
        }
        _ => Err(invalid(
            lowering,
            given,
            "an absolute path, or a `puppet:`, `file:` or `http(s):` URL",
        )),
    }
}
