//! Makes an attribute's value of an argument, which may name a module's file.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use cm_catalog::attribute::{Attribute, AttributeSpec, Input, Source};
use cm_catalog::types::{Kind, Manifest};
use cm_diagnostic::Diagnostic;
use cm_value::{Kind as ValueKind, Value};

use super::Compilation;
use crate::declaration::{Argument, to_document, to_input};
use crate::files::{Found, ServedFile};
use crate::keywords::no_such_attribute;
use crate::meter;

pub(super) struct Resolved {
    /// The attribute to set. A small `source` becomes a `content`.
    pub attribute: &'static str,
    pub input: Input,
    pub is_secret: bool,
    pub is_from_file: bool,
}

impl Compilation {
    pub(super) fn resolve(
        &self,
        kind: Kind,
        argument: &Argument,
        module: &str,
    ) -> Result<Resolved, Diagnostic> {
        let Argument { name, value, position, .. } = argument;
        let plain = |attribute, input, is_secret| {
            Ok(Resolved { attribute, input, is_secret, is_from_file: false })
        };
        if let (Kind::File, "content", ValueKind::Binary(bytes)) = (kind, &**name, value.kind()) {
            let encoded = Input::Text(BASE64_STANDARD.encode(bytes).into());
            return plain("content_base64", encoded, value.is_secret());
        }
        let spec = kind
            .spec(name)
            .ok_or_else(|| no_such_attribute(kind, argument.shown_name()).at(*position).masked())?;
        if kind == Kind::KubernetesObject && spec.name == "object" {
            let object = to_document(value);
            let is_secret = Manifest::parse(&object).is_ok_and(|it| it.is_core("Secret"));
            return plain(spec.name, object, is_secret || value.has_secret());
        }
        if !spec.names_module_file || value.as_str().is_some_and(Source::is_external) {
            return plain(spec.name, to_input(value), value.has_secret());
        }
        if let Some(path) = value.as_str().and_then(|text| text.strip_prefix("file://")) {
            return plain(spec.name, path.into(), value.has_secret());
        }
        self.module_file(kind, spec, argument, module)
    }

    #[inline(never)]
    fn module_file(
        &self,
        kind: Kind,
        spec: &AttributeSpec,
        argument: &Argument,
        module: &str,
    ) -> Result<Resolved, Diagnostic> {
        let resolved = |attribute, input, is_secret| {
            Ok(Resolved { attribute, input, is_secret, is_from_file: true })
        };
        let content = |text: &Value| resolved("content", to_input(text), text.is_secret());
        let found = match argument.value.as_array() {
            Some(names @ [_, ..]) if kind == Kind::File && !argument.value.has_secret() => {
                self.merged_directories(names, module)
            }
            _ => {
                argument.file_name().and_then(|name| self.files.find(name, module, &self.recorder))
            }
        };
        let takes_content = spec.name == "source" && kind.spec("content").is_some();
        match found.map_err(|error| argument.refuse(error))? {
            Found::Directory(files) => {
                resolved(spec.name, tree(&files), files.iter().any(|(_, file)| file.is_secret()))
            }
            Found::File(file) => match (file.inline(), file.text()) {
                (Some(text), _) if takes_content => content(text),
                (_, Some(text)) if kind == Kind::Fragment => content(text),
                _ if file.is_secret() => Err(argument.refuse(Diagnostic::error(format!(
                    "{} holds a private key, which only a resource with `content` can carry",
                    file.name()
                )))),
                _ => resolved(spec.name, Input::Map(file.blob_fields()), false),
            },
        }
    }

    fn merged_directories(&self, names: &[Value], module: &str) -> Result<Found<'_>, Diagnostic> {
        let mut merged = BTreeMap::new();
        for name in names.iter().rev() {
            meter::check()?;
            match name.as_str().map(|name| self.files.find(name, module, &self.recorder)) {
                Some(Ok(Found::Directory(files))) => merged.extend(files),
                Some(Err(error)) => return Err(error),
                _ => {
                    let message = "a list as `source` may name only modules' directories";
                    return Err(Diagnostic::error(message));
                }
            }
        }
        Ok(Found::Directory(merged.into_iter().collect()))
    }
}

/// A directory, in the form that a `source` takes: parents come before what they hold.
fn tree(files: &[(&str, &ServedFile)]) -> Input {
    let entry = |path: &str, kind: &str, mut fields: Vec<_>| {
        fields.extend([("path".into(), path.into()), ("kind".into(), kind.into())]);
        Input::Map(fields)
    };
    let (mut entries, mut directories) = (Vec::new(), BTreeSet::new());
    for (path, file) in files {
        let parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        let new = parents.filter(|parent| directories.insert(*parent));
        entries.extend(new.map(|parent| entry(parent, "directory", Vec::new())));
        let mut fields = match file.inline() {
            Some(text) => vec![("content".into(), to_input(text))],
            None => file.blob_fields(),
        };
        fields.push(("executable".into(), Input::Bool(file.is_executable())));
        entries.push(entry(path, "file", fields));
    }
    Input::Map(vec![("entries".into(), Input::List(entries))])
}
