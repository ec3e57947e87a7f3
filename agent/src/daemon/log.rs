//! What the daemon says of its runs. The `CM_` fields are for `journalctl` to select by.

use cm_catalog::Report;
use cm_catalog::report::{Event, Outcome, Status};

use super::journal::{Priority, SystemJournal};
use crate::change::Sign;
use crate::engine::Observer;
use crate::output;
use crate::session::{Cause, Failure};

pub struct Log(SystemJournal);

impl Log {
    pub fn open() -> Self {
        Self(SystemJournal::open())
    }

    pub fn say(&self, priority: Priority, message: &str) {
        self.0.entry(priority, message, &[]);
    }

    pub fn no_run(&self, failure: &Failure) {
        match failure.cause {
            Cause::Disabled | Cause::Busy => self.say(Priority::Notice, &failure.summary()),
            _ => failure.diagnostics.iter().for_each(|d| self.say(Priority::Error, &d.to_string())),
        }
    }

    /// Logs the end of a run, and gives its summary.
    pub fn report(&self, report: &Report) -> String {
        let status = report.status.to_string();
        let fields = [
            ("CM_RUN", report.id.as_str()),
            ("CM_REVISION", report.revision.as_deref().unwrap_or_default()),
            ("CM_STATUS", status.as_str()),
        ];
        let note = |priority, message: String| self.0.entry(priority, &message, &fields[..2]);
        report.errors.iter().for_each(|error| note(Priority::Error, error.to_string()));
        report.warnings.iter().for_each(|text| note(Priority::Warning, format!("warning: {text}")));
        if let Some(why) = &report.cached_catalog {
            note(Priority::Warning, format!("warning: the cached catalog was used: {why}"));
        }
        for orphan in &report.orphans {
            note(Priority::Info, format!("orphan: {orphan} has left the catalog"));
        }
        let summary = match report.errors.is_empty() {
            true => output::summary(report),
            false => "the run applied nothing".into(),
        };
        let priority =
            if report.status == Status::Failed { Priority::Error } else { Priority::Info };
        self.0.entry(priority, &summary, &fields);
        summary
    }
}

impl Observer for Log {
    /// Logs the event without its diff: more people can read the journal than the files.
    fn event(&mut self, event: &Event, sign: Sign, _diff: Option<&str>) {
        let (priority, outcome) = match event.outcome {
            Outcome::Failed => (Priority::Error, "failed"),
            Outcome::Skipped => (Priority::Warning, "skipped"),
            Outcome::Changed => (Priority::Notice, "changed"),
            Outcome::WouldChange => (Priority::Notice, "would_change"),
            Outcome::Pending => (Priority::Notice, "pending"),
            Outcome::Notice => (Priority::Info, "notice"),
        };
        let fields = [
            ("CM_RESOURCE", event.resource.as_str()),
            ("CM_OUTCOME", outcome),
            ("CM_POSITION", event.position.as_str()),
        ];
        self.0.entry(priority, &output::line(event, sign), &fields);
    }

    fn waiting(&mut self, why: &str) {
        self.0.entry(Priority::Notice, &output::printable(why), &[]);
    }
}
