//! `cm module yank`: keeps a version out of new locks.

use std::process::ExitCode;

use cm_registry::RemoteRegistry;
use cm_registry::api::YankRequest;

use super::show::NameAndVersion;
use crate::failure::{Failure, Outcome};
use crate::server::ServerArgs;

/// Keep a published version from being chosen again; locks that have it still install
#[derive(clap::Args)]
pub struct Args {
    /// The module and its version
    #[arg(value_name = "NAME@VERSION")]
    module: NameAndVersion,
    /// The reason, which `cm module show` and `cm module outdated` print
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Undo a yank, so that the version can be chosen again
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let NameAndVersion { name, version } = args.module;
    let version =
        version.ok_or_else(|| Failure::new(format!("give the version too, as in {name}@1.0.0")))?;
    let request = YankRequest { reason: args.reason.unwrap_or_default(), undo: args.undo };
    RemoteRegistry::new(&args.server.connect()?).yank(&name, &version, &request)?;
    say!("{} {name} {version}", if args.undo { "restored" } else { "yanked" });
    Ok(ExitCode::SUCCESS)
}
