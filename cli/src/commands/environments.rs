//! `cm environments`: what the server serves.

use cm_api::EnvironmentSummary;

use crate::failure::Outcome;
use crate::listing::{self, short};
use crate::server::ServerArgs;

/// List the server's environments and their revisions
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, with earlier revisions and the errors of a refused deploy
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let environments = args.server.connect()?.environments()?;
    if args.json {
        return listing::print_json(&environments);
    }
    let header = ["NAME", "BRANCH", "REVISION", "DEPLOYED", "NOTE"];
    listing::print(&listing::table(header, environments.into_iter().map(row)))
}

fn row(environment: EnvironmentSummary) -> [String; 5] {
    let refused = environment.refused.map(|refused| {
        let error = refused.diagnostics.iter().find(|it| it.is_error());
        let what = refused.revision.map_or("the last deploy".into(), |it| short(Some(&it)));
        format!("{what} failed: {}", error.map_or("", |it| &it.message))
    });
    let mut notes = if environment.held { vec!["held".to_owned()] } else { Vec::new() };
    notes.extend(refused);
    [
        environment.name,
        environment.branch.unwrap_or("-".into()),
        short(environment.revision.as_deref()),
        environment.deployed.map_or("never".into(), listing::ago),
        notes.join("; "),
    ]
}
