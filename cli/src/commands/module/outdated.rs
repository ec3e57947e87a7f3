//! `cm module outdated`: what `update` would take, and the newer versions that the ranges rule out.

use std::process::ExitCode;

use cm_registry::Outdated;

use super::install::ProjectArgs;
use crate::failure::Outcome;
use crate::listing;
use crate::modules::{ModuleSources, in_repo};

/// List the locked modules that have something newer, are yanked, or whose tag was moved
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> Outcome {
    let (project, sources) = (args.project.read()?, ModuleSources::new(&args.project.server));
    let found = project.outdated(&sources.fetcher()?).map_err(in_repo(&args.project.repo.dir))?;
    if args.json {
        return listing::print_json(&found);
    }
    if found.is_empty() {
        say!("every module is up to date");
        return Ok(ExitCode::SUCCESS);
    }
    let row = |it: Outdated| {
        [it.name.to_string(), it.locked, it.allowed, it.latest, it.warning.unwrap_or_default()]
    };
    listing::print(&listing::table(
        ["NAME", "LOCKED", "ALLOWED", "LATEST", ""],
        found.into_iter().map(row),
    ))
}
