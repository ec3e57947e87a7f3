//! One item of a manifest's `resources`.

use std::sync::Arc;

use cm_compiler_core::declaration::{Argument, Placement, TypeName, Within};
use cm_compiler_core::keywords::{FLOW_KEYS, META_KEYS, no_such_attribute};
use cm_compiler_core::{Meta, TypedResources};
use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_value::yaml::Node;
use cm_value::{Value, yaml};

use super::{Binding, Fields, Loop, ManifestParser, Term};
use crate::kept::Kept;
use crate::template::Program;

pub struct Entry {
    pub position: Position,
    /// The position as a catalog gives it.
    pub position_text: Arc<str>,
    pub repeat: Option<Loop>,
    pub condition: Option<Program>,
    pub lets: Option<Arc<[Binding]>>,
    /// The hash that is merged under `settings`.
    pub attributes: Option<Term>,
    pub export: Option<Term>,
    /// Attributes or arguments, edges, `tag` and `noop`.
    pub settings: Vec<Setting>,
    pub action: Action,
    /// What an entry of a built-in type has given. `None` stands for an empty list of titles.
    pub kept: Kept<Option<TypedEntry>>,
}

/// An entry of a built-in type, evaluated but for its template, which mostly differs by node.
#[derive(Clone)]
pub struct TypedEntry {
    pub resources: TypedResources,
    pub template: Option<(Argument, Arc<Program>)>,
    pub meta: Meta,
}

pub struct Setting {
    pub name: Arc<str>,
    pub position: Position,
    pub value: Term,
}

pub enum Action {
    Assert {
        test: Program,
        written: Arc<str>,
        message: Option<Term>,
    },
    /// `include`, or `class`, which alone takes arguments.
    Classes {
        names: Term,
        contain: Option<Term>,
        takes_arguments: bool,
    },
    Group {
        entries: Vec<Arc<Entry>>,
        otherwise: Vec<Arc<Entry>>,
    },
    Declare {
        r#type: TypeName,
        titles: Term,
    },
}

impl Entry {
    pub fn placement<'a>(&'a self, within: &'a Within, noop: Option<bool>) -> Placement<'a> {
        Placement { position: self.position, position_text: &self.position_text, within, noop }
    }

    /// The position of the last entry of a group. Any other entry gives its own.
    pub fn last_position(&self) -> Position {
        let Action::Group { entries, otherwise } = &self.action else { return self.position };
        let inner = entries.iter().chain(otherwise).map(|entry| entry.last_position());
        inner.max().unwrap_or(self.position)
    }
}

impl Action {
    pub fn can_export(&self) -> bool {
        match self {
            Self::Declare { r#type, .. } => matches!(r#type, TypeName::Define(_)),
            Self::Group { .. } | Self::Assert { .. } => true,
            Self::Classes { .. } => false,
        }
    }
}

pub fn cannot_export() -> Diagnostic {
    Diagnostic::error("only an instance of a define can be exported").hint(
        "export a define whose parameters say what is wanted, and let the collector declare it",
    )
}

impl Setting {
    pub fn argument(&self, value: Value) -> Argument {
        let (name, position, written_at) = (self.name.clone(), self.position, self.value.position);
        Argument { name, hides_name: false, value, position, written_at }
    }

    pub fn is_meta(&self) -> bool {
        META_KEYS.contains(&&*self.name)
    }
}

impl ManifestParser<'_> {
    pub(super) fn entries(&mut self, node: Option<&Node>) -> Vec<Arc<Entry>> {
        let Some(node) = node else { return Vec::new() };
        let items = self.keep(node.as_sequence().ok_or_else(|| {
            Diagnostic::error("entries must be a list")
                .at(node.position)
                .hint("start each with `- `")
        }));
        items.unwrap_or_default().iter().filter_map(|item| self.entry(item).map(Arc::new)).collect()
    }

    fn entry(&mut self, node: &Node) -> Option<Entry> {
        let Some([first, rest @ ..]) = node.as_mapping() else {
            let message =
                "an entry is a mapping whose first key is its type, as in `- package: git`";
            return self.keep(Err(Diagnostic::error(message).at(node.position)));
        };
        let fields = self.keep(Fields::of(node, "an entry"))?;
        let (action, own_keys) = self.action(first, &fields)?;
        let mut settings = Vec::new();
        for field in rest {
            let (name, position) = (&field.key, field.key_position);
            if own_keys.contains(&&**name) || FLOW_KEYS.contains(&&**name) {
                continue;
            }
            self.keep(check_setting(&action, first, own_keys, name).map_err(|e| e.at(position)));
            let value = self.term(&field.value);
            settings.extend(value.map(|value| Setting { name: name.clone(), position, value }));
        }
        let export = fields.get("export").filter(|node| node.as_text() != Some("false"));
        if let Some(export) = export
            && !action.can_export()
        {
            self.errors.push(cannot_export().at(export.position));
        }
        Some(Entry {
            position: first.key_position,
            position_text: first.key_position.to_string().into(),
            repeat: node.get("for").and_then(|node| self.keep(self.repeat(node))),
            condition: node.get("when").and_then(|node| self.keep(self.test(node, "when"))),
            lets: fields.get("let").map(|node| self.lets(Some(node)).into()),
            attributes: fields.get("attributes").and_then(|node| self.term(node)),
            export: export.and_then(|node| self.term(node)),
            settings,
            action,
            kept: Kept::default(),
        })
    }

    /// Reads what the entry does, and gives the keys that belong to that action too.
    fn action(
        &mut self,
        first: &yaml::Entry,
        fields: &Fields,
    ) -> Option<(Action, &'static [&'static str])> {
        let at = first.key_position;
        Some(match &*first.key {
            "assert" => {
                let message = fields.get("message").and_then(|node| self.term(node));
                let test = self.keep(self.test(&first.value, "assert"))?;
                let written = first.value.as_text()?.trim().into();
                (Action::Assert { test, written, message }, &["message"])
            }
            key @ ("include" | "class") => {
                let contain = fields.get("contain").and_then(|node| self.term(node));
                let names = self.term(&first.value)?;
                (Action::Classes { names, contain, takes_arguments: key == "class" }, &["contain"])
            }
            key @ ("when" | "for") => {
                let has = |key: &str| fields.iter().any(|field| &*field.key == key);
                if !has("resources") && !has("else") {
                    return self.keep(Err(Diagnostic::error(format!(
                        "an entry that starts with `{key}` is a group, and needs `resources`"
                    ))
                    .at(at)
                    .hint(format!(
                        "for a single resource, put its type first and `{key}` after it"
                    ))));
                }
                if has("else") && !has("when") {
                    self.errors.push(Diagnostic::error("`else` needs a `when`").at(at));
                }
                let entries = self.entries(fields.get("resources"));
                let otherwise = self.entries(fields.get("else"));
                (Action::Group { entries, otherwise }, &["resources", "else"])
            }
            name => {
                let r#type = self.keep(TypeName::parse(name).map_err(|error| error.at(at)));
                (Action::Declare { titles: self.term(&first.value)?, r#type: r#type? }, &[])
            }
        })
    }
}

/// A define's or a class's arguments can be checked only against its own manifest.
fn check_setting(
    action: &Action,
    first: &yaml::Entry,
    own_keys: &[&str],
    name: &str,
) -> Result<(), Diagnostic> {
    match action {
        _ if META_KEYS.contains(&name) => Ok(()),
        Action::Declare { r#type: TypeName::Define(_), .. }
        | Action::Classes { takes_arguments: true, .. } => Ok(()),
        Action::Declare { r#type: TypeName::BuiltIn(kind), .. } => {
            let stands_for = if name == "template" { "content" } else { name };
            kind.spec(stands_for).map(drop).ok_or_else(|| no_such_attribute(*kind, name))
        }
        _ => {
            let mut hint = did_you_mean(name, own_keys.iter().chain(&FLOW_KEYS).chain(&META_KEYS));
            if hint.is_none() && &*first.key == "include" {
                hint = Some("to give it parameters, write `class:`".into());
            }
            Err(Diagnostic::error(format!("`{}` takes no `{name}`", first.key)).maybe_hint(hint))
        }
    }
}
