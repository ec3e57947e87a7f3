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
    /// The resources that asked for it.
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

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    /// By target, then by cause.
    refreshes: BTreeMap<String, BTreeMap<String, RefreshKind>>,
    systemd_reload: bool,
    /// Units whose links are to be made anew before that reload.
    relink: BTreeSet<String>,
}

/// What has to be done, without the reasons. Only a change of this is worth a write.
type Due = (Vec<(String, Option<RefreshKind>)>, bool, BTreeSet<String>);

impl Stored {
    fn due(&self) -> Due {
        let refreshes = self.refreshes.iter();
        let kinds = refreshes.map(|(to, causes)| (to.clone(), causes.values().max().copied()));
        (kinds.collect(), self.systemd_reload, self.relink.clone())
    }
}

pub(crate) struct Owed {
    record: Record,
    now: Stored,
    saved: Due,
    /// Whether `now` may have changed since the last save. Finding out takes a pass over all causes.
    is_touched: bool,
}

/// What [`Owed::withdraw`] needs to take back an [`Owed::add`].
pub(crate) struct Debt {
    target: String,
    cause: String,
    before: Option<RefreshKind>,
}

impl Owed {
    pub fn load(
        state: &StateDir,
        frozen: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StateError> {
        let record = Record { path: state.path().join("owed.json"), frozen };
        let now: Stored = record.load("a restart that was owed may be missed", warnings)?;
        Ok(Self { record, saved: now.due(), now, is_touched: false })
    }

    fn change(&mut self) -> &mut Stored {
        self.is_touched = true;
        &mut self.now
    }

    pub fn refresh(&self, target: &str) -> Option<Refresh> {
        let causes = self.now.refreshes.get(target)?;
        let kind = *causes.values().max()?;
        let causes = causes.iter().filter(|(_, asked)| **asked == kind);
        Some(Refresh { kind, causes: causes.map(|(cause, _)| cause.clone()).collect() })
    }

    pub fn add(&mut self, target: String, cause: &str, kind: RefreshKind) -> Debt {
        let causes = self.change().refreshes.entry(target.clone()).or_default();
        let before = causes.get(cause).copied();
        causes.insert(cause.to_owned(), before.map_or(kind, |before| before.max(kind)));
        Debt { target, cause: cause.to_owned(), before }
    }

    /// The change did not happen. What an earlier run owed for the same cause stays owed.
    pub fn withdraw(&mut self, debts: Vec<Debt>) {
        for Debt { target, cause, before } in debts.into_iter().rev() {
            let causes = self.change().refreshes.entry(target).or_default();
            match before {
                Some(kind) => causes.insert(cause, kind),
                None => causes.remove(&cause),
            };
        }
        self.now.refreshes.retain(|_, causes| !causes.is_empty());
    }

    pub fn clear(&mut self, target: &str) {
        self.change().refreshes.remove(target);
    }

    /// Gives the targets that it dropped.
    pub fn drop_all_but(&mut self, targets: &BTreeSet<String>) -> Vec<String> {
        let dropped = self.change().refreshes.extract_if(.., |target, _| !targets.contains(target));
        dropped.map(|(target, _)| target).collect()
    }

    pub fn is_owed_for(&self, cause: &str) -> bool {
        self.now.refreshes.values().any(|causes| causes.contains_key(cause))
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

    /// Costs nothing unless what is due has changed.
    pub fn save(&mut self) -> cm_system::Result<()> {
        if !self.is_touched || self.record.frozen {
            return Ok(());
        }
        let due = self.now.due();
        if due != self.saved {
            self.record.save(Some(&self.now).filter(|_| due != Due::default()))?;
            self.saved = due;
        }
        self.is_touched = false;
        Ok(())
    }
}
