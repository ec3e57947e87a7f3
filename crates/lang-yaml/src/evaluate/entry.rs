//! Evaluates entries: their loop, condition, arguments, edges and titles.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_value::{Kind, Secrets, Value};

use super::{Evaluator, Scope, Variables, Within};
use crate::link::{Member, Members, Meta, Names, Noop, Reference};
use crate::manifest::{
    Action, Entry, Preset, Relation, Setting, Term, TypeName, cannot_export, typed_text,
};
use crate::meter;
use crate::provenance::record;

/// A given attribute or parameter. Never null.
#[derive(Clone)]
pub struct Argument {
    pub name: Arc<str>,
    /// Its name is a secret key of `attributes`, which only a known name may reveal.
    pub hides_name: bool,
    pub value: Value,
    /// Where its name was written.
    pub position: Position,
    /// Where its value was written, for one that has no position of its own.
    pub written_at: Position,
}

/// One type with its titles and arguments, from a manifest or from Hiera.
pub(super) struct Declaration<'a> {
    pub titles: Names,
    pub arguments: Vec<Argument>,
    /// What a resource has before its arguments are set.
    pub preset: Option<&'a Preset>,
    pub noop: Option<bool>,
    pub position: Position,
    pub place: &'a Arc<str>,
    pub scope: &'a Scope,
    pub within: &'a Within,
}

impl Evaluator {
    /// Adds what the entries declare to `members`.
    pub(super) fn entries(
        &self,
        entries: &[Arc<Entry>],
        scope: &Scope,
        within: &Within,
        members: &mut Members,
    ) {
        for entry in entries.iter().take_while(|_| !self.budget.is_halted()) {
            let outer = self.container.replace(within.container);
            let evaluated = self.nested(|| self.entry(entry, scope, within, members));
            self.container.set(outer);
            // A loop that has passed a limit only stops.
            let Err(error) = evaluated.and_then(|()| meter::check()) else { continue };
            if self.later.was_too_early() {
                let (entry, scope, within) = (entry.clone(), scope.clone(), within.clone());
                self.defer(members, move |evaluator, members| {
                    evaluator.entries(&[entry], &scope, &within, members);
                });
                continue;
            }
            let error = meter::true_cause(error).at(entry.position);
            self.report(within.instance.iter().fold(error, |e, name| e.note(format!("in {name}"))));
        }
    }

    fn entry(
        &self,
        entry: &Entry,
        outer: &Scope,
        within: &Within,
        members: &mut Members,
    ) -> Result<(), Diagnostic> {
        self.budget.step()?;
        let _reads = record::frame();
        let own = entry.lets.as_ref().map(|lets| outer.with(Variables::new(), Some(lets)));
        let scope = own.as_ref().unwrap_or(outer);
        let Some(repeat) = &entry.repeat else { return self.act(entry, scope, within, members) };
        let (items, origins) = self.apart(|| self.run(&repeat.items, scope));
        self.for_each(repeat, &items?, |variables| match self.budget.is_halted() {
            true => Ok(()),
            false => self.nested(|| {
                self.read_item(variables.last().map(|(_, item)| item), &origins);
                self.act(entry, &outer.with(variables, entry.lets.as_ref()), within, members)
            }),
        })
    }

    fn act(
        &self,
        entry: &Entry,
        scope: &Scope,
        within: &Within,
        members: &mut Members,
    ) -> Result<(), Diagnostic> {
        let reads = record::frame();
        let holds = self.holds(entry.condition.as_ref(), scope)?;
        record::condition(entry.condition.as_ref(), within.instance.as_ref(), &reads);
        let exporting;
        let within = match &entry.export {
            Some(term) if holds && flag(&self.term(term, scope)?, "export")? == Some(true) => {
                exporting = Within { exports: true, ..within.clone() };
                &exporting
            }
            _ => within,
        };
        if holds && within.exports && !entry.action.can_export() {
            return Err(cannot_export());
        }
        let (first, known_classes) = (members.len(), self.classes.borrow().len());
        let meta = match &entry.action {
            Action::Group { entries, otherwise } => {
                self.entries(if holds { entries } else { otherwise }, scope, within, members);
                if members.len() == first {
                    return Ok(());
                }
                let (arguments, meta) = self.settings(entry, entry.settings.iter(), scope)?;
                refuse_any(&arguments, "a group").map(|()| meta)?
            }
            _ if !holds => return Ok(()),
            Action::Assert { test, .. } if self.holds(Some(test), scope)? => return Ok(()),
            Action::Assert { written, message, .. } => {
                let message = message.as_ref().map(|term| self.term(term, scope)).transpose()?;
                return Err(Diagnostic::error(match message {
                    Some(message) => message.to_text(Secrets::Redact).trim_end().to_owned(),
                    None => format!("the assertion `{written}` does not hold"),
                }));
            }
            Action::Classes { names, contain, takes_arguments } => {
                let (arguments, meta) = self.settings(entry, entry.settings.iter(), scope)?;
                refuse_any(if *takes_arguments { &[] } else { &arguments }, "`include`")?;
                let contain = contain.as_ref().map(|term| self.term(term, scope)).transpose()?;
                let contain = contain.map_or(Ok(None), |value| flag(&value, "contain"))?;
                for name in self.titles(names, scope)? {
                    let class = self.include(&name, &arguments, Some(names.position))?;
                    let container = within.container.filter(|_| contain == Some(true));
                    self.draft.borrow_mut().contain(container, Member::Container(class.container));
                    members.push(Member::Container(class.container));
                }
                meta
            }
            Action::Declare { r#type, titles } => {
                let titles = self.titles(titles, scope)?;
                if titles.is_empty() {
                    return Ok(());
                }
                let preset = match r#type {
                    TypeName::BuiltIn(kind) => self.preset(*kind, entry, &within.module),
                    TypeName::Define(_) => None,
                };
                let (arguments, meta) = match preset.map(|it| it.rest.iter()) {
                    Some(rest) => self.settings(entry, rest.map(|at| &entry.settings[*at]), scope),
                    None => self.settings(entry, entry.settings.iter(), scope),
                }?;
                let (noop, position, place) = (meta.noop, entry.position, &entry.place);
                let declaration =
                    Declaration { titles, arguments, preset, noop, position, place, scope, within };
                self.declare(r#type, declaration, members).map(|()| meta)?
            }
        };
        if meta.noop == Some(true) {
            self.warn_of_classes_read(known_classes, entry, within);
        }
        let written = meta.noop.map(|only_observes| {
            let (position, end) = (entry.position, entry.last_position());
            Noop { only_observes, within: within.container, position, end }
        });
        self.draft.borrow_mut().annotate(&members[first..], Meta { written, ..meta });
        Ok(())
    }

    /// An entry with `noop` that only reads a class's parameters must not keep that class from being
    /// applied. The classes from `first` on were evaluated for it.
    #[cold]
    fn warn_of_classes_read(&self, first: usize, entry: &Entry, within: &Within) {
        let (classes, draft) = (self.classes.borrow(), self.draft.borrow());
        for (name, class) in classes.iter().skip(first) {
            if class.first_mention.is_none()
                && draft.declarers_of(class.container).next() == within.container
            {
                let message = format!(
                    "this `noop: true` does not hold for `{name}`, which `params()` includes"
                );
                self.report(
                    Diagnostic::warning(message)
                        .at(entry.position)
                        .hint("include that class before this entry, with or without `noop`"),
                );
            }
        }
    }

    pub(super) fn declare(
        &self,
        r#type: &TypeName,
        declaration: Declaration,
        members: &mut Members,
    ) -> Result<(), Diagnostic> {
        match r#type {
            TypeName::BuiltIn(kind) => self.declare_resources(*kind, declaration, members),
            TypeName::Define(name) => self.declare_instances(name, declaration, members),
        }
    }

    fn titles(&self, term: &Term, scope: &Scope) -> Result<Names, Diagnostic> {
        let mut titles = Names::new();
        let value = self.term(term, scope)?;
        record::whole(&value);
        add_names(&value, "title", &mut titles).map_err(|e| e.at(term.position))?;
        Ok(titles)
    }

    fn settings<'e>(
        &self,
        entry: &Entry,
        settings: impl ExactSizeIterator<Item = &'e Setting>,
        scope: &Scope,
    ) -> Result<(Vec<Argument>, Meta), Diagnostic> {
        if settings.len() == 0 && entry.attributes.is_none() {
            return Ok(Default::default());
        }
        let mut arguments = Vec::with_capacity(settings.len());
        for setting in settings {
            let (name, position) = (setting.name.clone(), setting.position);
            let value = self.term(&setting.value, scope)?;
            if !value.is_null() {
                let written_at = setting.value.position;
                arguments.push(Argument { name, hides_name: false, value, position, written_at });
            }
        }
        if let Some(term) = &entry.attributes {
            add_from_hash(&self.term(term, scope)?, term.position, &mut arguments)?;
        }
        take_meta(&mut arguments).map(|meta| (arguments, meta))
    }
}

impl Argument {
    /// For an error about a name that is not known.
    pub fn shown_name(&self) -> &str {
        if self.hides_name { cm_value::REDACTED } else { &self.name }
    }

    /// An error about the value, at the place that it came from.
    pub fn refuse(&self, error: Diagnostic) -> Diagnostic {
        let error = match self.value.position() {
            Some(origin)
                if (origin.file, origin.line) != (self.written_at.file, self.written_at.line) =>
            {
                error.at(origin).note(format!("it is used at {}", self.written_at))
            }
            origin => error.at(origin).at(self.written_at),
        };
        if self.value.has_secret() { error.masked() } else { error }
    }
}

/// Adds the members of `hash` that `arguments` does not yet have.
pub(super) fn add_from_hash(
    hash: &Value,
    position: Position,
    arguments: &mut Vec<Argument>,
) -> Result<(), Diagnostic> {
    let wrong = || {
        let message =
            format!("attributes must be a hash with text as keys, not {}", hash.describe());
        Diagnostic::error(message).at(hash.position()).at(position).masked()
    };
    record::value(hash);
    let Some(map) = hash.as_hash() else {
        return if hash.is_null() { Ok(()) } else { Err(wrong()) };
    };
    let written = arguments.len();
    arguments.reserve_exact(map.len());
    for (key, value) in map.iter().filter(|(_, value)| !value.is_null()) {
        let Kind::Str(name) = key.kind() else { return Err(wrong()) };
        if arguments[..written].iter().all(|written| written.name != *name) {
            let position = key.position().unwrap_or(position);
            let written_at = value.position().unwrap_or(position);
            arguments.push(Argument {
                name: name.clone(),
                hides_name: key.is_secret(),
                value: value.clone(),
                position,
                written_at,
            });
        }
    }
    Ok(())
}

/// Takes edges, `tag` and `noop` out of `arguments`.
pub fn take_meta(arguments: &mut Vec<Argument>) -> Result<Meta, Diagnostic> {
    let mut meta = Meta::default();
    let is_meta = |it: &mut Argument| {
        matches!(&*it.name, "tag" | "noop") || Relation::named(&it.name).is_some()
    };
    for argument in arguments.extract_if(.., is_meta) {
        let Argument { name, value, written_at, .. } = &argument;
        record::whole(value);
        match (&**name, Relation::named(name)) {
            (_, Some(_)) if value.has_secret() => Err(no_secrets("an edge").at(*written_at)),
            (_, Some(relation)) => {
                Reference::read(relation, value, *written_at, &mut meta.references)
            }
            ("tag", _) => add_names(value, "tag", &mut meta.tags).map_err(|e| e.at(*written_at)),
            _ => flag(value, name).map(|noop| meta.noop = noop).map_err(|e| argument.refuse(e)),
        }?;
    }
    Ok(meta)
}

/// Adds a title, a tag or a class's name, or all those of a list.
pub fn add_names(value: &Value, what: &str, names: &mut Names) -> Result<(), Diagnostic> {
    names.push(match value.kind() {
        _ if value.has_secret() => return Err(no_secrets(&format!("a {what}"))),
        Kind::Array(items) => {
            return items.iter().try_for_each(|item| add_names(item, what, names));
        }
        Kind::Str(text) => text.clone(),
        Kind::Int(number) => number.to_string().into(),
        _ => typed_text(value).ok_or_else(|| {
            let hint = "put quotes around a value that starts with `{{`, or is meant as text";
            Diagnostic::error(format!("a {what} must be text, but is {}", value.describe()))
                .at(value.position())
                .maybe_hint((!value.is_null()).then(|| hint.into()))
        })?,
    });
    Ok(())
}

pub(super) fn no_secrets(what: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} cannot be secret, as it shows in output and reports"))
        .masked()
        .hint("if this value may be shown, pass it through `unwrap`")
}

fn flag(value: &Value, name: &str) -> Result<Option<bool>, Diagnostic> {
    if value.is_null() || value.as_bool().is_some() {
        return Ok(value.as_bool());
    }
    Err(Diagnostic::error(format!("`{name}` must be true or false, but is {}", value.describe())))
}

fn refuse_any(arguments: &[Argument], what: &str) -> Result<(), Diagnostic> {
    arguments.first().map_or(Ok(()), |argument| {
        let message = format!("{what} takes no `{}`", argument.shown_name());
        Err(Diagnostic::error(message).at(argument.position))
    })
}
