//! Ties a change to the edits that led to it.
//!
//! A cause is an edited line from which one revision read something for the resource that the other
//! did not.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use cm_catalog::Resource;
use cm_compiler::{Provenance, Read};
use foldhash::HashSet;

use crate::compare::{CatalogChange, Subject};
use crate::edits::{AFTER, BEFORE, EditedFile, Edits, Sides};
use crate::plan::{Action, Cause, Edit, Shape};

pub struct Tracer<'a> {
    edits: &'a Edits,
    provenance: Sides<Provenance>,
    /// The edited files that the node uses.
    used: &'a [&'a EditedFile],
    untraced: OnceCell<Vec<Cause>>,
}

impl<'a> Tracer<'a> {
    pub fn new(
        edits: &'a Edits,
        provenance: Sides<Provenance>,
        used: &'a [&'a EditedFile],
    ) -> Self {
        Self { edits, provenance, used, untraced: OnceCell::new() }
    }

    pub fn causes(&self, CatalogChange { shape, subject, .. }: &CatalogChange) -> Vec<Cause> {
        let causes = match subject {
            Subject::Class(name) => {
                self.of_presence(self.provenance.each_ref().map(|it| it.of_class(name)), None)
            }
            Subject::Resource { sides, neighbours } => self.of_resource(shape, *sides, neighbours),
        };
        if causes.is_empty() {
            self.untraced.get_or_init(|| self.candidates()).clone()
        } else {
            causes
        }
    }

    fn of_resource(
        &self,
        shape: &Shape,
        sides: Sides<Option<&Resource>>,
        neighbours: &[&Resource],
    ) -> Vec<Cause> {
        let Some(resource) = sides[AFTER].or(sides[BEFORE]) else { return Vec::new() };
        // Each file of a directory is an attribute named `source/PATH`.
        let is_wanted =
            |name: &str| shape.attributes.iter().any(|it| it.split('/').next() == Some(name));
        let mut causes = match shape.action {
            Action::Changed => self.edited(
                self.provenance.each_ref().map(|it| it.of_attributes(resource, &is_wanted)),
            ),
            Action::Added | Action::Removed => Vec::new(),
        };
        if causes.is_empty() || !neighbours.is_empty() {
            // An edge may be written at either end.
            let ends = || neighbours.iter().copied().chain([resource]);
            let contexts = self
                .provenance
                .each_ref()
                .map(|it| ends().flat_map(|end| it.of_resource(end)).collect());
            causes.extend(self.of_presence(contexts, resource.instance.as_deref()));
        }
        merge_adjacent(causes.into_iter().collect())
    }

    /// Finds why a resource or class is declared. A side with no context does not declare it,
    /// perhaps because a condition went the other way.
    fn of_presence<'p>(
        &'p self,
        mut contexts: Sides<Vec<&'p Read>>,
        instance: Option<&str>,
    ) -> Vec<Cause> {
        if let Some(lacking) = contexts.iter().position(Vec::is_empty) {
            contexts[lacking] =
                self.provenance[lacking].of_conditions(&contexts[1 - lacking], instance);
        }
        self.edited(contexts)
    }

    /// Returns the possible causes of a change that cannot be traced: the edited lines that the
    /// node read at all, or else every edit of a file that it uses.
    fn candidates(&self) -> Vec<Cause> {
        let mut causes = self.edited(self.provenance.each_ref().map(Provenance::all));
        let rules = |file: &&&EditedFile| {
            file.name.as_str().ends_with("hiera.yaml") || file.name.as_str() == "site.yaml"
        };
        let read_nothing = causes.is_empty();
        for file in self.used.iter().filter(|file| read_nothing || rules(file)) {
            for hunk in &file.lines().hunks {
                let side = if hunk[AFTER].is_empty() { BEFORE } else { AFTER };
                causes.push(cause(file, side, hunk, hunk[side].clone()));
            }
        }
        let mut causes = merge_adjacent(causes.into_iter().collect());
        let traced = causes.len() == 1;
        causes.iter_mut().for_each(|cause| cause.traced = traced);
        causes
    }

    fn edited(&self, reads: Sides<Vec<&Read>>) -> Vec<Cause> {
        let reads = [BEFORE, AFTER].map(|side| {
            let in_edited_files = reads[side].iter().filter_map(|Read { position, value }| {
                let file = self.edits.get(position.file)?;
                Some((
                    file,
                    position.line,
                    (position.file, file.lines().label(side, position.line), value),
                ))
            });
            in_edited_files.collect::<Vec<_>>()
        });
        let (mut causes, mut named) = (BTreeSet::new(), HashSet::default());
        for (side, other) in [(AFTER, BEFORE), (BEFORE, AFTER)] {
            let also_there: HashSet<_> = reads[other].iter().map(|(_, _, what)| what).collect();
            for (file, line, _) in
                reads[side].iter().filter(|(_, _, what)| !also_there.contains(what))
            {
                let extent = file.lines().extent(side, *line);
                for (number, hunk) in file.lines().hunks.iter().enumerate() {
                    let lines = extent.start.max(hunk[side].start)..extent.end.min(hunk[side].end);
                    // Once a new line is named as a cause, the old lines that it replaced need not
                    // be.
                    if lines.is_empty() || side == BEFORE && named.contains(&(file.name, number)) {
                        continue;
                    }
                    if side == AFTER {
                        named.insert((file.name, number));
                    }
                    causes.insert(cause(file, side, hunk, lines));
                }
            }
        }
        merge_adjacent(causes)
    }
}

fn cause(file: &EditedFile, side: usize, hunk: &Sides<Range<u32>>, lines: Range<u32>) -> Cause {
    Cause {
        file: file.name.as_str(),
        line: lines.start,
        last_line: lines.end - 1,
        edit: match side {
            BEFORE => Edit::Removed,
            _ if hunk[BEFORE].is_empty() => Edit::Added,
            _ => Edit::Changed,
        },
        key: file.lines().key_at(side, lines.start).map(str::to_owned),
        traced: true,
    }
}

/// Merges the causes whose lines touch or overlap.
pub fn merge_adjacent(causes: BTreeSet<Cause>) -> Vec<Cause> {
    let mut causes: Vec<Cause> = causes.into_iter().collect();
    causes.dedup_by(|next, last| {
        let alike = (last.file, last.edit, &last.key, last.traced)
            == (next.file, next.edit, &next.key, next.traced);
        let joins = alike && next.line <= last.last_line + 1;
        if joins {
            last.last_line = last.last_line.max(next.last_line);
        }
        joins
    });
    causes
}
