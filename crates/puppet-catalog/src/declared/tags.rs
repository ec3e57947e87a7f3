//! The tags of a resource: its type, its title, what is written on it, and those of its containers.
//!
//! A resource keeps only where its tags come from, as most compiles never ask for all of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_value::{Secrets, Value};
use smallvec::SmallVec;

use super::{Catalog, Resource, ResourceId, TypeKind};

#[derive(Default)]
pub(super) struct Tags {
    written: Vec<Arc<str>>,
    /// How many written tags its declarer had when it was evaluated. It does not get later ones.
    inherited: Option<usize>,
    /// The containers from which it gets all tags at the end of the compile.
    pub containers: SmallVec<[ResourceId; 1]>,
}

/// Resources that give their tags, each with the written tags that count.
type Sources<'a> = SmallVec<[(ResourceId, &'a [Arc<str>]); 8]>;

impl Resource {
    /// Adds a tag, or all those of a list.
    pub fn add_tags(&mut self, value: &Value) -> Result<(), Diagnostic> {
        if let Some(items) = value.as_array() {
            return items.iter().try_for_each(|item| self.add_tags(item));
        }
        if value.is_null() {
            return Ok(());
        }
        let tag = value.to_text(Secrets::Show).to_lowercase();
        if value.has_secret() || !is_valid(&tag) {
            return Err(Diagnostic::error(format!("{} cannot be a tag", value.describe())).hint(
                "a tag is made of letters, digits, `_`, `:`, `.` and `-`, and is no secret",
            ));
        }
        self.tags.written.push(tag.into());
        Ok(())
    }
}

impl Catalog {
    /// Fixes which of its declarer's tags a class or an instance gets, as its evaluation begins.
    pub fn settle_inherited_tags(&mut self, id: ResourceId) {
        self[id].tags.inherited = self[id].declarer.map(|it| self[it].tags.written.len());
    }

    pub fn tags(&self, id: ResourceId) -> BTreeSet<String> {
        let sources = self.tag_sources(id);
        let own = sources.iter().flat_map(|(source, written)| self.own_tags(*source, written));
        own.map(str::to_lowercase).collect()
    }

    /// Whether the resource, or any that led to its declaration, has the tag by now.
    pub fn has_tag(&self, id: ResourceId, tag: &str) -> bool {
        std::iter::successors(Some(id), |it| self[*it].declarer).any(|it| self.has_own_tag(it, tag))
    }

    /// Whether any class or the node has the tag in its own right.
    pub fn has_class_with_tag(&self, tag: &str) -> bool {
        let types = ["class", "node"].into_iter().filter_map(|name| self.type_named(name));
        types.flat_map(|r#type| self.of_type(r#type)).any(|id| self.has_own_tag(*id, tag))
    }

    /// The tags for `--tags` that a catalog of cm would not know: the written ones, and the names
    /// of the defines around the resource.
    pub(crate) fn tags_for_run(&self, id: ResourceId) -> Vec<Arc<str>> {
        let mut tags = Vec::new();
        for (source, written) in self.tag_sources(id) {
            let r#type = self.type_of(source);
            let define = if let TypeKind::Define = r#type.kind { Some(&r#type.name) } else { None };
            tags.extend(written.iter().chain(define).cloned());
        }
        tags.sort_unstable();
        tags.dedup();
        tags
    }

    fn has_own_tag(&self, id: ResourceId, tag: &str) -> bool {
        self.own_tags(id, &self[id].tags.written).any(|own| own.eq_ignore_ascii_case(tag))
    }

    fn own_tags<'a>(
        &'a self,
        id: ResourceId,
        written: &'a [Arc<str>],
    ) -> impl Iterator<Item = &'a str> {
        let resource = &self[id];
        let has_title = id > Self::MAIN_CLASS
            && !resource.has_secret_title
            && resource.title_of_other_type.is_none()
            && is_valid(&resource.title);
        let title = if has_title { Some(&resource.title) } else { None };
        let whole = [&self.type_of(id).name].into_iter().chain(title).chain(written);
        whole.flat_map(|tag| [&**tag].into_iter().chain(tag.trim_end_matches("::").split("::")))
    }

    fn tag_sources(&self, id: ResourceId) -> Sources<'_> {
        let (mut sources, mut reached) =
            (Sources::new(), SmallVec::<[ResourceId; 8]>::from_slice(&[id]));
        let mut index = 0;
        while let Some(&container) = reached.get(index) {
            index += 1;
            for outer in &self[container].tags.containers {
                if !reached.contains(outer) {
                    reached.push(*outer);
                }
            }
            sources.push((container, &self[container].tags.written));
            let mut inner = &self[container];
            while let Some(declarer) = inner.declarer {
                let written = &self[declarer].tags.written;
                sources.push((declarer, &written[..inner.tags.inherited.unwrap_or(written.len())]));
                inner = &self[declarer];
            }
        }
        sources
    }
}

fn is_valid(tag: &str) -> bool {
    let starts = |letter: char| letter.is_alphanumeric() || letter == '_';
    tag.starts_with(starts) && tag.chars().all(|letter| starts(letter) || ":.-".contains(letter))
}
