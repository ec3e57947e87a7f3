//! Resources that have left the catalog: reported always, and removed on request.
//!
//! Invariant: only a file, link or unit that cm itself created is ever removed, and only by a run
//! in which everything else went well.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cm_catalog::Resource;
use cm_catalog::report::Step;
use cm_catalog::types::{File, Kind, Unit};
use cm_system::fs::Kind as FileKind;

use super::run::Verdict;
use super::{Description, Run, Sign};
use crate::host::{ManagedFile, Result, Writer};

impl Run<'_> {
    pub(super) fn settle_orphans(&mut self, all_is_well: bool) {
        let resources = &self.host.catalog().resources;
        let declared: BTreeSet<String> = resources.iter().map(Resource::to_string).collect();
        for target in self.host.owed().drop_all_but(&declared) {
            self.host.warn(format!("{target} was owed a refresh, but has left the catalog"));
        }
        let leaves_traces = |it: &&Resource| {
            !matches!(it.kind(), Kind::Exec | Kind::Notice) && !it.attributes.is_absent()
        };
        let managed = resources.iter().filter(leaves_traces).map(Resource::to_string).collect();
        let mut orphans = self.host.ledger().replace_resources(managed);
        orphans.retain(|orphan| !declared.contains(orphan));

        for (orphan, paths) in self.leftovers(&declared) {
            if self.options.prune && all_is_well && self.prune(&orphan, &paths) {
                orphans.remove(&orphan);
            } else {
                orphans.insert(orphan);
            }
        }
        let shown = orphans.iter().map(|orphan| super::redact::without_credentials(orphan));
        self.report.orphans = shown.collect();
    }

    /// What cm created for resources that are gone, and nothing else has taken over since.
    fn leftovers(&self, declared: &BTreeSet<String>) -> BTreeMap<String, Vec<PathBuf>> {
        let mut leftovers = BTreeMap::<_, Vec<_>>::new();
        let created = self.host.ledger().created_by_others_than(declared);
        for (path, creator) in created {
            let is_gone = self.host.entry(&path).is_ok_and(|entry| {
                entry.is_none_or(|entry| !matches!(entry.kind, FileKind::File | FileKind::Link))
            });
            if is_gone || self.host.claims().contains(&path) || self.host.has_inspected(&path) {
                self.host.ledger().disown(&path);
            } else {
                leftovers.entry(creator).or_default().push(path);
            }
        }
        leftovers
    }

    /// Whether the orphan is gone, or would be.
    fn prune(&mut self, orphan: &str, paths: &[PathBuf]) -> bool {
        let title = |kind: &str| orphan.strip_prefix(kind)?.strip_suffix(']');
        let resource = match (title("Unit["), title("File[")) {
            (Some(title), _) => Resource::new(title, Unit::default()),
            (_, Some(title)) => Resource::new(title, File::default()),
            _ => return false,
        };
        self.host.turn_to(None);
        let verdict = self.remove(&resource, paths).unwrap_or_else(Verdict::Failed);
        let is_gone = !matches!(verdict, Verdict::Failed(_));
        let step = Step::action("remove").note("it has left the catalog");
        let what = Description::new(Sign::Remove, [step]);
        self.record(&resource, verdict, Some(what), self.host.take_remarks());
        is_gone
    }

    fn remove(&self, resource: &Resource, paths: &[PathBuf]) -> Result<Verdict> {
        let Some(mut writer) = Writer::new(self.host) else { return Ok(Verdict::WouldChange) };
        let _ = resource;
        for path in paths {
            if let Some(change) = self.host.inspect(ManagedFile::absent(path))?.diff()? {
                writer.change_file(&change)?;
            }
        }
        Ok(Verdict::Applied(super::Applied::Done))
    }
}
