//! `cm deploy`: has the server serve its repo's present content.

use std::process::ExitCode;

use cm_catalog::api::Deployed;

use crate::admin::{Admin, ServerArgs};
use crate::failure::Outcome;
use crate::listing::{self, short};

/// Have the server serve its repo's present content; exits 2 if that is refused
#[derive(clap::Args)]
pub struct Args {
    /// Print the environment, the revision and any warnings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let deployed = Admin::connect(&args.server)?.deploy()?;
    if args.json {
        return listing::print_json(&deployed);
    }
    let Deployed { environment, revision, previous, warnings } = deployed;
    crate::snippet::print(&warnings, None);
    let verb = if previous.as_ref() == Some(&revision) { "is still" } else { "is now" };
    eprintln!("{environment} {verb} at {}", short(Some(&revision)));
    Ok(ExitCode::SUCCESS)
}
