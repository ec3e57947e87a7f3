//! Collectors and `realize`, which are tried again after each round of defines.

use std::rc::Rc;

use cm_compiler_core::provenance::Context;
use cm_compiler_core::{Place, meter};
use cm_diagnostic::{Diagnostic, Position};
use cm_puppet_catalog::{Catalog, Name, Reference, ResourceId, ScopeId, State, TypeId};
use cm_puppet_functions::Interrupt;
use cm_puppet_value::compare;
use cm_value::{Kind as ValueKind, Secrets, Value};
use indexmap::IndexSet;

use super::amend::Override;
use super::{Evaluator, fail};
use crate::program::{self, Expression, Kind, Operator};

#[derive(Default)]
pub struct Collections {
    collectors: Vec<Collection>,
    /// What `realize` has named and not found yet, with the value that named it.
    unrealized: Vec<(Reference, Value, Position)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CollectorId(usize);

struct Collection {
    collector: Rc<Collector>,
    collected: IndexSet<ResourceId, foldhash::fast::RandomState>,
    /// It has taken what other nodes export.
    has_asked: bool,
}

pub struct Collector {
    pub r#type: TypeId,
    is_exported: bool,
    pub query: Option<Query>,
    pub amendment: Override,
    /// What it takes from other nodes has this reason, and this place in the order.
    pub context: Context,
    pub place: Place,
}

pub enum Query {
    And(Box<[Query; 2]>),
    Or(Box<[Query; 2]>),
    /// The resource has any of these tags.
    Tagged(Vec<String>),
    Equal(Name, Value),
    NotEqual(Name, Value),
}

impl Collections {
    pub fn collected(&self, id: CollectorId) -> impl Iterator<Item = ResourceId> {
        self.collectors[id.0].collected.iter().copied()
    }
}

impl Evaluator {
    pub(super) fn add_collector(
        &self,
        written: &program::Collector,
        position: Position,
        scope: ScopeId,
    ) -> Result<CollectorId, Interrupt> {
        if &*written.type_name == "class" {
            return fail("classes cannot be collected");
        }
        let r#type = self.existing_resource_type(&written.type_name)?;
        let amendment = self.new_override(&written.settings, position, scope)?;
        let query = written.query.as_ref().map(|query| self.query(query, scope)).transpose()?;
        let (is_exported, place) = (written.is_exported, self.compilation.place());
        let context = self.compilation.recorder.context();
        let collector =
            Rc::new(Collector { r#type, is_exported, query, amendment, context, place });
        let collectors = &mut self.collections.borrow_mut().collectors;
        collectors.push(Collection { collector, collected: IndexSet::default(), has_asked: false });
        Ok(CollectorId(collectors.len() - 1))
    }

    pub(super) fn realize(&self, reference: Reference, source: Value, position: Position) {
        self.collections.borrow_mut().unrealized.push((reference, source, position));
    }

    /// Runs all collectors once, and says whether any found something new.
    pub(super) fn collect(&self) -> Result<bool, Diagnostic> {
        let mut has_found = false;
        self.collections.borrow_mut().unrealized.retain(|(reference, ..)| {
            let mut catalog = self.catalog.borrow_mut();
            let found =
                catalog.find_reference(reference).inspect(|id| make_real(&mut catalog, *id));
            has_found |= found.is_some();
            found.is_none()
        });
        let count = self.collections.borrow().collectors.len();
        for index in 0..count {
            let collector = self.collections.borrow().collectors[index].collector.clone();
            let position = collector.amendment.position;
            has_found |=
                self.run_collector(index, &collector).map_err(|error| error.at(position))?;
        }
        Ok(has_found)
    }

    pub(super) fn refuse_unrealized(&self) -> Result<(), Diagnostic> {
        self.collections.borrow().unrealized.first().map_or(
            Ok(()),
            |(reference, source, position)| {
                let message =
                    format!("{} is realized, but never declared", reference.shown(source));
                Err(Diagnostic::error(message).at(*position))
            },
        )
    }

    fn run_collector(&self, index: usize, collector: &Collector) -> Result<bool, Diagnostic> {
        // As in Puppet without a store, nothing is collected, not even the node's own exports.
        if collector.is_exported && !self.compilation.can_ask_about_others() {
            let warning = "there is no server to ask, so `<<| |>>` collects nothing";
            self.compilation.report(Diagnostic::warning(warning));
            return Ok(false);
        }
        let mut found = Vec::new();
        {
            let (catalog, collected) =
                (self.catalog.borrow(), &self.collections.borrow().collectors[index].collected);
            for &id in catalog
                .of_type(collector.r#type)
                .iter()
                .filter(|id| !collected.contains(*id) && **id != Catalog::MAIN_STAGE)
            {
                meter::check()?;
                if collector.is_exported && !catalog[id].is_exported {
                    continue;
                }
                if collector.query.as_ref().map_or(Ok(true), |query| query.matches(&catalog, id))? {
                    found.push(id);
                }
            }
        }
        if collector.is_exported {
            self.import_own_yaml_exports(collector, &mut found)?;
            // The other nodes' exports do not change during a compile.
            if !std::mem::replace(
                &mut self.collections.borrow_mut().collectors[index].has_asked,
                true,
            ) {
                self.import_from_other_nodes(collector, &mut found)?;
            }
        }
        for &id in &found {
            make_real(&mut self.catalog.borrow_mut(), id);
            if !collector.amendment.attributes.is_empty() {
                self.apply_collectors_override(id, collector.r#type, &collector.amendment)?;
            }
        }
        self.collections.borrow_mut().collectors[index].collected.extend(&found);
        Ok(!found.is_empty())
    }

    fn query(&self, query: &Expression, scope: ScopeId) -> Result<Query, Interrupt> {
        let Kind::Binary { operator, left, right } = &query.kind else {
            return fail("a query must compare an attribute");
        };
        let both =
            || Ok::<_, Interrupt>(Box::new([self.query(left, scope)?, self.query(right, scope)?]));
        match operator {
            Operator::And => return both().map(Query::And),
            Operator::Or => return both().map(Query::Or),
            _ => {}
        }
        let (name, value) = (self.evaluate(left, scope)?, self.evaluate(right, scope)?);
        let name = Name::new(&name.to_text(Secrets::Show));
        match operator {
            Operator::Equal if &*name == "tag" => {
                let tags = value.as_array().unwrap_or(std::slice::from_ref(&value));
                if tags
                    .iter()
                    .any(|tag| matches!(tag.kind(), ValueKind::Int(_) | ValueKind::Float(_)))
                {
                    return fail("a number cannot be a tag: put it in quotes");
                }
                Ok(Query::Tagged(
                    tags.iter().map(|tag| tag.to_text(Secrets::Show).to_lowercase()).collect(),
                ))
            }
            Operator::Equal => Ok(Query::Equal(name, value)),
            _ => Ok(Query::NotEqual(name, value)),
        }
    }
}

fn make_real(catalog: &mut Catalog, id: ResourceId) {
    if catalog[id].state == State::Virtual {
        catalog[id].state = State::Real;
    }
}

impl Query {
    fn matches(&self, catalog: &Catalog, id: ResourceId) -> Result<bool, Diagnostic> {
        let value_of = |name: &Name| match &**name {
            "title" => catalog[id].title_value(),
            _ => catalog[id].value(name).cloned().unwrap_or(Value::NULL),
        };
        Ok(match self {
            Self::And(both) => both[0].matches(catalog, id)? && both[1].matches(catalog, id)?,
            Self::Or(both) => both[0].matches(catalog, id)? || both[1].matches(catalog, id)?,
            Self::Tagged(tags) => tags.iter().any(|tag| catalog.has_tag(id, tag)),
            Self::Equal(name, wanted) => match value_of(name) {
                // `in` would take a reference for a type, and look for its instances.
                list if list.as_array().is_some() && wanted.has_rich() => {
                    list.parts().any(|it| it == wanted)
                }
                list if list.as_array().is_some() => compare::contains(&list, wanted)?.is_yes(),
                value => compare::equals(&value, wanted),
            },
            Self::NotEqual(name, unwanted) => !compare::equals(&value_of(name), unwanted),
        })
    }
}
