//! Declares the resources of built-in types.

use std::sync::Arc;

use cm_catalog::Resource;
use cm_catalog::attribute::{Input, SetError};
use cm_catalog::types::{Attributes, Kind};
use cm_diagnostic::Diagnostic;
use cm_value::{Kind as ValueKind, Secrets, Value};

use super::entry::{Declaration, no_secrets};
use super::{Argument, Evaluator};
use crate::link::{Member, Members};
use crate::manifest::{no_such_attribute, typed_text};
use crate::meter;
use crate::provenance::record;

pub(super) const CONTENT_KEYS: [&str; 3] = ["content", "template", "source"];

impl Evaluator {
    pub(super) fn declare_resources(
        &self,
        kind: Kind,
        declaration: Declaration,
        members: &mut Members,
    ) -> Result<(), Diagnostic> {
        let Declaration { titles, arguments, preset, noop, position, place, scope, within } =
            declaration;
        only_one_content(&arguments)?;
        let mut attributes =
            preset.map_or_else(|| kind.no_attributes(), |it| it.attributes.clone());
        let (mut sensitive, mut name) = (Vec::new(), None);
        let mut keep_secret = |attribute| {
            sensitive.push(attribute);
            exposure(kind, attribute).into_iter().for_each(|it| self.report(it.at(position)));
        };
        let (mut reads, mut bytes) =
            (record::AttributeReads::default(), preset.map_or(0, |it| it.bytes));
        for argument in &arguments {
            let frame = record::frame();
            let (attribute, input, is_secret) =
                self.input(kind, argument, scope, &within.module)?;
            reads.add(attribute, &argument.value, frame);
            bytes += size(&input);
            meter::check()?;
            if kind.named_by() == Some(attribute) {
                // Set on a copy only to have it checked: the title alone names the resource.
                set_attribute(&mut kind.no_attributes(), attribute, &input, argument)?;
                name = argument.value.scalar_text().map(Arc::<str>::from);
                if is_secret {
                    return Err(no_secrets(&format!("`{attribute}`")).at(argument.written_at));
                }
                continue;
            }
            set_attribute(&mut attributes, attribute, &input, argument)?;
            several_commands(kind, argument).into_iter().for_each(|it| self.report(it));
            if is_secret {
                refuse_if_published(kind, attribute, argument)?;
                self.note_secrets(&argument.value);
                keep_secret(attribute);
            }
        }
        if let Some((program, at)) = preset.and_then(|it| it.template.as_ref()) {
            record::module(program.name());
            let (attribute, input, is_secret) = self.render(program, scope, *at)?;
            attributes.set(attribute, &input).map_err(|_| no_such_attribute(kind, attribute))?;
            bytes += size(&input);
            if is_secret {
                keep_secret(attribute);
            }
        }
        let mut draft = self.draft.borrow_mut();
        let count = titles.len();
        for (written, attributes) in titles.iter().zip(std::iter::repeat_n(attributes, count)) {
            let drop_in = match &attributes {
                Attributes::Unit(unit) => unit.overriding_title(written),
                _ => None,
            };
            let title = drop_in.as_ref().or(name.as_ref()).unwrap_or(written);
            let title = kind.title(title).map_err(|problem| {
                Diagnostic::error(format!(
                    "{kind}[{}] is not valid: {problem}",
                    title.escape_debug()
                ))
            })?;
            let mut resource = Resource {
                title,
                attributes,
                sensitive: sensitive.clone(),
                class: within.class.clone(),
                instance: within.instance.clone(),
                tags: Vec::new(),
                origins: self.origins(),
                noop: false,
                position: place.clone(),
            };
            if let Some(title) = draft.title_beside_namesake(&resource) {
                resource.title = title;
            }
            record::declared(&resource, &reads);
            let index = draft.declare(resource, noop, position, within.container)?;
            if name.is_some() {
                draft.alias(written.clone(), index)?;
            }
            members.push(Member::Resource(index));
            self.budget.hold(draft.len(), bytes)?;
        }
        Ok(())
    }
}

/// A manifest's plain scalars arrive as the text that was typed.
pub fn to_input(value: &Value) -> Input {
    convert(value, typed_text)
}

/// For a document of another program, to which `1` and `"1"` differ.
pub fn to_document(value: &Value) -> Input {
    convert(value, |_| None)
}

fn convert(value: &Value, typed_text: fn(&Value) -> Option<Arc<str>>) -> Input {
    let to_input = |item| convert(item, typed_text);
    match value.kind() {
        // No attribute takes it in this form.
        ValueKind::Null | ValueKind::Binary(_) => Input::Null,
        ValueKind::Str(text) => Input::Text(text.clone()),
        ValueKind::Array(items) => Input::List(items.iter().map(to_input).collect()),
        ValueKind::Hash(map) => {
            let given = map.iter().filter(|(_, item)| !item.is_null());
            Input::Map(given.map(|(k, v)| (k.to_text(Secrets::Show).into(), to_input(v))).collect())
        }
        ValueKind::Bool(flag) => typed_text(value).map_or(Input::Bool(*flag), Input::Text),
        ValueKind::Int(number) => typed_text(value).map_or(Input::Int(*number), Input::Text),
        ValueKind::Float(number) => typed_text(value).map_or(Input::Float(*number), Input::Text),
    }
}

pub fn set_attribute(
    attributes: &mut Attributes,
    name: &str,
    input: &Input,
    argument: &Argument,
) -> Result<(), Diagnostic> {
    let kind = attributes.kind();
    attributes.set(name, input).map_err(|error| match error {
        SetError::Unknown => no_such_attribute(kind, argument.shown_name()).at(argument.position),
        SetError::Invalid { expected, hint } => {
            let (value, kind) = (&argument.value, kind.name());
            let found = match value.describe() {
                hash if hash == "a hash" && expected.starts_with("a hash whose") => {
                    "has a value that is not".to_owned()
                }
                other => format!("is {other}"),
            };
            let message = format!("`{name}` of `{kind}` must be {expected}, but {found}");
            argument
                .refuse(Diagnostic::error(message).maybe_hint(hint.filter(|_| !value.has_secret())))
        }
    })
}

/// About the bytes of its JSON.
fn size(input: &Input) -> usize {
    16 + match input {
        Input::Text(text) => text.len(),
        Input::List(items) => items.iter().map(size).sum(),
        Input::Map(members) => members.iter().map(|(key, item)| key.len() + size(item)).sum(),
        _ => 0,
    }
}

/// A warning for a guard that is written as Puppet's list of commands.
pub fn several_commands(kind: Kind, argument: &Argument) -> Option<Diagnostic> {
    let Argument { name, value, .. } = argument;
    let program = value.as_array()?.first()?.as_str()?;
    let is_guard = kind == Kind::Exec && ["unless", "onlyif"].contains(&&**name);
    (is_guard && program.trim().contains(char::is_whitespace)).then(|| {
        let message = format!("`{name}` looks like several commands, but a list is one command");
        let operator = if &**name == "unless" { "||" } else { "&&" };
        argument.refuse(
            Diagnostic::warning(message)
                .note("its first item is the program, and the others are its arguments")
                .hint(format!("write the commands as one text, with `{operator}` between them")),
        )
    })
}

fn only_one_content(arguments: &[Argument]) -> Result<(), Diagnostic> {
    let mut given = arguments.iter().filter(|it| CONTENT_KEYS.contains(&&*it.name));
    given.next().zip(given.next()).map_or(Ok(()), |(one, other)| {
        let message = format!("give `{}` or `{}`, not both", one.name, other.name);
        Err(Diagnostic::error(message).at(other.position).masked())
    })
}

/// The server lists a certificate's files and names, and a rollout's group and members.
fn refuse_if_published(kind: Kind, attribute: &str, argument: &Argument) -> Result<(), Diagnostic> {
    let is_secret = |key: &&str| argument.value.get(key).is_some_and(|it| it.has_secret());
    let published = match (kind, attribute) {
        (Kind::Certificate, "key" | "ca" | "ca_file" | "names") => Some(attribute),
        (Kind::Service, "rollout") => ["group", "members"].into_iter().find(is_secret),
        _ => None,
    };
    published.map_or(Ok(()), |name| Err(no_secrets(&format!("`{name}`")).at(argument.written_at)))
}

/// A warning for a secret in a place where every user of the node can read it.
#[cold]
fn exposure(kind: Kind, attribute: &str) -> Option<Diagnostic> {
    let (message, hint) = match (kind, attribute) {
        (Kind::Unit, "content") => (
            "this unit holds a secret, and systemd shows a unit's settings to every user",
            "put it in a file of mode 0600, for `EnvironmentFile=` or `LoadCredential=`",
        ),
        (_, "command" | "unless" | "onlyif" | "validate_cmd") => (
            "this command holds a secret, and every user can see the arguments of a process",
            "pass it by `stdin`, by `environment` or in a file of mode 0600",
        ),
        _ => return None,
    };
    Some(Diagnostic::warning(message).hint(hint))
}
