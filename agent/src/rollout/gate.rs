//! Keeps a run from restarting a member of a rollout group out of turn.
//!
//! Invariants: nothing that would restart a running member begins unless the server granted that,
//! on fresh proof, moments before. A member that was running ends the run healthy on its new files,
//! or back on its old ones; if the run is killed, the next run finishes that from the journal.

use cm_catalog::types::{Attributes, Service};

use super::member::GroupMember;
use super::{GateDecision, GroupStatus, health};
use crate::change::Verdict;
use crate::error::Result;
use crate::host::Reader;
use crate::options::{Coordination, Options};

pub(crate) struct RolloutGate<'a> {
    host: &'a Reader<'a>,
    options: &'a Options,
    /// The node's services that are in a group. There are none under noop, or without coordination.
    members: Vec<GroupMember<'a>>,
    /// The resources that were held back.
    held: Vec<usize>,
    has_other_trouble: bool,
}

impl<'a> RolloutGate<'a> {
    pub fn new(host: &'a Reader<'a>, options: &'a Options) -> Result<Self> {
        let mut members = Vec::new();
        for it in host.context.catalog().memberships() {
            if matches!(options.coordination, Coordination::Alone) {
                host.messages.warn(format!(
                    "{} is uncoordinated: without a server it restarts at once, whatever the rest \
                     of the rollout group {} is doing, so apply to one member at a time",
                    host.context.catalog().resources[it.service],
                    it.rollout.group_name()
                ));
            } else if !options.noop {
                members.extend(GroupMember::new(host, options, it)?);
            }
        }
        Ok(Self { host, options, members, held: Vec::new(), has_other_trouble: false })
    }

    /// Finishes the rollbacks that an earlier run could not. Gives services and their verdicts.
    pub fn recover(&mut self) -> Vec<(usize, Verdict)> {
        self.members.iter_mut().filter_map(|it| Some((it.index(), it.recover()?))).collect()
    }

    pub fn guards(&self, resource: usize) -> bool {
        self.members.iter().any(|member| member.guards(resource))
    }

    /// Decides whether a change to this resource may be made now. It may wait for a slot first.
    pub fn admit(&mut self, resource: usize, disrupts: bool) -> GateDecision {
        let mut admission = GateDecision::Free;
        for member in self.members.iter_mut().filter(|it| disrupts && it.guards(resource)) {
            match member.admit() {
                GateDecision::Free => {}
                GateDecision::Granted => admission = GateDecision::Granted,
                held @ GateDecision::Held(_) => {
                    self.held.push(resource);
                    return held;
                }
            }
        }
        admission
    }

    /// Notes, durably, the change that is about to be made.
    pub fn begin(&mut self, resource: usize, disrupts: bool) -> Result<()> {
        if self.members.is_empty() {
            return Ok(());
        }
        let concerned = self.members.iter().filter(|it| it.guards(resource));
        let journals = concerned.map(|it| it.begin(resource, disrupts)).collect::<Result<_>>()?;
        self.host.files().record_files_in(journals);
        Ok(())
    }

    /// Revises the verdict on a service by its health.
    pub fn review(&mut self, resource: usize, verdict: Verdict) -> Verdict {
        let declared = &self.host.context.catalog().resources[resource];
        if !self.members.is_empty() {
            self.host.files().record_files_in(Vec::new());
        }
        let verdict = match &declared.attributes {
            Attributes::Service(service) if !self.options.noop && !declared.noop => {
                match self.members.iter_mut().find(|it| it.index() == resource) {
                    Some(member) => member.review(verdict),
                    None => {
                        let unit = Service::unit_name(&declared.title);
                        health::judge(self.host, &unit, service, verdict).0
                    }
                }
            }
            _ => verdict,
        };
        self.has_other_trouble |= matches!(
            verdict,
            Verdict::Failed(_) | Verdict::Applied(crate::change::Applied::Pending(_))
        );
        verdict
    }

    /// Whether this is a member that is down, and only waits for changes that are held back. It
    /// is then started on the files that it has.
    pub fn starts_regardless(&self, resource: usize) -> bool {
        !self.held.is_empty()
            && !self.has_other_trouble
            && self.members.iter().any(|it| it.index() == resource && it.can_start_as_it_is())
    }

    /// Ends the changes that are still open. `settled` says which resources are as declared.
    pub fn close(&mut self, settled: &[bool]) -> Vec<(usize, Verdict)> {
        self.members.iter_mut().filter_map(|it| Some((it.index(), it.close(settled)?))).collect()
    }

    /// Waits while other members need this node's health reports, or take the change that it has
    /// made.
    pub fn stay(&mut self) -> Vec<(usize, Verdict)> {
        self.members.iter_mut().filter_map(|it| Some((it.index(), it.stay()?))).collect()
    }

    pub fn leave(&mut self) -> Vec<GroupStatus> {
        self.members.drain(..).filter_map(GroupMember::leave).collect()
    }
}
