//! What a compile has declared so far, in written order.

mod merge;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use cm_catalog::types::Kind;
use cm_catalog::{EdgeKind, Resource};
use cm_diagnostic::{Diagnostic, Position};
use foldhash::{HashMap, HashMapExt, HashSet};
use smallvec::SmallVec;

use super::{Noop, Reference};
use crate::limits::ERRORS;
use crate::meter;

/// A draft starts with room for this many resources.
pub const ROOM: usize = 1500;

/// Titles, tags or the names of classes. There is mostly just one.
pub type Names = SmallVec<[Arc<str>; 1]>;
pub type Members = SmallVec<[Member; 2]>;
/// Members by the class or instance that has them. `None` is the node itself.
pub(super) type MembersBy = HashMap<Option<usize>, Members>;

type Titles = HashMap<Arc<str>, usize>;

#[derive(Default)]
pub struct Draft {
    /// The instances that are published for other nodes.
    pub(super) exported: Vec<usize>,
    pub(super) resources: Vec<Declared>,
    /// The resources of each type by their titles. A catalog has few types, so this is a list.
    by_title: Vec<(Kind, Titles)>,
    /// The written titles of resources that an attribute names.
    pub(super) by_alias: HashMap<(Kind, Arc<str>), usize>,
    /// The members of each class and instance.
    pub(super) containers: Vec<Members>,
    /// For each class or instance, the class or instance that first included or declared it.
    declarers: Vec<Option<usize>>,
    /// The classes that were included, with or without `contain`.
    pub(super) included: MembersBy,
    /// The resources and instances that were declared a second time.
    pub(super) shared: MembersBy,
    /// The containers by their names, such as `Class[base]` or `Lb::Pool[web]`.
    pub(super) by_container_name: HashMap<Arc<str>, usize>,
    /// The edges, tags and `noop` of entries. Inner entries come before those around them.
    pub(super) annotations: Vec<(Vec<Member>, Meta)>,
    /// The containers that stand for themselves in the edges of those around them, if they are empty.
    /// The value is the strongest kind of edge that passes through.
    pub(super) passages: HashMap<usize, EdgeKind>,
    /// The fragments whose files do not take the edges of the instances around them.
    pub(super) detached_fragments: HashSet<usize>,
    /// The pairs that a language has ordered, unless that would close a cycle.
    pub(super) implied: Vec<(Member, Member)>,
    /// The place in the written order of the deferred work that is running.
    resumed_at: Option<usize>,
}

/// Holds the place of deferred work in the written order, and among its group's members.
#[derive(Clone, Copy)]
pub struct Placeholder {
    pub member: Member,
    pub place: Place,
}

/// A rank in the written order, between those of the resources that were added before and after.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place(usize);

pub(super) struct Declared {
    pub resource: Resource,
    pub position: Position,
    pub noop: Option<bool>,
    /// The resource's rank in the written order, which the parts of an expanded resource share. The even ranks
    /// are for entries that were deferred.
    pub place: usize,
    /// The class or instance that the resource belongs to.
    container: Option<usize>,
    pub role: Role,
}

pub(super) enum Role {
    Applied,
    /// The resource has been replaced with the resources of these indexes.
    Expanded(Vec<usize>),
    /// A fragment of this file. Its own edges are the file's, but not those of its class: two
    /// classes that both add to a file could otherwise never be ordered.
    PartOf(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Member {
    Resource(usize),
    Container(usize),
}

/// What any entry may say of all that it declares.
#[derive(Default, Clone)]
pub struct Meta {
    pub references: Vec<Reference>,
    pub tags: Names,
    pub noop: Option<bool>,
    /// The value of `noop` again, with the place of its entry.
    pub written: Option<Noop>,
}

impl Meta {
    /// About the memory that this holds.
    pub fn size(&self) -> usize {
        let targets =
            self.references.iter().map(|it| size_of::<Reference>() + it.target.name().len());
        targets.chain(self.tags.iter().map(|tag| size_of_val(tag) + tag.len())).sum()
    }
}

impl Draft {
    pub fn roomy() -> Self {
        Self {
            resources: Vec::with_capacity(ROOM),
            by_title: vec![(Kind::File, Titles::with_capacity(ROOM))],
            containers: Vec::with_capacity(ROOM / 2),
            by_container_name: HashMap::with_capacity(ROOM / 2),
            ..Self::default()
        }
    }

    /// The index of each resource of a type.
    pub(super) fn titles(&self, kind: Kind) -> Option<&Titles> {
        self.by_title.iter().find(|(own, _)| *own == kind).map(|(_, titles)| titles)
    }

    pub(super) fn titled(&self, kind: Kind, title: &str) -> Option<usize> {
        self.titles(kind)?.get(title).copied()
    }

    pub fn note_export(&mut self, container: usize) {
        self.exported.push(container);
    }

    pub fn len(&self) -> usize {
        self.resources.len()
    }

    /// Adds a resource to its container, or merges it into its duplicate, which stays where it is.
    pub fn declare(
        &mut self,
        resource: Resource,
        noop: Option<bool>,
        position: Position,
        container: Option<usize>,
    ) -> Result<usize, Diagnostic> {
        let index = self.resources.len();
        let place = self.resumed_at.unwrap_or(2 * index + 1);
        let kind = self.by_title.iter().position(|(kind, _)| *kind == resource.kind());
        let kind = kind.unwrap_or_else(|| {
            self.by_title.push((resource.kind(), Titles::new()));
            self.by_title.len() - 1
        });
        match self.by_title[kind].1.entry(resource.title.clone()) {
            Entry::Occupied(first) => {
                let declared = &mut self.resources[*first.get()];
                declared.merge(resource, noop).map_err(|e| e.at(position))?;
                declared.place = declared.place.min(place);
                let first = *first.get();
                self.share(container, Member::Resource(first));
                return Ok(first);
            }
            Entry::Vacant(vacant) => vacant.insert(index),
        };
        self.resources.push(Declared {
            resource,
            position,
            noop,
            place,
            container,
            role: Role::Applied,
        });
        self.contain(container, Member::Resource(index));
        Ok(index)
    }

    pub fn alias(&mut self, alias: Arc<str>, index: usize) -> Result<(), Diagnostic> {
        let named = &self.resources[index].resource;
        let first = *self.by_alias.entry((named.kind(), alias.clone())).or_insert(index);
        if first == index {
            return Ok(());
        }
        let Declared { resource, position, .. } = &self.resources[first];
        Err(Diagnostic::error(format!(
            "the title `{alias}` is given to both {resource} and {named}"
        ))
        .note(format!("the first is declared at {position}")))
    }

    /// `declarer` is the class or instance whose entry it comes from.
    pub fn open_container(&mut self, name: Arc<str>, declarer: Option<usize>) -> usize {
        self.declarers.push(declarer);
        self.by_container_name.insert(name, self.containers.len());
        self.containers.push(Members::new());
        self.containers.len() - 1
    }

    /// The container that first brought this one in, the one that brought that in, and so on.
    pub fn declarers_of(&self, container: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.declarers[container], |outer| self.declarers[*outer])
    }

    pub fn include(&mut self, by: Option<usize>, class: usize) {
        self.included.entry(by).or_default().push(Member::Container(class));
    }

    /// Notes that the container `by` has declared a duplicate of `member`.
    pub fn share(&mut self, by: Option<usize>, member: Member) {
        self.shared.entry(by).or_default().push(member);
    }

    pub fn placeholder(&mut self) -> Placeholder {
        self.declarers.push(None);
        self.containers.push(Members::new());
        let member = Member::Container(self.containers.len() - 1);
        Placeholder { member, place: self.place() }
    }

    pub fn place(&self) -> Place {
        Place(self.resumed_at.unwrap_or(2 * self.resources.len()))
    }

    /// Gives all that is declared from now on this place, or again the last one.
    pub fn resume_at(&mut self, place: Option<Place>) {
        self.resumed_at = place.map(|place| place.0);
    }

    pub fn pass_order_through(&mut self, container: usize) {
        self.passages.entry(container).or_insert(EdgeKind::Order);
    }

    pub fn pass_refreshes_through(&mut self, container: usize) {
        self.passages.insert(container, EdgeKind::Restart);
    }

    pub fn detach_fragment(&mut self, index: usize) {
        self.detached_fragments.insert(index);
    }

    pub fn imply_order(&mut self, first: Member, then: Member) {
        self.implied.push((first, then));
    }

    pub fn container_named(&self, name: &str) -> Option<usize> {
        self.by_container_name.get(name).copied()
    }

    /// The resource that has this title in any spelling, or as its alias.
    pub fn named(&self, kind: Kind, written: &Arc<str>) -> Option<usize> {
        let titled = kind.title(written).ok().and_then(|title| self.titled(kind, &title));
        titled.or_else(|| self.by_alias.get(&(kind, written.clone())).copied())
    }

    pub fn declared(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().map(|declared| &declared.resource)
    }

    /// Replaces each placeholder with what its work declared.
    pub fn fill(&mut self, declared: &HashMap<Member, Members>) {
        self.resumed_at = None;
        for (members, _) in &mut self.annotations {
            // Deferred work can leave placeholders of its own.
            let mut pending: Vec<Member> = members.drain(..).rev().collect();
            while let Some(member) = pending.pop() {
                match declared.get(&member) {
                    Some(filling) => pending.extend(filling.iter().rev()),
                    None => members.push(member),
                }
            }
        }
    }

    /// The tags that are written on each container, or on anything around it.
    pub fn container_tags(&self) -> HashMap<usize, Vec<Arc<str>>> {
        let mut tags: HashMap<usize, Vec<Arc<str>>> = HashMap::default();
        for (members, meta) in self.annotations.iter().filter(|(_, meta)| !meta.tags.is_empty()) {
            let (mut seen, mut pending) = (HashSet::default(), members.clone());
            while let Some(member) = pending.pop()
                && !meter::has_run_out()
            {
                if let Member::Container(id) = member
                    && seen.insert(id)
                {
                    add_new(tags.entry(id).or_default(), meta.tags.iter().cloned());
                    pending.extend(&self.containers[id]);
                }
            }
        }
        tags
    }

    pub fn contain(&mut self, container: Option<usize>, member: Member) {
        if let Some(container) = container {
            self.containers[container].push(member);
        }
    }

    #[inline]
    pub fn annotate(&mut self, members: &[Member], meta: Meta) {
        let says_nothing =
            meta.references.is_empty() && meta.tags.is_empty() && meta.noop.is_none();
        if !says_nothing && !members.is_empty() {
            self.annotations.push((members.to_vec(), meta));
        }
    }

    /// Whether attributes make sense together is known only once duplicates are merged.
    pub(super) fn check(&self) -> Vec<Diagnostic> {
        let error = |Declared { resource, position, .. }: &Declared| {
            let problem = resource.attributes.check(&resource.title).err()?;
            Some(Diagnostic::error(format!("{resource} is not valid: {problem}")).at(*position))
        };
        let resources = self.resources.iter().take_while(|_| !meter::has_run_out());
        resources.filter_map(error).take(ERRORS).collect()
    }

    pub(super) fn applied(&self) -> impl Iterator<Item = (usize, &Resource)> {
        let all = self.resources.iter().enumerate();
        all.filter(|(_, it)| matches!(it.role, Role::Applied)).map(|(i, it)| (i, &it.resource))
    }

    pub(super) fn tagged(&self, tag: &str) -> Vec<Member> {
        let tagged = self.applied().filter(|(_, resource)| resource.has_tag(tag));
        tagged.map(|(index, _)| Member::Resource(index)).collect()
    }

    /// The applied resources that `members` are or contain, ascending.
    pub(super) fn flatten(&self, members: &[Member]) -> Vec<usize> {
        self.applied_in(members, &[])
    }

    /// The applied resources that `members` are or contain, including duplicates that another class
    /// or instance declared first.
    pub(super) fn flatten_with_duplicates(&self, members: &[Member]) -> Vec<usize> {
        self.applied_in(members, &[&self.shared])
    }

    /// One member for each declaration or include in a class or an instance.
    pub(super) fn declared_by(&self, container: usize) -> Vec<Member> {
        let of = |table: &MembersBy| table.get(&Some(container)).cloned().unwrap_or_default();
        let (included, shared) = (of(&self.included), of(&self.shared));
        let classes: HashSet<&Member> = included.iter().collect();
        let own = self.containers[container].iter().filter(|it| !classes.contains(it));
        own.chain(&included).chain(&shared).copied().collect()
    }

    fn applied_in(&self, members: &[Member], also: &[&MembersBy]) -> Vec<usize> {
        let mut found = Vec::new();
        self.walk(members, also, |member| {
            let Member::Resource(index) = member else { return };
            match &self.resources[index].role {
                Role::Applied => found.push(index),
                Role::Expanded(parts) => found.extend(parts),
                Role::PartOf(_) => {}
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Visits `members`, what they contain, and what they have in the tables `also`.
    pub(super) fn walk(
        &self,
        members: &[Member],
        also: &[&MembersBy],
        mut visit: impl FnMut(Member),
    ) {
        let (mut seen, mut pending) = (HashSet::default(), members.to_vec());
        while let Some(member) = pending.pop() {
            visit(member);
            if let Member::Container(id) = member
                && seen.insert(id)
            {
                pending.extend(&self.containers[id]);
                pending.extend(also.iter().filter_map(|table| table.get(&Some(id))).flatten());
            }
        }
    }

    pub(super) fn name_of(&self, member: Member) -> String {
        match member {
            Member::Resource(index) => self.resources[index].resource.to_string(),
            Member::Container(id) => {
                let named = self.by_container_name.iter().find(|(_, own)| **own == id);
                named.map(|(name, _)| name.to_string()).unwrap_or_default()
            }
        }
    }

    pub(super) fn spread_tags(&mut self) -> Result<(), Diagnostic> {
        let annotations = std::mem::take(&mut self.annotations);
        for (members, meta) in annotations.iter().filter(|(_, meta)| !meta.tags.is_empty()) {
            for index in self.flatten(members) {
                add_new(&mut self.resources[index].resource.tags, meta.tags.iter().cloned());
            }
            meter::check()?;
        }
        self.annotations = annotations;
        Ok(())
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items.into_iter().take_while(|_| !meter::has_run_out()) {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
