//! `cm module add`: one more module, or another source for one.

use cm_registry::{Locked, Name, Update};

use super::install::ProjectArgs;
use crate::failure::{Failure, Outcome};
use crate::modules::ModuleSources;

/// Put a module in modules.yaml, or change its entry, and install it
///
/// Nothing is written unless all the modules that it requires are available.
#[derive(clap::Args)]
pub struct Args {
    /// The module, and for the registry a range such as ^1.2 or 1.2.3 [default: ^ and the newest
    /// that fits]
    #[arg(value_name = "NAME[@RANGE]")]
    module: String,
    /// Take the module from this git repository, by default from its default branch
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// Use this tag
    #[arg(long, requires = "git", group = "ref")]
    tag: Option<String>,
    /// Use this branch, which `cm module update` follows
    #[arg(long, requires = "git", group = "ref")]
    branch: Option<String>,
    /// Use this commit, named in full
    #[arg(long, requires = "git", group = "ref")]
    commit: Option<String>,
    /// Use the module in this directory, relative to the repo; with --git, its directory in that
    /// repository
    #[arg(long, value_name = "DIR")]
    path: Option<String>,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> Outcome {
    let (name, range) = args.module.split_once('@').unzip();
    let name: Name = name.unwrap_or(&args.module).parse().map_err(Failure::new)?;
    let flags = [
        ("git", &args.git),
        ("tag", &args.tag),
        ("branch", &args.branch),
        ("commit", &args.commit),
        ("path", &args.path),
    ];
    let mut entry: Vec<_> =
        flags.iter().filter_map(|(key, value)| Some((*key, value.as_deref()?))).collect();
    let takes_newest = entry.is_empty() && range.is_none();
    match range {
        Some(_) if !entry.is_empty() => {
            return Err(Failure::new("a range of versions is only for a module from the registry"));
        }
        _ if entry.is_empty() => entry.push(("version", range.unwrap_or("*"))),
        _ => {}
    }
    let (mut project, sources) = (args.project.read()?, ModuleSources::new(&args.project.server));
    project.add(&name, &entry)?;
    let lock = args.project.resolve(&project, Update::Nothing, &sources)?;
    if takes_newest && let Some(version) = lock.modules().get(&name).and_then(Locked::version) {
        project.add(&name, &[("version", &format!("^{version}"))])?;
    }
    args.project.install(project, lock, &sources)
}
