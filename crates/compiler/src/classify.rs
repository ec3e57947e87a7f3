//! What a node is given: the classes of site.yaml, then Hiera's `classes` and `resources`.

use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_lookup::Merge;
use cm_lookup::merge::Deep;
use cm_value::{Map, Value};

use super::entry::{Declaration, add_from_hash, add_names, take_meta};
use super::{Evaluator, Within};
use crate::link::{Members, Meta, Names, Noop};
use crate::manifest::TypeName;
use crate::provenance::record;

pub const OF_TYPES: &str = "`resources` must be a hash of types";
pub const OF_TITLES: &str = "a type of `resources` must be a hash of titles";

/// Why a level of Hiera's `resources` breaks its `rule`, if it does.
pub fn misshapen(hash: &Value, rule: &str) -> Option<Diagnostic> {
    (hash.as_hash().is_none() && !hash.is_null()).then(|| {
        Diagnostic::error(format!("{rule}, but is {}", hash.describe_kind()))
            .at(hash.position())
            .masked()
            .hint("in data, write `resources: { file: { /etc/motd: { content: hello } } }`")
    })
}

impl Evaluator {
    pub(super) fn evaluate_node(&self) {
        self.repo.site.classes(&self.node).for_each(|name| self.include_named(name));
        let classes = self.node_key("classes", &Merge::Unique);
        classes.as_array().unwrap_or_default().iter().for_each(|name| self.include_named(name));
        let resources = self.node_key("resources", &Merge::Deep(Deep::default()));
        for (r#type, titles) in self.members(&resources, OF_TYPES) {
            for (title, attributes) in self.members(titles, OF_TITLES) {
                let position = title.position().or(r#type.position());
                let position = position.unwrap_or_else(|| FileName::new("hiera.yaml").at(1, 1));
                self.entry_from_data([r#type, title, attributes], position);
            }
        }
    }

    fn entry_from_data(&self, entry @ [r#type, title, attributes]: [&Value; 3], at: Position) {
        match self.nested(|| self.declare_from_data(r#type, title, attributes, at)) {
            Err(_) if self.later.was_too_early() => {
                let entry = entry.map(Value::clone);
                self.defer(&mut Members::new(), move |it, _| {
                    it.entry_from_data(entry.each_ref(), at)
                });
            }
            Err(error) => self.report(error.at(at)),
            Ok(()) => {}
        }
    }

    fn node_key(&self, key: &str, merge: &Merge) -> Value {
        let found = self.session.borrow_mut().lookup(key, Some(merge));
        found.map_err(|error| self.report(error)).ok().flatten().unwrap_or(Value::NULL)
    }

    fn include_named(&self, value: &Value) {
        if value.is_null() || self.budget.is_halted() {
            return;
        }
        let _reads = record::frame();
        record::whole(value);
        let mut names = Names::new();
        let included = add_names(value, "class's name", &mut names).and_then(|()| {
            names.iter().try_for_each(|name| self.include(name, &[], value.position()).map(drop))
        });
        included.unwrap_or_else(|error| self.report(error.at(value.position())));
    }

    fn members<'v>(
        &self,
        hash: &'v Value,
        rule: &str,
    ) -> impl Iterator<Item = (&'v Value, &'v Value)> {
        if let Some(error) = misshapen(hash, rule) {
            self.report(error);
        }
        hash.as_hash().into_iter().flat_map(Map::iter).take_while(|_| !self.budget.is_halted())
    }

    fn declare_from_data(
        &self,
        r#type: &Value,
        title: &Value,
        attributes: &Value,
        position: Position,
    ) -> Result<(), Diagnostic> {
        self.budget.step()?;
        let _reads = record::frame();
        record::value(title);
        let name = r#type.to_text(cm_value::Secrets::Redact);
        let r#type = TypeName::parse(&name).map_err(|error| error.at(r#type.position()))?;
        let (mut titles, mut arguments, mut members) = (Names::new(), Vec::new(), Members::new());
        add_names(title, "title", &mut titles)?;
        add_from_hash(attributes, position, &mut arguments)?;
        let meta = take_meta(&mut arguments)?;
        let declaration = Declaration {
            titles,
            arguments,
            preset: None,
            noop: meta.noop,
            position,
            place: &position.to_string().into(),
            scope: &self.globals,
            within: &Within::default(),
        };
        self.declare(&r#type, declaration, &mut members)?;
        let noop = |only_observes| Noop { only_observes, within: None, position, end: position };
        let written = meta.noop.map(noop);
        self.draft.borrow_mut().annotate(&members, Meta { written, ..meta });
        Ok(())
    }
}
