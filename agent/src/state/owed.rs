//! Refreshes that changes have asked for, and that have not been delivered yet.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Record, StateDir, StateError};

/// A restart supersedes a reload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefreshKind {
    Reload,
    Restart,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refresh {
    pub kind: RefreshKind,
    /// The resources that asked for the refresh.
    pub causes: Vec<String>,
}

impl Refresh {
    /// The note for a step: `for File[/etc/x] and 2 more`.
    pub fn reason(&self) -> String {
        match &self.causes[..] {
            [] => "refreshed".into(),
            [only] => format!("for {only}"),
            [first, second] => format!("for {first} and {second}"),
            [first, rest @ ..] => format!("for {first} and {} more", rest.len()),
        }
    }
}

/// A target's record on disk names this many of its causes. The file is written again whenever a
/// target is done, and would otherwise hold every pair between two classes each time.
const SAVED_CAUSES: usize = 16;
/// Causes with this prefix are all saved: a CA's rotation waits until the readers of each
/// certificate have restarted. A prefix finds them without a pass over all causes.
const ALWAYS_SAVED: &str = "Certificate[";

type ByCause = BTreeMap<String, RefreshKind>;

#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(from = "ByCause", into = "ByCause")]
struct Causes {
    kinds: ByCause,
    /// How many of the causes ask for a restart.
    restarts: usize,
}

impl Causes {
    fn kind(&self) -> Option<RefreshKind> {
        let kind = if self.restarts > 0 { RefreshKind::Restart } else { RefreshKind::Reload };
        if self.kinds.is_empty() { None } else { Some(kind) }
    }

    fn set(&mut self, cause: String, kind: Option<RefreshKind>) {
        let before = match kind {
            Some(kind) => self.kinds.insert(cause, kind),
            None => self.kinds.remove(&cause),
        };
        self.restarts += usize::from(kind == Some(RefreshKind::Restart));
        self.restarts -= usize::from(before == Some(RefreshKind::Restart));
    }

    fn strongest(&self) -> impl Iterator<Item = (&String, &RefreshKind)> {
        self.kinds.iter().filter(|(_, asked)| Some(**asked) == self.kind())
    }

    fn worth_saving(&self) -> Self {
        let certificates = self.kinds.range(ALWAYS_SAVED.to_owned()..);
        let certificates = certificates.take_while(|(cause, _)| cause.starts_with(ALWAYS_SAVED));
        let kept = self.strongest().take(SAVED_CAUSES).chain(certificates);
        kept.map(|(cause, kind)| (cause.clone(), *kind)).collect::<ByCause>().into()
    }
}

impl From<ByCause> for Causes {
    fn from(kinds: ByCause) -> Self {
        let restarts = kinds.values().filter(|kind| **kind == RefreshKind::Restart).count();
        Self { kinds, restarts }
    }
}

impl From<Causes> for ByCause {
    fn from(causes: Causes) -> Self {
        causes.kinds
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    /// The causes of each target's refresh.
    refreshes: BTreeMap<String, Causes>,
    systemd_reload: bool,
    /// Units whose links are to be made anew before that reload.
    relink: BTreeSet<String>,
}

/// What has to be done, without the reasons. Only a change of this is worth a write.
type Due = (Vec<(String, Option<RefreshKind>)>, bool, BTreeSet<String>);

impl Stored {
    fn due(&self) -> Due {
        let kinds = self.refreshes.iter().map(|(to, causes)| (to.clone(), causes.kind()));
        (kinds.collect(), self.systemd_reload, self.relink.clone())
    }

    fn worth_saving(&self) -> Self {
        let refreshes = self.refreshes.iter().map(|(to, it)| (to.clone(), it.worth_saving()));
        Self { refreshes: refreshes.collect(), relink: self.relink.clone(), ..*self }
    }
}

pub(crate) struct Owed {
    record: Record,
    now: Stored,
    saved: Due,
    /// Whether `now` may have changed since the last save. Finding out takes a pass over all targets.
    is_touched: bool,
}

/// What [`Owed::withdraw`] needs to take back an [`Owed::add`].
pub(crate) struct AddedRefresh {
    target: String,
    cause: String,
    before: Option<RefreshKind>,
}

impl Owed {
    pub fn load(
        state: &StateDir,
        read_only: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StateError> {
        let record = Record { path: state.path().join("owed.json"), read_only };
        let now: Stored = record.load("a restart that was owed may be missed", warnings)?;
        Ok(Self { record, saved: now.due(), now, is_touched: false })
    }

    fn change(&mut self) -> &mut Stored {
        self.is_touched = true;
        &mut self.now
    }

    pub fn refresh(&self, target: &str) -> Option<Refresh> {
        let causes = self.now.refreshes.get(target)?;
        Some(Refresh {
            kind: causes.kind()?,
            causes: causes.strongest().map(|(cause, _)| cause.clone()).collect(),
        })
    }

    pub fn add(&mut self, target: String, cause: &str, kind: RefreshKind) -> AddedRefresh {
        let causes = self.change().refreshes.entry(target.clone()).or_default();
        let before = causes.kinds.get(cause).copied();
        causes.set(cause.to_owned(), before.max(Some(kind)));
        AddedRefresh { target, cause: cause.to_owned(), before }
    }

    /// Takes back the refreshes of a change that did not happen. What an earlier run owed for the
    /// same cause stays owed.
    pub fn withdraw(&mut self, refreshes: Vec<AddedRefresh>) {
        for AddedRefresh { target, cause, before } in refreshes.into_iter().rev() {
            self.change().refreshes.entry(target).or_default().set(cause, before);
        }
        self.now.refreshes.retain(|_, causes| causes.kind().is_some());
    }

    pub fn clear(&mut self, target: &str) {
        self.change().refreshes.remove(target);
    }

    /// Drops the refreshes of all other targets, and gives those targets.
    pub fn drop_all_but(&mut self, targets: &BTreeSet<String>) -> Vec<String> {
        let dropped = self.change().refreshes.extract_if(.., |target, _| !targets.contains(target));
        dropped.map(|(target, _)| target).collect()
    }

    pub fn is_owed_for(&self, cause: &str) -> bool {
        self.now.refreshes.values().any(|causes| causes.kinds.contains_key(cause))
    }

    pub fn systemd_reload(&self) -> bool {
        self.now.systemd_reload
    }

    pub fn set_systemd_reload(&mut self, owed: bool) {
        self.change().systemd_reload = owed;
    }

    pub fn relink(&mut self) -> &mut BTreeSet<String> {
        &mut self.change().relink
    }

    /// Saving costs nothing unless what is due has changed.
    pub fn save(&mut self) -> cm_system::Result<()> {
        if !self.is_touched || self.record.read_only {
            return Ok(());
        }
        let due = self.now.due();
        if due != self.saved {
            let stored = if due != Due::default() { Some(self.now.worth_saving()) } else { None };
            self.record.save(stored.as_ref())?;
            self.saved = due;
        }
        self.is_touched = false;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_does_not_grow_with_the_causes_and_keeps_the_restart_and_the_certificates() {
        let dir = tempfile::tempdir().unwrap();
        let state = StateDir::lock(dir.path()).unwrap();
        let load = || Owed::load(&state, false, &mut Vec::new()).unwrap();
        let mut owed = load();
        let mut add = |cause: &str, kind| owed.add("Service[a]".into(), cause, kind);
        for number in 0..1000 {
            add(&format!("Archive[/{number}]"), RefreshKind::Reload);
        }
        add("Certificate[/c]", RefreshKind::Reload);
        add("Unit[a]", RefreshKind::Restart);
        owed.save().unwrap();
        assert!(dir.path().join("owed.json").metadata().unwrap().len() < 1000);
        assert_eq!(load().refresh("Service[a]").unwrap().causes, ["Unit[a]"]);
        assert!(load().is_owed_for("Certificate[/c]"));
    }
}
