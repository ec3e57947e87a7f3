//! `cm deploy`: has the server serve its repo's present content, or an earlier revision.

use std::process::ExitCode;

use cm_api::{DeployOutcome, DeployRequest, DeployResult, Deployed, Push};
use cm_catalog::printable;
use cm_diagnostic::Diagnostic;

use crate::failure::Outcome;
use crate::listing::{self, short};
use crate::pushing::{self, PushArgs};
use crate::server::ServerArgs;
use crate::snippet;

/// Have the server serve its repo's present content; exits 2 if that is refused
#[derive(clap::Args)]
#[command(mut_group("pace", |group| group.requires("run")))]
pub struct Args {
    /// The environment [default: all of them]
    environment: Option<String>,
    /// Put back the revision that was served before, and hold it there until the next `cm deploy`
    #[arg(long, requires = "environment")]
    rollback: bool,
    /// Serve this commit, and hold it there until the next `cm deploy`
    #[arg(long, value_name = "COMMIT", requires = "environment", conflicts_with = "rollback")]
    revision: Option<String>,
    /// Then have the nodes whose catalogs changed run now, as `cm run` does; exits 1 if one fails
    #[arg(long)]
    run: bool,
    /// Print what became of each environment, and of the runs, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pace: PushArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(serde::Serialize)]
struct JsonOutput {
    #[serde(flatten)]
    deployed: Deployed,
    #[serde(skip_serializing_if = "Option::is_none")]
    push: Option<Push>,
}

pub fn run(Args { environment, rollback, revision, run, json, pace, server }: Args) -> Outcome {
    let (holds, admin) = (rollback || revision.is_some(), server.connect()?);
    if pace.is_noop() {
        say!(
            "this deploys for real, and daemons will apply it: --noop is only for the runs that follow"
        );
        say!("`cm plan` shows what a change would do without deploying it");
    }
    let deployed = admin.deploy(&DeployRequest { environment, revision, rollback })?;
    if !json {
        deployed.environments.iter().for_each(|outcome| print_outcome(outcome, holds));
    }
    let with = |result| deployed.environments.iter().filter(move |it| it.result == result);
    let refused = with(DeployResult::Refused).count() > 0;
    let mut nodes = Vec::new();
    if run {
        for environment in with(DeployResult::Deployed) {
            nodes.extend(admin.outdated_nodes(&environment.name)?);
        }
    }
    if run && nodes.is_empty() && !refused && !json {
        say!("no node's catalog has changed");
    }
    let push = if nodes.is_empty() { None } else { Some(pace.push(&admin, nodes, json)?) };
    let code = push.as_ref().map_or(ExitCode::SUCCESS, pushing::exit_code);
    if json {
        listing::print_json(&JsonOutput { deployed, push })?;
    }
    Ok(if refused { ExitCode::from(2) } else { code })
}

fn print_outcome(
    DeployOutcome { name, result, revision, previous, data_changed, diagnostics }: &DeployOutcome,
    holds: bool,
) {
    snippet::print(diagnostics, None);
    let (name, at) = (printable(name), short(revision.as_deref()));
    match result {
        DeployResult::Deployed if holds => {
            say!("{name} is held at {at} until `cm deploy {name}`")
        }
        DeployResult::Deployed if *data_changed => {
            say!("{name} is at {at}, with new data from outside the repo")
        }
        DeployResult::Deployed if previous == revision => say!("{name} is still at {at}"),
        DeployResult::Deployed => say!("{name} is now at {at}"),
        DeployResult::Removed => say!("{name} is removed, as its branch is gone"),
        DeployResult::Skipped => {}
        DeployResult::Refused => {
            let message = match revision {
                Some(_) => format!("the deploy of {name} is refused; {at} is still served"),
                None => format!("the deploy of {name} is refused, and nothing is served yet"),
            };
            snippet::print(&[Diagnostic::error(message)], None);
        }
    }
}
