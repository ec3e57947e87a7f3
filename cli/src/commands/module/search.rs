//! `cm module search`: what the registry has.

use std::process::ExitCode;

use cm_registry::RemoteRegistry;
use cm_registry::api::Release;

use crate::failure::Outcome;
use crate::listing;
use crate::server::ServerArgs;

/// List the registry's modules, each at its latest version
#[derive(clap::Args)]
pub struct Args {
    /// Only the modules with all these words in their name or summary
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let found = RemoteRegistry::new(&args.server.connect()?).search(&args.words.join(" "))?;
    if args.json {
        return listing::print_json(&found);
    }
    if found.is_empty() {
        say!("no module was found");
        return Ok(ExitCode::SUCCESS);
    }
    let row = |Release { about, yanked, .. }: Release| {
        let mark = if yanked.is_some() { " (yanked)" } else { "" };
        [about.name.to_string(), format!("{}{mark}", about.version), about.summary]
    };
    listing::print(&listing::table(["NAME", "VERSION", "SUMMARY"], found.into_iter().map(row)))
}
