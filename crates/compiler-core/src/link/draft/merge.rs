//! What becomes of a resource that is declared a second time.

use std::sync::Arc;

use cm_catalog::types::{Attributes, Kind};
use cm_catalog::{Resource, ResourceRef};
use cm_diagnostic::Diagnostic;

use super::{Declared, Draft, Member, add_new};

impl Draft {
    /// Moves a resource to the container of a later declaration, as if that had come first. The old
    /// container keeps it as a duplicate.
    pub fn take_over(
        &mut self,
        index: usize,
        container: Option<usize>,
        tags: Vec<Arc<str>>,
    ) -> &mut Resource {
        let (member, declared) = (Member::Resource(index), &mut self.resources[index]);
        let old = std::mem::replace(&mut declared.container, container);
        add_new(&mut declared.resource.tags, tags);
        // Any other resource may be needed where it was first written, as a package is.
        if declared.resource.kind() == Kind::Service {
            declared.place = self.resumed_at.unwrap_or(declared.place);
        }
        if let Some(old) = old {
            self.containers[old].retain(|it| *it != member);
        }
        self.shared.entry(container).or_default().retain(|it| *it != member);
        self.share(old, member);
        self.contain(container, member);
        &mut self.resources[index].resource
    }

    /// The resource with this title, unless an attribute has given it that.
    pub fn written_with_title(&self, kind: Kind, title: &str) -> Option<usize> {
        self.titled(kind, title).filter(|index| self.by_alias.values().all(|it| it != index))
    }

    /// Gives a resource the title `to`, unless another has that already.
    pub fn retitle(&mut self, index: usize, to: Arc<str>) -> Result<(), Diagnostic> {
        let Declared { resource, position, .. } = &self.resources[index];
        let (kind, from) = (resource.kind(), resource.title.clone());
        if from == to {
            return Ok(());
        }
        if self.titled(kind, &to).is_some() {
            let message =
                format!("{resource} and {} are one resource", ResourceRef::new(kind, &to));
            return Err(Diagnostic::error(message).at(*position).hint("give both the same title"));
        }
        for (_, titles) in self.by_title.iter_mut().filter(|(own, _)| *own == kind) {
            titles.remove(&from);
            titles.insert(to.clone(), index);
        }
        self.resources[index].resource.title = to;
        Ok(())
    }

    /// Another title for a `host` whose name is declared already: one name may have a line for each
    /// IP version, and in each file.
    pub fn title_beside_namesake(&self, resource: &Resource) -> Option<Arc<str>> {
        let Attributes::Host(host) = &resource.attributes else { return None };
        let first = &self.resources[self.titled(Kind::Host, &resource.title)?].resource;
        let Attributes::Host(first) = &first.attributes else { return None };
        // A title is never secret, and this one would show the file.
        if resource.is_sensitive("target") {
            None
        } else {
            host.title_beside(first, &resource.title)
        }
    }
}

impl Declared {
    pub(super) fn merge(
        &mut self,
        mut other: Resource,
        noop: Option<bool>,
    ) -> Result<(), Diagnostic> {
        if let (Attributes::File(ours), Attributes::File(theirs)) =
            (&mut self.resource.attributes, &mut other.attributes)
        {
            ours.yield_creation_to(theirs);
            theirs.yield_creation_to(ours);
        }
        let merged = match self.noop.zip(noop) {
            Some((ours, theirs)) if ours != theirs => Err("noop"),
            _ => self.resource.attributes.merge(other.attributes),
        };
        if let Err(attribute) = merged {
            let message =
                format!("{} is declared twice, with a different `{attribute}`", self.resource);
            let within = self.resource.instance.iter().map(|instance| format!(", in {instance}"));
            return Err(Diagnostic::error(message)
                .note(format!(
                    "it is first declared at {}{}",
                    self.position,
                    String::from_iter(within)
                ))
                .hint("declare it once, or give both the same value"));
        }
        self.noop = self.noop.or(noop);
        self.resource.schedule = self.resource.schedule.take().or(other.schedule);
        add_new(&mut self.resource.sensitive, other.sensitive);
        self.resource.add_origins(other.origins);
        Ok(())
    }
}
