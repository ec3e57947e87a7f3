//! What a service needs, given how it is found. Nothing here touches the host.

use cm_catalog::report::Step;
use cm_catalog::types::{Service, ServiceEnsure};

use super::boot::BootChange;
use crate::change::{Description, Sign};
use crate::converge::Change;
use crate::error::{Error, Result};
use crate::host::systemd::Job;
use crate::state::{Refresh, RefreshKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Loaded,
    Missing,
    Masked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Running,
    /// The unit's start job is under way.
    Starting,
    Stopping,
    /// The unit has failed, or is waiting to be started again after that.
    Crashed,
    /// A oneshot service that has done its work.
    Finished,
    Stopped,
}

pub struct Found {
    pub unit: String,
    pub presence: Presence,
    pub activity: Activity,
    /// True if the unit is not at rest, so that stopping it would do something.
    pub is_busy: bool,
    /// What it takes to make `enable` true.
    pub switch: Option<BootChange>,
    pub can_reload: bool,
    /// The units that have to be stopped before its job.
    pub stop_first: Vec<String>,
}

pub struct ServiceChange {
    pub unit: String,
    pub unmask: bool,
    pub switch: Option<BootChange>,
    pub stop_first: Vec<String>,
    pub job: Option<Job>,
    pub mask: bool,
    note: Option<String>,
}

impl Change for ServiceChange {
    fn describe(&self) -> Description {
        let mut steps = Vec::new();
        if self.unmask {
            steps.push(Step::action("unmask"));
        }
        steps.extend(self.switch.as_ref().map(BootChange::step));
        steps.extend(self.stop_first.iter().map(|unit| Step::set("stop", unit)));
        let job = |job: Job| Step { note: self.note.clone(), ..Step::action(job.to_string()) };
        steps.extend(self.job.map(job));
        if self.mask {
            steps.push(Step::action("mask"));
        }
        Description::new(Sign::Update, steps)
    }
}

pub fn decide(
    service: &Service,
    refresh: Option<&Refresh>,
    found: Found,
) -> Result<Option<ServiceChange>> {
    let is_wanted = service.is_wanted();
    if is_wanted && found.presence == Presence::Missing {
        return Err(Error::missing(format!(
            "there is no unit {}: declare it with `unit`, or require the package that has it",
            found.unit
        )));
    }
    let unmask = is_wanted && found.presence == Presence::Masked;
    let mask = service.mask == Some(true) && found.presence != Presence::Masked;
    let is_usable = unmask || found.presence == Presence::Loaded;
    let refresh = if is_usable { refresh } else { None };
    let (job, note) = job(service.ensure, refresh, &found).unzip();
    let Found { unit, switch, stop_first, .. } = found;
    let is_needed = unmask || mask || switch.is_some() || job.is_some();
    Ok(if is_needed {
        Some(ServiceChange { unit, unmask, switch, stop_first, job, mask, note: note.flatten() })
    } else {
        None
    })
}

pub fn job(
    ensure: Option<ServiceEnsure>,
    refresh: Option<&Refresh>,
    found: &Found,
) -> Option<(Job, Option<String>)> {
    use Activity::{Crashed, Finished, Running, Starting, Stopped, Stopping};
    let reason = refresh.map(Refresh::reason);
    match (ensure, found.activity, refresh.map(|refresh| refresh.kind)) {
        (Some(ServiceEnsure::Stopped), ..) => {
            if found.is_busy {
                Some((Job::Stop, None))
            } else {
                None
            }
        }
        (_, Running, Some(RefreshKind::Reload)) if found.can_reload => Some((Job::Reload, reason)),
        (_, Running, Some(RefreshKind::Reload)) => {
            Some((Job::Restart, reason.map(|reason| format!("{reason}; it cannot reload"))))
        }
        // A service that is still starting may have read its configuration already.
        (_, Running | Starting, Some(_)) => Some((Job::Restart, reason)),
        // Nobody chose to stop the service, and an earlier restart may be what brought it down.
        (None, Crashed, Some(_)) | (Some(_), Finished, Some(_)) => Some((Job::Start, reason)),
        (None, ..) | (Some(_), Running | Finished, None) => None,
        (Some(_), Starting, None) => Some((Job::Start, Some("under way already".into()))),
        (Some(_), Stopping | Crashed | Stopped, _) => Some((Job::Start, None)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refresh_restarts_only_what_runs_and_should() {
        use Activity::{Crashed, Finished, Running, Starting, Stopped};
        use RefreshKind::{Reload, Restart};
        let (run, stop) = (Some(ServiceEnsure::Running), Some(ServiceEnsure::Stopped));
        for (ensure, activity, refresh, wanted) in [
            (run, Running, None, None),
            (run, Running, Some(Restart), Some(Job::Restart)),
            (run, Running, Some(Reload), Some(Job::Reload)),
            (run, Starting, None, Some(Job::Start)),
            (run, Starting, Some(Reload), Some(Job::Restart)),
            (run, Stopped, Some(Restart), Some(Job::Start)),
            (run, Stopped, Some(Reload), Some(Job::Start)),
            (run, Finished, None, None),
            (run, Finished, Some(Restart), Some(Job::Start)),
            (stop, Stopped, Some(Restart), None),
            (stop, Running, Some(Restart), Some(Job::Stop)),
            (None, Stopped, Some(Restart), None),
            (None, Crashed, None, None),
            (None, Crashed, Some(Restart), Some(Job::Start)),
            (None, Running, Some(Restart), Some(Job::Restart)),
        ] {
            let found = Found {
                unit: "app.service".into(),
                presence: Presence::Loaded,
                activity,
                is_busy: matches!(activity, Running | Starting),
                switch: None,
                can_reload: true,
                stop_first: Vec::new(),
            };
            let refresh = refresh.map(|kind| Refresh { kind, causes: Vec::new() });
            let service = Service { ensure, enable: Some(true), ..Service::default() };
            let change = decide(&service, refresh.as_ref(), found).unwrap();
            assert_eq!(change.and_then(|it| it.job), wanted, "{ensure:?} {activity:?} {refresh:?}");
        }
    }
}
