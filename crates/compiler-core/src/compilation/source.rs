//! Makes an attribute's value of an argument, which may name a module's template or file.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use cm_catalog::attribute::{Attribute, AttributeSpec, Input, Source};
use cm_catalog::types::{Kind, Manifest};
use cm_diagnostic::{Diagnostic, Position};
use cm_value::{Kind as ValueKind, Value};

use super::entry::no_secrets;
use super::resource::{to_document, to_input};
use super::{Argument, Evaluator, Scope};
use crate::manifest::no_such_attribute;
use crate::snapshot::{Found, ServedFile};
use crate::template::Program;

/// The attribute to set, its value, and whether that is secret.
type Resolved = (&'static str, Input, bool);

impl Evaluator {
    pub(super) fn input(
        &self,
        kind: Kind,
        argument: &Argument,
        scope: &Scope,
        module: &str,
    ) -> Result<Resolved, Diagnostic> {
        let Argument { name, value, position, .. } = argument;
        if &**name == "template" && kind.spec("content").is_some() {
            let found =
                file_name(argument).and_then(|it| self.repo.engine.library().find(it, module));
            let program = found.map_err(|error| argument.refuse(error))?;
            return self.render(program, scope, *position);
        }
        if let (Kind::File, "content", ValueKind::Binary(bytes)) = (kind, &**name, value.kind()) {
            let encoded = Input::Text(BASE64_STANDARD.encode(bytes).into());
            return Ok(("content_base64", encoded, value.is_secret()));
        }
        let spec = kind
            .spec(name)
            .ok_or_else(|| no_such_attribute(kind, argument.shown_name()).at(*position).masked())?;
        if kind == Kind::KubernetesObject && spec.name == "object" {
            let object = to_document(value);
            let is_secret = Manifest::parse(&object).is_ok_and(|it| it.is_core("Secret"));
            return Ok((spec.name, object, is_secret || value.has_secret()));
        }
        if !spec.names_module_file || value.as_str().is_some_and(Source::is_external) {
            return Ok((spec.name, to_input(value), value.has_secret()));
        }
        self.module_file(kind, spec, argument, module)
    }

    pub(super) fn render(
        &self,
        template: &Program,
        scope: &Scope,
        used_at: Position,
    ) -> Result<Resolved, Diagnostic> {
        let text = self.run(template, scope).map_err(|e| e.note(format!("used at {used_at}")))?;
        Ok(content(&text))
    }

    #[inline(never)]
    fn module_file(
        &self,
        kind: Kind,
        spec: &AttributeSpec,
        argument: &Argument,
        module: &str,
    ) -> Result<Resolved, Diagnostic> {
        let value = &argument.value;
        if let Some(path) = value.as_str().and_then(|text| text.strip_prefix("file://")) {
            return Ok((spec.name, path.into(), value.has_secret()));
        }
        let found = file_name(argument).and_then(|name| self.repo.files.find(name, module));
        let takes_content = spec.name == "source" && kind.spec("content").is_some();
        match found.map_err(|error| argument.refuse(error))? {
            Found::Directory(files) => {
                Ok((spec.name, tree(&files), files.iter().any(|(_, file)| file.is_secret())))
            }
            Found::File(file) => match (file.inline(), file.text()) {
                (Some(text), _) if takes_content => Ok(content(text)),
                (_, Some(text)) if kind == Kind::Fragment => Ok(content(text)),
                _ if file.is_secret() => Err(argument.refuse(Diagnostic::error(format!(
                    "{} holds a private key, which only a resource with `content` can carry",
                    file.name()
                )))),
                _ => Ok((spec.name, Input::Map(file.blob_fields()), false)),
            },
        }
    }
}

fn content(text: &Value) -> Resolved {
    ("content", to_input(text), text.is_secret())
}

fn file_name(argument: &Argument) -> Result<&str, Diagnostic> {
    let Argument { name, value, .. } = argument;
    if value.has_secret() {
        return Err(no_secrets("the name of a module's file"));
    }
    let wrong = || format!("`{name}` must be a file's name, but is {}", value.describe());
    value.as_str().ok_or_else(|| Diagnostic::error(wrong()))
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
