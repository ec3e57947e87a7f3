//! One item of a manifest's `resources`.

use std::sync::{Arc, OnceLock};

use cm_catalog::EdgeKind;
use cm_catalog::types::{Attributes, Kind};
use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_value::yaml;
use cm_value::yaml::Node;

use super::{Binding, Fields, Loop, Reader, Term};
use crate::template::Program;

const FLOW_KEYS: [&str; 5] = ["for", "when", "let", "attributes", "export"];
pub const META_KEYS: [&str; 7] =
    ["require", "before", "notify", "reload", "subscribe", "tag", "noop"];
const ACTIONS: [&str; 5] = ["assert", "include", "class", "when", "for"];

pub struct Entry {
    pub position: Position,
    /// The position as a catalog gives it.
    pub place: Arc<str>,
    pub repeat: Option<Loop>,
    pub condition: Option<Program>,
    pub lets: Option<Arc<[Binding]>>,
    /// The hash that is merged under `settings`.
    pub attributes: Option<Term>,
    pub export: Option<Term>,
    /// Attributes or arguments, edges, `tag` and `noop`.
    pub settings: Vec<Setting>,
    pub action: Action,
    /// Made when it is first evaluated.
    pub preset: OnceLock<Preset>,
}

/// The attributes that an entry spells out, read once for all nodes.
pub struct Preset {
    pub attributes: Attributes,
    /// About what they take in a catalog.
    pub bytes: usize,
    /// Its `template`, and where that key was written.
    pub template: Option<(Arc<Program>, Position)>,
    /// The indexes of its other settings.
    pub rest: Vec<usize>,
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

#[derive(Clone)]
pub enum TypeName {
    BuiltIn(Kind),
    Define(Arc<str>),
}

/// What an edge's key says of the entry and the edge's target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Relation {
    pub kind: EdgeKind,
    pub target_comes_first: bool,
}

impl Relation {
    pub fn named(key: &str) -> Option<Self> {
        let (kind, target_comes_first) = match key {
            "require" => (EdgeKind::Order, true),
            "subscribe" => (EdgeKind::Restart, true),
            "before" => (EdgeKind::Order, false),
            "notify" => (EdgeKind::Restart, false),
            "reload" => (EdgeKind::Reload, false),
            _ => return None,
        };
        Some(Self { kind, target_comes_first })
    }
}

impl TypeName {
    pub fn parse(name: &str) -> Result<Self, Diagnostic> {
        match Kind::named(name) {
            Some(kind) => Ok(Self::BuiltIn(kind)),
            None if name.contains("::") => Ok(Self::Define(name.trim_start_matches("::").into())),
            None => Err(no_such_type(name)),
        }
    }
}

impl Entry {
    /// That of the last entry in its group, or its own if it is no group.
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
    pub fn is_meta(&self) -> bool {
        META_KEYS.contains(&&*self.name)
    }
}

pub(super) fn is_entry_key(name: &str) -> bool {
    FLOW_KEYS.contains(&name) || META_KEYS.contains(&name)
}

impl Reader<'_> {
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
        if let Some(export) = export.filter(|_| !action.can_export()) {
            self.errors.push(cannot_export().at(export.position));
        }
        Some(Entry {
            position: first.key_position,
            place: first.key_position.to_string().into(),
            repeat: node.get("for").and_then(|node| self.keep(self.repeat(node))),
            condition: node.get("when").and_then(|node| self.keep(self.test(node, "when"))),
            lets: fields.get("let").map(|node| self.lets(Some(node)).into()),
            attributes: fields.get("attributes").and_then(|node| self.term(node)),
            export: export.and_then(|node| self.term(node)),
            settings,
            action,
            preset: OnceLock::new(),
        })
    }

    /// Also gives the keys that belong to the action.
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
            let hint = did_you_mean(name, own_keys.iter().chain(&FLOW_KEYS).chain(&META_KEYS));
            let includes = &*first.key == "include";
            let arguments = includes.then(|| "to give it parameters, write `class:`".into());
            Err(Diagnostic::error(format!("`{}` takes no `{name}`", first.key))
                .maybe_hint(hint.or(arguments)))
        }
    }
}

pub fn no_such_attribute(kind: Kind, name: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("`{}` has no attribute `{name}`", kind.name()));
    if FLOW_KEYS.contains(&name) {
        return error.hint("data may give only attributes, edges, `tag` and `noop`");
    }
    // Puppet's. The nearest name, `restart`, would take their `true` for a command.
    if kind == Kind::Service && matches!(name, "hasrestart" | "hasstatus") {
        return error.hint("leave it out: systemd restarts every unit, and knows its status");
    }
    let own = kind.specs().iter().map(|spec| spec.name);
    let known =
        own.chain(kind.spec("content").map(|_| "template")).chain(FLOW_KEYS).chain(META_KEYS);
    let list = || format!("`cm types {}` lists its attributes", kind.name());
    error.hint(did_you_mean(name, known).unwrap_or_else(list))
}

pub fn no_such_type(name: &str) -> Diagnostic {
    let known = Kind::ALL.iter().map(|kind| kind.name()).chain(ACTIONS);
    let hint = match name {
        "notify" => Some("a message is a `notice`; an edge comes after the entry's type".into()),
        "yumrepo" => Some("use `repository`".into()),
        "vcsrepo" => Some("use `git`".into()),
        _ if is_entry_key(name) => Some("an entry's first key is its type".into()),
        _ => did_you_mean(name, known),
    };
    Diagnostic::error(format!("there is no resource type `{name}`")).hint(
        hint.unwrap_or_else(|| "`cm types` lists them; a module's own is `module::name`".into()),
    )
}
