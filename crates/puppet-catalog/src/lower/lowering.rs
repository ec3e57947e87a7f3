//! The lowering of one resource: its type takes each attribute, and says what that becomes.

use std::cell::OnceCell;
use std::sync::Arc;

use cm_catalog::Schedule;
use cm_catalog::types::Kind;
use cm_compiler_core::declaration::{Argument, Declaration, Placement, Within, flag};
use cm_compiler_core::{Compilation, Member, Members};
use cm_diagnostic::{Diagnostic, Position};
use cm_value::{REDACTED, Value};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::concats::Concats;
use crate::{Catalog, Resource, ResourceId, Schema, State, to_data};

/// What the resources of a compile share.
#[derive(Default)]
pub struct Shared {
    /// The pairs that Puppet orders although no code says so. The first of a pair goes first.
    pub implied: Vec<(ResourceId, ResourceId)>,
    /// How many resources other languages had declared when the lowering began.
    foreign: usize,
    concats: OnceCell<Concats>,
    names: HashMap<&'static str, Arc<str>>,
    positions: HashMap<Position, Arc<str>>,
}

impl Shared {
    pub fn new(compilation: &Compilation) -> Self {
        Self { foreign: compilation.resource_count(), ..Self::default() }
    }
}

/// An attribute as Puppet code gave it. Its value is data, and is never undef.
pub struct Given<'a> {
    pub name: &'a str,
    pub value: Value,
    pub position: Position,
}

pub struct Lowering<'a> {
    pub catalog: &'a Catalog,
    pub compilation: &'a Compilation,
    pub id: ResourceId,
    pub resource: &'a Resource,
    pub schedule: Option<Arc<Schedule>>,
    /// The attributes that the type has not taken yet.
    given: SmallVec<[Given<'a>; 8]>,
    /// The attributes of the next resource that is declared.
    arguments: Vec<Argument>,
    noop: Option<bool>,
    members: Members,
    shared: &'a mut Shared,
}

impl<'a> Lowering<'a> {
    pub fn new(
        catalog: &'a Catalog,
        compilation: &'a Compilation,
        id: ResourceId,
        schema: &'a Schema,
        shared: &'a mut Shared,
    ) -> Result<Self, Diagnostic> {
        let (resource, mut given, mut noop) = (&catalog[id], SmallVec::new(), None);
        for attribute in &resource.attributes {
            let name = match (&*attribute.name, schema.keys.as_slice()) {
                ("alias" | "before" | "notify" | "require" | "stage" | "subscribe" | "tag", _) => {
                    continue;
                }
                ("name", [key]) => &**key,
                (name, _) => name,
            };
            let position = attribute.position;
            let value = to_data(&attribute.value).map_err(|error| error.at(position))?;
            if name == "noop" {
                let word = value.as_str().and_then(|text| text.parse::<bool>().ok());
                noop = flag(&word.map_or(value, Value::from), name)
                    .map_err(|error| error.at(position))?;
            } else if !value.is_null() {
                given.push(Given { name, value, position });
            }
        }
        let (arguments, members) = (Vec::with_capacity(given.len()), Members::new());
        Ok(Self {
            catalog,
            compilation,
            id,
            resource,
            schedule: None,
            given,
            arguments,
            noop,
            members,
            shared,
        })
    }

    pub fn type_name(&self) -> &'a str {
        &self.catalog.type_of(self.id).name
    }

    pub fn take(&mut self, name: &str) -> Option<Given<'a>> {
        let index = self.given.iter().position(|given| given.name == name)?;
        Some(self.given.remove(index))
    }

    /// Passes on the attributes that cm's type has with the same name and the same meaning.
    pub fn keep(&mut self, names: &[&'static str]) {
        let mut index = 0;
        while let Some(given) = self.given.get(index) {
            match names.iter().find(|name| **name == given.name) {
                Some(name) => {
                    let Given { value, position, .. } = self.given.remove(index);
                    self.set(name, value, position);
                }
                None => index += 1,
            }
        }
    }

    /// Drops the attributes that make no difference to a Linux host.
    pub fn ignore(&mut self, names: &[&str]) {
        self.given.retain(|given| !names.contains(&given.name));
    }

    pub fn ignore_the_rest(&mut self) {
        self.given.clear();
    }

    /// Sets an attribute of cm's type. For `cm plan` to name the causing line, a value that is made
    /// from a given one must keep that one's position.
    pub fn set(&mut self, name: &'static str, value: Value, position: Position) {
        let name = self.shared.names.entry(name).or_insert_with(|| name.into()).clone();
        self.arguments.push(Argument {
            name,
            hides_name: false,
            value,
            position,
            written_at: position,
        });
    }

    /// The resource that Puppet code has declared and realized under this title, alias or key.
    pub fn find(&self, type_name: &str, title: &str) -> Option<ResourceId> {
        let found = self.catalog.find(self.catalog.type_named(type_name)?, title);
        found.filter(|id| self.catalog[*id].state != State::Virtual)
    }

    /// Puts this resource after another, if that is declared, and says whether it is. The edge gives
    /// way if it would close a cycle.
    pub fn autorequire(&mut self, type_name: &str, title: &str) -> bool {
        // Each `concat_file` generates a `file`.
        let generated = || if type_name == "file" { self.concats().at(title) } else { None };
        let first = self.find(type_name, title).or_else(generated);
        first.map(|first| self.imply_order(first, self.id)).is_some()
    }

    pub fn concats(&self) -> &Concats {
        self.shared.concats.get_or_init(|| Concats::of(self.catalog))
    }

    /// Orders two resources by an edge that gives way if it would close a cycle.
    pub fn imply_order(&mut self, first: ResourceId, then: ResourceId) {
        self.shared.implied.push((first, then));
    }

    /// The title, where it says what is managed, as the name of a user does.
    pub fn title(&self) -> Result<Arc<str>, Diagnostic> {
        if !self.resource.has_secret_title {
            return Ok(self.resource.title.clone());
        }
        let message = format!(
            "the title of this `{}` is secret, but would show in reports",
            self.type_name()
        );
        Err(Diagnostic::error(message)
            .masked()
            .hint("if it may be shown, pass it through `cm::reveal`"))
    }

    /// The title, where it is only a label. A secret one is replaced.
    pub fn label(&self) -> Arc<str> {
        self.title().unwrap_or_else(|_| format!("{REDACTED} {}", self.id.0).into())
    }

    /// Declares one of cm's resources, with the attributes that have been set since the last.
    pub fn declare(&mut self, kind: Kind, title: Arc<str>) -> Result<(), Diagnostic> {
        let position = self.resource.position;
        let position_text =
            self.shared.positions.entry(position).or_insert_with(|| position.to_string().into());
        let outer = self.resource.declarer.and_then(|id| self.catalog[id].within.as_deref());
        let within = match outer {
            Some(within) => within,
            None => &Within::default(),
        };
        let placement = Placement { position, position_text, within, noop: self.noop };
        let declaration =
            Declaration { titles: [title].into(), arguments: std::mem::take(&mut self.arguments) };
        let (mut typed, _) = self.compilation.give_types(kind, declaration, placement)?;
        typed.tags = self.catalog.tags_for_run(self.id);
        typed.schedule.clone_from(&self.schedule);
        // YAML gives a module's service its `health` by the title that the module uses.
        if kind == Kind::Service {
            self.compilation.adopt_by_alias(&typed, self.shared.foreign)?;
        }
        let add = || {
            self.compilation.read_from(self.catalog.origins(self.id));
            self.compilation.add_resources(typed, placement, &mut self.members)
        };
        self.compilation.with_own_origins(add).0?;
        // What YAML declares too stays in its Puppet class, whose relationships must reach it.
        if let Some(&Member::Resource(index)) = self.members.last()
            && index < self.shared.foreign
        {
            self.compilation.take_over(index, within, self.catalog.tags_for_run(self.id));
        }
        Ok(())
    }

    /// Declares a fragment that neither the resource's edges nor its `noop` hold for.
    pub fn declare_detached_fragment(&mut self, title: Arc<str>) -> Result<(), Diagnostic> {
        self.noop = None;
        self.declare(Kind::Fragment, title)?;
        self.members.drain(..).for_each(|fragment| self.compilation.detach_fragment(fragment));
        Ok(())
    }

    /// Gives what the resource has become. One that has become nothing still has its place in the
    /// order, as an empty container.
    pub fn finish(mut self) -> Result<Members, Diagnostic> {
        if let Some(Given { name, position, .. }) = self.given.first() {
            let message = format!("cm cannot honour `{name}` of {}", self.catalog.shown(self.id));
            return Err(Diagnostic::error(message).at(*position).masked());
        }
        if self.members.is_empty() {
            let outer = self.resource.declarer.and_then(|id| self.catalog[id].container());
            let own = self.compilation.open_container(self.catalog.shown(self.id).into(), outer);
            if self.type_name() != "stage" {
                self.compilation.contain(outer, Member::Container(own));
            }
            if self.type_name() == "anchor" && self.noop != Some(true) {
                self.compilation.pass_refreshes_through(own);
            }
            self.members.push(Member::Container(own));
        }
        Ok(self.members)
    }
}
