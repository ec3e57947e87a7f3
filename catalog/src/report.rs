//! What one run did.
//!
//! Invariant: a report holds no secret and no hash of content, and a diff only by a setting. A reader
//! ignores fields that it does not know, so agents and servers can be upgraded in either order.

use std::fmt;

use cm_diagnostic::Diagnostic;
use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Report {
    /// The version of the report's JSON form. It grows only if a field changes its meaning.
    #[serde(deserialize_with = "known_format")]
    pub format: u32,
    /// A random id, so that a report which is sent twice is stored once.
    pub id: String,
    pub status: Status,
    pub noop: bool,
    /// When the run began, by the node's clock.
    pub started: Timestamp,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timings: Option<Timings>,
    #[serde(default)]
    pub agent_version: String,
    /// The catalog's environment. Like `revision`, it is missing if the server compiled nothing for
    /// the run.
    pub environment: Option<String>,
    pub revision: Option<String>,
    #[serde(default)]
    pub counts: Counts,
    /// An event for each resource that was not in sync, in the order of the run.
    #[serde(default)]
    pub events: Vec<Event>,
    /// Why nothing was applied at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Why the node's cached catalog was applied instead of a fresh one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_catalog: Option<String>,
    /// True if the run was told to stop before it reached its last resource.
    #[serde(default)]
    pub interrupted: bool,
    /// Resources that an earlier catalog had and this one has not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub orphans: Vec<String>,
    /// What started the run, unless that was the schedule or a person at the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    /// The flags that left resources out of the run, such as `--tags app`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// True if the server answered, and gave no catalog, so the run was on the cached one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub catalog_refused: bool,
    /// True if the run only tried out an environment that is not the node's usual one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trial: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Trigger {
    #[display("push")]
    Push,
    /// The run only repaired what had drifted.
    #[display("drift")]
    Drift,
    /// A trigger that a later version adds.
    #[display("other")]
    #[serde(other)]
    Other,
}

/// Where a run's time went. What is not spent on facts or on getting the catalog is spent on
/// applying it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Timings {
    pub facts_ms: u64,
    /// The time spent on connecting to the server, and getting the catalog.
    pub catalog_ms: u64,
    /// Each resource type that took a millisecond or more. Both lists have the longest first.
    pub types: Vec<Lap>,
    pub slowest: Vec<Lap>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Lap {
    pub name: String,
    pub ms: u64,
}

/// How a run ended. Under noop, `changed` means that a real run would have changed something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Status {
    #[display("unchanged")]
    Unchanged,
    #[display("changed")]
    Changed,
    #[display("pending")]
    Pending,
    #[display("failed")]
    Failed,
}

/// Numbers of resources. `total` is all that the run looked at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counts {
    pub total: u32,
    pub changed: u32,
    pub would_change: u32,
    pub pending: u32,
    pub skipped: u32,
    pub failed: u32,
    /// The resources that `--tags` or `--skip-tags` kept the run from looking at.
    #[serde(skip_serializing_if = "is_zero")]
    pub left_out: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Event {
    /// A reference, such as `File[/etc/motd]`.
    pub resource: String,
    pub outcome: Outcome,
    /// What was done, or would be, or was tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Step>,
    /// Why the resource failed, waits or was skipped; or a notice's text; or output that was asked
    /// for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The change's diff, which only an agent with `report_diffs` sends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The `file:line` of the resource's declaration.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub position: String,
    /// The other nodes whose exports or facts the resource was made from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<crate::NodeName>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Outcome {
    Changed,
    WouldChange,
    /// The change is under way, or waits for a resource that is.
    Pending,
    /// The resource depends on one that failed.
    Skipped,
    Failed,
    /// The event is only a message. This also stands for any outcome that a later version adds.
    #[serde(other)]
    Notice,
}

/// One part of a change, which `cm` shows as `mode 0644 -> 0600`, `restart (for File[/etc/x])` or `remove`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Step {
    /// An attribute's name, or a verb.
    pub what: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Step {
    pub fn action(what: impl Into<String>) -> Self {
        Self { what: what.into(), ..Self::default() }
    }

    /// An attribute that had no value before.
    pub fn set(what: impl Into<String>, to: impl ToString) -> Self {
        Self { to: Some(to.to_string()), ..Self::action(what) }
    }

    pub fn update(what: impl Into<String>, from: impl ToString, to: impl ToString) -> Self {
        Self { from: Some(from.to_string()), ..Self::set(what, to) }
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        if let Some(from) = &self.from {
            write!(f, " {from} ->")?;
        }
        if let Some(to) = &self.to {
            write!(f, " {to}")?;
        }
        self.note.iter().try_for_each(|note| write!(f, " ({note})"))
    }
}

fn known_format<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        format if format <= Report::FORMAT => Ok(format),
        format => Err(serde::de::Error::custom(format_args!(
            "the report has format {format}, from a later version of cm: upgrade the server and cm"
        ))),
    }
}

impl Report {
    pub const FORMAT: u32 = 1;

    /// The report of a run that has done nothing yet.
    pub fn new(id: String, started: Timestamp, noop: bool) -> Self {
        Self {
            format: Self::FORMAT,
            id,
            status: Status::Unchanged,
            noop,
            started,
            duration_ms: 0,
            timings: None,
            agent_version: env!("CARGO_PKG_VERSION").into(),
            environment: None,
            revision: None,
            counts: Counts::default(),
            events: Vec::new(),
            errors: Vec::new(),
            warnings: Vec::new(),
            cached_catalog: None,
            interrupted: false,
            orphans: Vec::new(),
            trigger: None,
            selection: None,
            trial: false,
            catalog_refused: false,
        }
    }

    /// Adds an event and counts it.
    pub fn record(&mut self, event: Event) {
        let counts = &mut self.counts;
        match event.outcome {
            Outcome::Changed => counts.changed += 1,
            Outcome::WouldChange => counts.would_change += 1,
            Outcome::Pending => counts.pending += 1,
            Outcome::Skipped => counts.skipped += 1,
            Outcome::Failed => counts.failed += 1,
            Outcome::Notice => {}
        }
        self.events.push(event);
    }

    /// Sets the status from all that was recorded.
    pub fn conclude(&mut self) {
        let Counts { changed, would_change, pending, failed, .. } = self.counts;
        self.status = if failed > 0 || self.interrupted || !self.errors.is_empty() {
            Status::Failed
        } else if pending > 0 {
            Status::Pending
        } else if changed > 0 || self.noop && would_change > 0 {
            Status::Changed
        } else {
            Status::Unchanged
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_later_agents_report_is_read() {
        let report: Report = serde_json::from_value(json!({
            "format": 1, "id": "1", "status": "changed", "noop": false, "novel": true,
            "started": "2026-01-01T00:00:00Z", "duration_ms": 5,
            "counts": {"total": 2, "rolled_back": 1},
            "events": [{"resource": "File[/a]", "outcome": "rolled_back",
                        "changes": [{"what": "mode", "from": "0644", "to": "0600", "novel": 1}]}],
        }))
        .unwrap();
        assert_eq!(report.counts.total, 2);
        assert_eq!(report.events[0].outcome, Outcome::Notice);
        assert_eq!(report.events[0].changes[0].to_string(), "mode 0644 -> 0600");
    }
}
