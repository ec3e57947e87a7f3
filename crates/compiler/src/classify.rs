//! Declares what a node is given: the classes of site.yaml, then Hiera's `classes` and `resources`.

use cm_compiler_core::declaration::{
    Declaration, Placement, TypeName, Within, add_from_hash, add_names, take_meta,
};
use cm_compiler_core::{Compilation, Members, Meta, Names, Noop, Stop};
use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_lookup::{Deep, Merge};
use cm_value::{Map, Secrets, Value};

use crate::site::Site;

pub const OF_TYPES: &str = "`resources` must be a hash of types";
pub const OF_TITLES: &str = "a type of `resources` must be a hash of titles";

/// One title of Hiera's `resources`.
struct DataEntry {
    r#type: Value,
    title: Value,
    attributes: Value,
    position: Position,
}

pub fn by_site(compilation: &Compilation, site: &Site) {
    site.classes(&compilation.node).for_each(|name| include(compilation, name));
}

pub fn by_data(compilation: &Compilation) {
    let classes = look_up(compilation, "classes", &Merge::Unique);
    classes.as_array().unwrap_or_default().iter().for_each(|name| include(compilation, name));
    let resources = look_up(compilation, "resources", &Merge::Deep(Deep::default()));
    for (r#type, titles) in members(compilation, &resources, OF_TYPES) {
        for (title, attributes) in members(compilation, titles, OF_TITLES) {
            let position = title.position().or(r#type.position());
            let position = position.unwrap_or_else(|| FileName::new("hiera.yaml").at(1, 1));
            let [r#type, title, attributes] = [r#type, title, attributes].map(Value::clone);
            DataEntry { r#type, title, attributes, position }.evaluate(compilation);
        }
    }
}

/// The error for a level of Hiera's `resources` that is no hash, as its `rule` demands.
pub fn misshapen(hash: &Value, rule: &str) -> Option<Diagnostic> {
    if hash.as_hash().is_some() || hash.is_null() {
        return None;
    }
    let error = Diagnostic::error(format!("{rule}, but is {}", hash.describe_kind()))
        .at(hash.position())
        .masked()
        .hint("in data, write `resources: { file: { /etc/motd: { content: hello } } }`");
    Some(error)
}

/// Gives null for a key that is missing, or whose lookup fails.
fn look_up(compilation: &Compilation, key: &str, merge: &Merge) -> Value {
    let found = compilation.lookup(key, Some(merge));
    found.map_err(|error| compilation.report(error)).ok().flatten().unwrap_or(Value::NULL)
}

fn include(compilation: &Compilation, value: &Value) {
    if value.is_null() || compilation.budget.is_halted() {
        return;
    }
    let _reads = compilation.recorder.frame();
    compilation.recorder.whole(value);
    let include_all = || {
        let mut names = Names::new();
        add_names(value, "class's name", &mut names)?;
        names.iter().try_for_each(|name| compilation.include(name, &[], value.position()).map(drop))
    };
    if let Err(stop) = include_all() {
        compilation.report(stop.into_error().at(value.position()));
    }
}

fn members<'v>(
    compilation: &Compilation,
    hash: &'v Value,
    rule: &str,
) -> impl Iterator<Item = (&'v Value, &'v Value)> {
    if let Some(error) = misshapen(hash, rule) {
        compilation.report(error);
    }
    hash.as_hash().into_iter().flat_map(Map::iter).take_while(|_| !compilation.budget.is_halted())
}

impl DataEntry {
    fn evaluate(self, compilation: &Compilation) {
        match compilation.with_inherited_origins(|| self.declare(compilation)) {
            Ok(()) => {}
            Err(Stop::Waits) => {
                compilation.defer(&mut Members::new(), |compilation, _| self.evaluate(compilation))
            }
            Err(Stop::Failed(error)) => compilation.report(error.at(self.position)),
        }
    }

    fn declare(&self, compilation: &Compilation) -> Result<(), Stop> {
        let (position, recorder) = (self.position, &compilation.recorder);
        compilation.budget.step()?;
        let _reads = recorder.frame();
        recorder.value(&self.title);
        let name = self.r#type.to_text(Secrets::Redact);
        let r#type = TypeName::parse(&name).map_err(|error| error.at(self.r#type.position()))?;
        let (mut titles, mut arguments, mut members) = (Names::new(), Vec::new(), Members::new());
        add_names(&self.title, "title", &mut titles)?;
        add_from_hash(&self.attributes, position, &mut arguments, recorder)?;
        let meta = take_meta(&mut arguments, recorder)?;
        let placement = Placement {
            position,
            position_text: &position.to_string().into(),
            within: &Within::default(),
            noop: meta.noop,
        };
        compilation.declare(&r#type, Declaration { titles, arguments }, placement, &mut members)?;
        let noop = |only_observes| Noop { only_observes, within: None, position, end: position };
        compilation.annotate(&members, Meta { written: meta.noop.map(noop), ..meta });
        Ok(())
    }
}
