//! What a compile used, for a plan: which files at all, and which lines for each resource.
//!
//! Invariant: an ordinary compile records nothing, and pays one test of a flag for each hook.

mod record;

use std::sync::Arc;

use cm_catalog::Resource;
use cm_catalog::types::Kind;
use cm_diagnostic::Position;
use cm_lookup::Consulted;
use cm_value::Value;
use foldhash::{HashMap, HashSet};
pub use record::{AttributeReads, Context, Detail, Frame, Recorder};

/// The parts of a repo that one compile depended on, besides site.yaml and hiera.yaml.
#[derive(Default)]
pub struct Footprint {
    /// The modules of which it used a manifest, a template or a file.
    pub modules: HashSet<Box<str>>,
    pub data: Consulted,
}

/// A scalar or an expression that was read, or a whole file, which has line 0.
#[derive(Clone)]
pub struct Read {
    pub position: Position,
    /// The value may be secret.
    pub value: Value,
}

/// Indexes into [`Provenance::reads`].
type ReadList = Vec<usize>;

#[derive(Default)]
pub struct Provenance {
    reads: Vec<Read>,
    /// What each computed value was made from.
    derivations: Vec<ReadList>,
    /// What Hiera interpolated into the value at a position.
    references: HashMap<Position, ReadList>,
    declarations: Vec<Declared>,
    /// The context of each class's first mention.
    classes: HashMap<Arc<str>, ReadList>,
    conditions: Vec<Condition>,
}

/// One test of a `when`, whichever way it went.
struct Condition {
    expression: Value,
    instance: Option<Arc<str>>,
    reads: ReadList,
}

struct Declared {
    kind: Kind,
    /// The resource's title, or the target of a fragment.
    title: Box<str>,
    /// The reads behind its title and edges, and behind the conditions, loops and includes around it.
    context: ReadList,
    attributes: Vec<(&'static str, ReadList)>,
}

impl Provenance {
    /// What decided that the resource is declared, and its edges.
    pub fn of_resource(&self, resource: &Resource) -> Vec<&Read> {
        self.follow(self.declaring(resource).flat_map(|it| &it.context))
    }

    /// What the values of the `wanted` attributes were made from.
    pub fn of_attributes(&self, resource: &Resource, wanted: &dyn Fn(&str) -> bool) -> Vec<&Read> {
        let lists = self.declaring(resource).flat_map(|declaration| {
            // The attributes of a timer or a concat are not those of what it becomes.
            let is_expanded = declaration.kind.is_expanded();
            declaration.attributes.iter().filter(move |(name, _)| is_expanded || wanted(name))
        });
        self.follow(lists.flat_map(|(_, reads)| reads))
    }

    pub fn of_class(&self, name: &str) -> Vec<&Read> {
        self.follow(self.classes.get(name).into_iter().flatten())
    }

    /// What this compile read for the conditions in another's `context`, and so why it lacks a
    /// resource that the other declared in `instance`.
    pub fn of_conditions(&self, context: &[&Read], instance: Option<&str>) -> Vec<&Read> {
        let file = |value: &Value| value.position().map(|at| at.file);
        let same = self.conditions.iter().filter(|it| {
            it.instance.as_deref().is_none_or(|own| Some(own) == instance)
                && context.iter().any(|read| {
                    read.value == it.expression && file(&read.value) == file(&it.expression)
                })
        });
        self.follow(same.flat_map(|it| &it.reads))
    }

    pub fn all(&self) -> Vec<&Read> {
        self.reads.iter().filter(|read| record::derivation(read.position).is_none()).collect()
    }

    fn declaring(&self, resource: &Resource) -> impl Iterator<Item = &Declared> {
        self.declarations.iter().filter(move |Declared { kind, title, .. }| match kind {
            Kind::Timer => {
                resource.title.rsplit_once('.').is_some_and(|(name, _)| name == &**title)
            }
            Kind::Concat | Kind::Fragment => {
                resource.kind() == Kind::File && *resource.title == **title
            }
            _ => resource.kind() == *kind && *resource.title == **title,
        })
    }

    /// Replaces computed values with what they were made from.
    fn follow<'a>(&self, start: impl Iterator<Item = &'a usize>) -> Vec<&Read> {
        let (mut pending, mut seen): (ReadList, _) = (start.copied().collect(), HashSet::default());
        let mut written = Vec::new();
        while let Some(index) = pending.pop() {
            if !seen.insert(index) {
                continue;
            }
            let read = &self.reads[index];
            match record::derivation(read.position) {
                Some(number) => pending.extend(self.derivations.get(number).into_iter().flatten()),
                None => {
                    pending.extend(self.references.get(&read.position).into_iter().flatten());
                    written.push(read);
                }
            }
        }
        written
    }
}
