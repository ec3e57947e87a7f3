//! `cm rollout`: the groups whose members take turns to restart.

use std::process::ExitCode;

use cm_api::{RolloutMember, RolloutState, RolloutStatus};
use cm_catalog::printable;
use cm_client::Admin;

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::server::ServerArgs;

/// Show, pause or resume the rolling restarts of clustered services
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each group's members, who waits for whom, and why a rollout has halted
    Status {
        #[command(flatten)]
        which: GroupArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Grant no more slots. A member that holds one finishes
    Pause(GroupArgs),
    /// End a pause, or try a halted change again
    Resume(GroupArgs),
}

#[derive(clap::Args)]
struct GroupArgs {
    /// The group. `pause` and `resume` need it if there are several
    group: Option<String>,
    /// Only the groups of this environment
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
}

pub fn run(args: Args) -> Outcome {
    let admin = args.server.connect()?;
    let (which, action) = match args.command {
        Command::Status { which, json: true } => return listing::print_json(&which.find(&admin)?),
        Command::Status { which, .. } => {
            let groups: Vec<_> = which.find(&admin)?.into_iter().map(describe).collect();
            if groups.is_empty() {
                say!("no service with `rollout` has run yet");
            }
            return listing::print(&groups.join("\n"));
        }
        Command::Pause(which) => (which, "pause"),
        Command::Resume(which) => (which, "resume"),
    };
    let groups = which.find(&admin)?;
    let [before] = &groups[..] else {
        return Err(Failure::new(match names(&groups) {
            names if names.is_empty() => format!("there is no rollout group to {action}"),
            names => format!("name the group to {action}, and if need be --environment: {names}"),
        }));
    };
    let after = admin.control_rollout(before, action)?;
    let what = match (after.paused, before.state) {
        (Some(_), _) => "is paused: `cm rollout resume` lets it go on",
        (None, RolloutState::Halted) => "is resumed: its members try the change again",
        (None, RolloutState::Paused) => "is resumed",
        (None, _) => "was neither paused nor halted",
    };
    say!("{} in {} {what}", after.group, after.environment);
    Ok(ExitCode::SUCCESS)
}

impl GroupArgs {
    fn find(&self, admin: &Admin) -> Outcome<Vec<RolloutStatus>> {
        let fits = |asked: &Option<String>, name: &str| asked.as_ref().is_none_or(|it| it == name);
        let (found, others): (Vec<_>, Vec<_>) = admin.rollouts()?.into_iter().partition(|it| {
            fits(&self.group, &it.group) && fits(&self.environment, &it.environment)
        });
        if found.is_empty() && (self.group.is_some() || self.environment.is_some()) {
            let known = if others.is_empty() { "none".into() } else { names(&others) };
            return Err(Failure::new(format!("no rollout group fits; the server knows {known}")));
        }
        Ok(found)
    }
}

/// Returns a line about the group for `cm nodes`, unless the group is idle.
pub fn note(status: &RolloutStatus) -> Option<String> {
    let what = match (&status.halted, status.state) {
        (Some(halt), _) => format!("halted, as {} failed: {}", halt.node, printable(&halt.reason)),
        (None, RolloutState::Idle) => return None,
        (None, RolloutState::Paused) => "paused".into(),
        (None, _) => "under way: see `cm rollout status`".into(),
    };
    Some(format!("the rollout of {} in {} is {what}", status.group, status.environment))
}

fn names(groups: &[RolloutStatus]) -> String {
    let names = groups.iter().map(|it| format!("{} in {}", it.group, it.environment));
    names.collect::<Vec<_>>().join(", ")
}

fn describe(status: RolloutStatus) -> String {
    let RolloutStatus { group, environment, state, healthy, total, .. } = &status;
    let mut text = format!("{group} in {environment}: {state}, {healthy} of {total} healthy\n");
    if let Some(halt) = &status.halted {
        text += &format!(
            "{} failed {} on revision {}: {}\nDeploy a fix, or try again with `cm rollout resume {group}`.\n",
            halt.node,
            listing::ago(halt.since),
            printable(&listing::short(Some(&halt.revision))),
            printable(&halt.reason),
        );
    }
    if let Some(pause) = &status.paused {
        text += &format!("Paused {} by {}.\n", listing::ago(pause.since), pause.by);
    }
    let header = ["MEMBER", "HEALTH", "CHECKED", "ACTIVITY"];
    text + &listing::table(header, status.members.into_iter().map(row))
}

fn row(member: RolloutMember) -> [String; 4] {
    let since = member.since.map(|since| format!(" since {}", listing::ago(since)));
    let reason = member.reason.map(|reason| format!(": {reason}"));
    [
        member.name.to_string(),
        member.health.to_string(),
        member.checked.map_or("never".into(), listing::ago),
        format!("{}{}{}", member.activity, since.unwrap_or_default(), reason.unwrap_or_default()),
    ]
}
