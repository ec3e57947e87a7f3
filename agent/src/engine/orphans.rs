//! Resources that have left the catalog: reported always, and removed on request.
//!
//! Invariant: only a file, link or unit that cm itself created is ever removed, and only by a run
//! in which everything else went well.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cm_catalog::types::{Attributes, File, FileEnsure, Kind, Unit, UnitEnsure};
use cm_catalog::{Resource, ResourceRef, without_credentials};
use cm_system::fs::Kind as FileKind;

use super::{Run, writer};
use crate::change::Verdict;
use crate::converge::{Change, Converge, Declared};
use crate::error::Result;

impl Run<'_> {
    pub(super) fn settle_orphans(&mut self, all_is_well: bool) {
        let resources = &self.context.catalog().resources;
        let declared: BTreeSet<String> = resources.iter().map(Resource::to_string).collect();
        for target in self.context.owed().drop_all_but(&declared) {
            self.messages.warn(format!("{target} was owed a refresh, but has left the catalog"));
        }
        let leaves_traces = |it: &&Resource| {
            !matches!(it.kind(), Kind::Exec | Kind::Notice) && !it.attributes.is_absent()
        };
        let managed = resources.iter().filter(leaves_traces).map(Resource::to_string).collect();
        let mut orphans = self.context.ledger().replace_resources(managed);
        orphans.retain(|orphan| !declared.contains(orphan));

        // An empty catalog more likely comes from a mistyped name or lost data than from a wish to
        // remove everything.
        let is_unclassified = resources.is_empty() && self.context.catalog().classes.is_empty();
        if is_unclassified && self.options.prune {
            self.messages.warn("nothing is pruned, as this node has no classes and no resources");
        }
        let prunes = self.options.prune && all_is_well && !is_unclassified;
        for (orphan, paths) in self.leftovers(&declared) {
            if prunes && self.prune(&orphan, &paths) {
                orphans.remove(&orphan);
            } else {
                orphans.insert(orphan);
            }
        }
        let shown = orphans.iter().map(|orphan| without_credentials(orphan));
        self.report.orphans = shown.collect();
    }

    /// What cm created for resources that are gone, and nothing else has taken over since.
    fn leftovers(&self, declared: &BTreeSet<String>) -> BTreeMap<String, Vec<PathBuf>> {
        let mut leftovers = BTreeMap::<_, Vec<_>>::new();
        let created = self.context.ledger().created_by_others_than(declared);
        for (path, creator) in created {
            let is_gone = self.host.files().entry(&path).is_ok_and(|entry| {
                entry.is_none_or(|entry| !matches!(entry.kind, FileKind::File | FileKind::Link))
            });
            if is_gone || self.host.claims().is_claimed(&path) || self.context.has_inspected(&path)
            {
                self.context.ledger().disown(&path);
            } else {
                leftovers.entry(creator).or_default().push(path);
            }
        }
        leftovers
    }

    /// Removes an orphan. Gives whether it is gone, or under noop would be.
    fn prune(&mut self, orphan: &str, paths: &[PathBuf]) -> bool {
        if let Some(unit) = ResourceRef::parse(orphan).filter(|it| it.is(Kind::Unit)) {
            return self
                .remove(unit.title, Unit { ensure: Some(UnitEnsure::Absent), ..Unit::default() });
        }
        let absent = File { ensure: Some(FileEnsure::Absent), ..File::default() };
        let removed = paths.iter().map(|path| self.remove(&path.to_string_lossy(), absent.clone()));
        removed.filter(|is_gone| !is_gone).count() == 0
    }

    /// Does what declaring the resource absent would, and gives whether that worked.
    fn remove<T: Converge + Clone + Into<Attributes>>(&mut self, title: &str, absent: T) -> bool {
        let resource = Resource::new(title, absent.clone());
        let it = Declared { title, resource: &resource, refresh: None };
        self.context.set_current(None);
        let mut what = None;
        let mut attempt = || -> Result<Verdict> {
            let Some(change) = absent.diff(&it, absent.observe(&it, self.host)?)? else {
                return Ok(Verdict::InSync);
            };
            what = Some(change.describe());
            match writer(self.host) {
                Some(mut writer) => absent.apply(&it, &change, &mut writer).map(Verdict::Applied),
                None => Ok(Verdict::WouldChange),
            }
        };
        let verdict = attempt().unwrap_or_else(Verdict::Failed);
        if let Some(step) = what.as_mut().and_then(|what| what.steps.last_mut()) {
            step.note = Some("it has left the catalog".into());
        }
        let is_gone = !matches!(verdict, Verdict::Failed(_));
        self.record(&resource, verdict, what, self.messages.take_remarks());
        is_gone
    }
}
