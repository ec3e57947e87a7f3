//! `cm deploy`: has the server serve its repo's present content, or an earlier revision.

use std::process::ExitCode;

use cm_agent::output::printable;
use cm_catalog::api::{DeployOutcome, DeployRequest, DeployResult};
use cm_diagnostic::Diagnostic;

use crate::admin::{Admin, ServerArgs};
use crate::failure::Outcome;
use crate::listing::{self, short};
use crate::snippet;

/// Have the server serve its repo's present content; exits 2 if that is refused
#[derive(clap::Args)]
pub struct Args {
    /// The environment [default: all of them]
    environment: Option<String>,
    /// Put back what it served before, and hold it there until the next `cm deploy`
    #[arg(long, requires = "environment")]
    rollback: bool,
    /// Serve this commit, and hold it there until the next `cm deploy`
    #[arg(long, value_name = "COMMIT", requires = "environment", conflicts_with = "rollback")]
    revision: Option<String>,
    /// Print what became of each environment as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(Args { environment, rollback, revision, json, server }: Args) -> Outcome {
    let holds = rollback || revision.is_some();
    let deployed =
        Admin::connect(&server)?.deploy(&DeployRequest { environment, revision, rollback })?;
    if json {
        listing::print_json(&deployed)?;
    } else {
        deployed.environments.iter().for_each(|outcome| tell(outcome, holds));
    }
    let refused = deployed.environments.iter().any(|it| it.result == DeployResult::Refused);
    Ok(ExitCode::from(if refused { 2 } else { 0 }))
}

fn tell(
    DeployOutcome { name, result, revision, previous, diagnostics }: &DeployOutcome,
    holds: bool,
) {
    snippet::print(diagnostics, None);
    let (name, at) = (printable(name), short(revision.as_deref()));
    match result {
        DeployResult::Deployed if holds => {
            eprintln!("{name} is held at {at} until `cm deploy {name}`")
        }
        DeployResult::Deployed if previous == revision => eprintln!("{name} is still at {at}"),
        DeployResult::Deployed => eprintln!("{name} is now at {at}"),
        DeployResult::Removed => eprintln!("{name} is removed, as its branch is gone"),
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
