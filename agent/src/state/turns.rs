//! When each resource whose schedule has a period last had its turn.

use std::collections::{BTreeMap, BTreeSet};

use cm_catalog::{Catalog, Resource};
use jiff::{Timestamp, Zoned};
use serde::{Deserialize, Serialize};

use super::{Record, StateDir, StateError};

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    last_turns: BTreeMap<String, Timestamp>,
}

pub struct Turns {
    record: Record,
    stored: Stored,
    /// The start of the run stands for all of its turns, so that no answer changes during it.
    started: Timestamp,
    not_due: BTreeSet<String>,
    has_news: bool,
}

impl Turns {
    pub fn load(
        state: &StateDir,
        catalog: &Catalog,
        read_only: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StateError> {
        let record = Record { path: state.path().join("schedules.json"), read_only };
        let (stored, not_due) = Default::default();
        let mut turns =
            Self { record, stored, started: Timestamp::now(), not_due, has_news: false };
        let mut scheduled =
            catalog.resources.iter().filter_map(|it| Some((it, it.schedule.as_ref()?))).peekable();
        if scheduled.peek().is_none() {
            return Ok(turns);
        }
        let mut known: Stored = turns.record.load("each period starts afresh", warnings)?;
        let now = Zoned::new(turns.started, jiff::tz::TimeZone::system());
        for (resource, schedule) in scheduled {
            let name = resource.to_string();
            let last_turn = known.last_turns.remove(&name);
            turns.stored.last_turns.extend(last_turn.map(|time| (name.clone(), time)));
            if !schedule.is_due(&now, last_turn) {
                turns.not_due.insert(name);
            }
        }
        Ok(turns)
    }

    pub fn is_due(&self, resource: &Resource) -> bool {
        resource.schedule.is_none() || !self.not_due.contains(&resource.to_string())
    }

    pub fn note(&mut self, resource: &Resource) {
        if resource.schedule.as_ref().is_some_and(|it| it.has_period()) {
            self.stored.last_turns.insert(resource.to_string(), self.started);
            self.has_news = true;
        }
    }

    /// Writes the turns that are noted, if there is a new one.
    pub fn save(&mut self) -> cm_system::Result<()> {
        if std::mem::take(&mut self.has_news) {
            self.record.save(Some(&self.stored))
        } else {
            Ok(())
        }
    }
}
