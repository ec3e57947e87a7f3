//! A group, as operators see it.

use cm_api::{Activity, Condition, HEALTH_SHOWN_FOR, RolloutMember, RolloutState, RolloutStatus};
use cm_catalog::NodeName;
use cm_catalog::types::Members;
use jiff::Timestamp;

use super::group::Member;
use super::is_within;
use super::{Group, GroupId};

impl Group {
    pub fn status(mut self, id: GroupId, now: Timestamp) -> RolloutStatus {
        self.lapse(now);
        let listed = self.members.names();
        let is_member = |name: &NodeName, member: &Member| {
            let mut listed = listed.iter();
            member.slot.is_some()
                || listed.len() == 0
                || listed.any(|it| Members::stands_for(it, name))
        };
        let known = self.nodes.iter().filter(|(name, member)| is_member(name, member));
        let unheard =
            listed.iter().filter(|it| !self.nodes.keys().any(|name| Members::stands_for(it, name)));
        let nobody = Member::default();
        let all = known.chain(unheard.map(|name| (name, &nobody)));
        let mut members: Vec<_> = all.map(|(name, member)| describe(name, member, now)).collect();
        members.sort_by(|a, b| a.name.cmp(&b.name));
        let state = match (&self.halt, &self.paused) {
            (Some(_), _) => RolloutState::Halted,
            (_, Some(_)) => RolloutState::Paused,
            _ if members.iter().any(|it| it.activity != Activity::Idle) => RolloutState::Rolling,
            _ => RolloutState::Idle,
        };
        RolloutStatus {
            environment: id.environment,
            group: id.name,
            state,
            max_unavailable: self.max_unavailable,
            healthy: members.iter().filter(|it| it.health == Condition::Healthy).count(),
            total: members.len().max(self.members.count()),
            paused: self.paused,
            halted: self.halt.map(|halt| halt.shown),
            members,
        }
    }
}

fn describe(name: &NodeName, member: &Member, now: Timestamp) -> RolloutMember {
    let recent = member.found.filter(|(_, at)| is_within(HEALTH_SHOWN_FOR, *at, now));
    let (activity, since) = match (member.held(), &member.waiting, &member.slot) {
        (Some(slot), ..) if slot.starting => (Activity::Starting, Some(slot.since)),
        (Some(slot), ..) => (Activity::Changing, Some(slot.since)),
        (None, Some(waiting), _) => (Activity::Waiting, Some(waiting.since)),
        (None, None, Some(lapsed)) => (Activity::Lost, Some(lapsed.renewed)),
        (None, None, None) => (Activity::Idle, None),
    };
    // A probe between two crashes says little of a member whose change nobody has watched.
    let recent = recent.filter(|it| activity != Activity::Lost || it.0 != Condition::Healthy);
    let relapse = member.relapsed.map(|_| "it failed after its last change".to_owned());
    RolloutMember {
        name: name.clone(),
        health: recent.map_or(Condition::Unknown, |it| it.0),
        checked: member.found.map(|it| it.1),
        activity,
        since,
        reason: member.waiting.as_ref().map(|it| it.reason.clone()).or(relapse),
    }
}
