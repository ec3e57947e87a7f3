//! Reads the status of a kind that cm has no rule for, by the conventions of controllers.

use serde_json::Value;

use super::{items, text};

/// Where an object has one of these conditions, it sums up most others.
const SUMMARIES: [&str; 2] = ["Ready", "Available"];
/// These conditions count even beside a summary, which may still describe an earlier `spec`.
const BESIDE_A_SUMMARY: [&str; 7] =
    ["Accepted", "Programmed", "ResolvedRefs", "Synced", "Degraded", "Reconciling", "Stalled"];
/// A condition with one of these words in its name reports trouble, or unfinished work, by being
/// true.
const TROUBLE: [&str; 23] = [
    "Conflict",
    "Conflicted",
    "Dangling",
    "Degraded",
    "Deleting",
    "Denied",
    "Error",
    "Errored",
    "Errors",
    "Failed",
    "Failing",
    "Failure",
    "Invalid",
    "Missing",
    "Not",
    "Pending",
    "Pressure",
    "Reconciling",
    "Stalled",
    "Terminating",
    "Unavailable",
    "Unhealthy",
    "Updating",
];
/// A healthy object may have these conditions either way.
const NEUTRAL: [&str; 10] = [
    "Deprecated",
    "Disabled",
    "DisruptionAllowed",
    "Overlapping",
    "Paused",
    "Progressing",
    "ScalingLimited",
    "Suspended",
    "Upgradeable",
    "Warning",
];
/// A `phase` or `state` with one of these in it, in any case, is not the end of the work.
const UNFINISHED: [&str; 17] = [
    "creating",
    "degraded",
    "deleting",
    "error",
    "fail",
    "initializing",
    "installing",
    "invalid",
    "notready",
    "pending",
    "progress",
    "provisioning",
    "starting",
    "terminating",
    "unknown",
    "updating",
    "waiting",
];

/// Why `status` does not say that the `generation` of its object is ready. It gives a condition's
/// reason and never its message, which may quote a secret.
pub fn objection(status: &Value, generation: u64) -> Option<String> {
    let conditions = items(&status["conditions"]);
    let has_summary = conditions.iter().any(|it| SUMMARIES.contains(&name(it)));
    let counts = |condition: &&Value| match name(condition) {
        name if has_summary => SUMMARIES.contains(&name) || BESIDE_A_SUMMARY.contains(&name),
        name => !has_word(name, &NEUTRAL),
    };
    let of_conditions = conditions.iter().filter(counts).find_map(|it| unmet(it, generation));
    if has_summary {
        return of_conditions;
    }
    of_conditions.or_else(|| of_fields(status)).or_else(|| of_parts(status, generation))
}

/// Whether a status, or one of its conditions, says that it describes an earlier generation.
pub fn is_stale(said: &Value, generation: u64) -> bool {
    let seen = &said["observedGeneration"];
    // Some controllers write the number as text.
    seen.as_u64().or_else(|| seen.as_str()?.parse().ok()).is_some_and(|seen| seen < generation)
}

fn name(condition: &Value) -> &str {
    text(condition, "type").unwrap_or_default()
}

/// `NotReady` has the word `Not`, and `Notified` does not.
fn has_word(name: &str, words: &[&str]) -> bool {
    let mut rests = words.iter().flat_map(|word| name.split(word).skip(1));
    rests.any(|rest| !rest.starts_with(char::is_lowercase))
}

fn unmet(condition: &Value, generation: u64) -> Option<String> {
    let (name, state) = (name(condition), text(condition, "status")?);
    let is_met = if has_word(name, &TROUBLE) { state != "True" } else { state == "True" };
    if !is_met {
        let reason = text(condition, "reason").map(|it| format!(" ({it})")).unwrap_or_default();
        return Some(format!("its condition {name} is {state}{reason}"));
    }
    // A controller may leave a condition of past trouble as it is.
    let is_outdated = state == "True" && is_stale(condition, generation);
    if is_outdated { Some(format!("its condition {name} is from before the change")) } else { None }
}

/// Kinds from before conditions were usual have a flag, or a word for their state.
fn of_fields(status: &Value) -> Option<String> {
    if let Some(flag) = ["ready", "readyToUse"].into_iter().find(|key| status[key] == false) {
        return Some(format!("its `{flag}` is false"));
    }
    let states = [
        ("phase", text(status, "phase")),
        ("state", text(status, "state")),
        ("health", text(&status["health"], "status")),
    ];
    states.into_iter().find_map(|(what, state)| {
        let state =
            state.filter(|it| UNFINISHED.iter().any(|word| it.to_lowercase().contains(word)))?;
        Some(format!("its {what} is {state}"))
    })
}

/// The Gateway API has conditions for each listener of a gateway, and for each gateway of a route
/// or a policy.
fn of_parts(status: &Value, generation: u64) -> Option<String> {
    let mut parts = ["listeners", "parents", "ancestors"].iter().flat_map(|it| items(&status[it]));
    parts.find_map(|part| {
        let why = objection(part, generation)?;
        let mut names = [part, &part["parentRef"], &part["ancestorRef"]].into_iter();
        Some(match names.find_map(|it| text(it, "name")) {
            Some(name) => format!("for {name}, {why}"),
            None => why,
        })
    })
}
