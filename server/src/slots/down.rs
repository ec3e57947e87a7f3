//! Why a member counts as down, and how that is put to a member that must wait.

use std::fmt;

use cm_catalog::NodeName;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Down<'a> {
    Starting(&'a NodeName),
    Changing(&'a NodeName),
    /// The member's slot has lapsed.
    Lost(&'a NodeName),
    Stopped(&'a NodeName),
    Unhealthy(&'a NodeName),
    /// The member has no fresh proof of health. It has no name if the group only counts its members.
    Unproven(Option<&'a NodeName>),
}

impl fmt::Display for Down<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting(name) => write!(f, "{name} is starting"),
            Self::Changing(name) => write!(f, "{name} has its turn"),
            Self::Lost(name) => write!(f, "{name} has not said how its change went"),
            Self::Stopped(name) => write!(f, "{name} is stopped"),
            Self::Unhealthy(name) => write!(f, "{name} is unhealthy"),
            Self::Unproven(name) => {
                write!(f, "{} has not proved its health", name.map_or("a member", NodeName::as_str))
            }
        }
    }
}

/// Proofs come and go with the rounds, so a missing one is named only if it is what decides.
pub(super) fn summary(mut down: Vec<Down>, limit: u32) -> String {
    const NAMED: usize = 3;
    let is_certain = |it: &Down| !matches!(it, Down::Unproven(_));
    if down.iter().copied().filter(is_certain).count() >= limit as usize {
        down.retain(is_certain);
    }
    down.dedup();
    let mut sentences: Vec<_> = down.iter().take(NAMED).map(Down::to_string).collect();
    if down.len() > NAMED {
        sentences.push(format!("{} more are down", down.len() - NAMED));
    }
    sentences.join(", and ")
}
