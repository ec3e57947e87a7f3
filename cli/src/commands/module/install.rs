//! `cm module install`, and the steps that `add`, `remove` and `update` share with it.

use std::process::ExitCode;

use cm_registry::{Lock, Project, Update};

use crate::failure::{Failure, Outcome};
use crate::modules::{self, ModuleSources, in_repo};
use crate::puppet_repo;
use crate::server::ServerArgs;
use crate::target::RepoArgs;

/// Install the modules of modules.lock, after adding to it what modules.yaml newly asks for
#[derive(clap::Args)]
pub struct Args {
    /// Fail if modules.lock would have to change, as CI should
    #[arg(long)]
    locked: bool,
    /// Use the cache alone, and fail rather than ask the registry or a git remote
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

/// The repo, and the server whose registry it uses.
#[derive(clap::Args)]
pub struct ProjectArgs {
    #[command(flatten)]
    pub repo: RepoArgs,
    #[command(flatten)]
    pub server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let (project, sources) =
        (args.project.read()?, ModuleSources::new(&args.project.server).offline(args.offline));
    if args.locked {
        project.check().map_err(in_repo(&args.project.repo.dir))?;
    }
    let lock = args.project.resolve(&project, Update::Nothing, &sources)?;
    args.project.install(project, lock, &sources)
}

impl ProjectArgs {
    pub fn read(&self) -> Outcome<Project> {
        let dir = &self.repo.dir;
        let project = modules::project(dir)?;
        if !["hiera.yaml", "site.yaml", "modules.yaml", "module.yaml"]
            .iter()
            .any(|it| dir.join(it).exists())
            && puppet_repo::open(dir).is_none()
        {
            return Err(Failure::new(format!("{} is not a control repo", dir.display()))
                .hint("give the directory with `--repo`, or start one with `cm init`"));
        }
        Ok(project)
    }

    pub fn resolve(
        &self,
        project: &Project,
        update: Update,
        sources: &ModuleSources,
    ) -> Outcome<Lock> {
        project.resolve(update, &sources.fetcher()?).map_err(in_repo(&self.repo.dir))
    }

    /// Installs `lock`, and prints what changed.
    pub fn install(&self, mut project: Project, lock: Lock, sources: &ModuleSources) -> Outcome {
        let old = project.lock().clone();
        if !lock.modules().is_empty() {
            puppet_repo::keep_main_manifest(&self.repo.dir)?;
        }
        let placed = project.install(lock, &sources.fetcher()?).map_err(in_repo(&self.repo.dir))?;
        let new = project.lock();
        for (name, locked) in new.modules() {
            if placed.contains(name) && old.modules().get(name) == Some(locked) {
                say!("+ {name} {locked}");
            }
        }
        let changes = old.changes_to(new);
        changes.iter().for_each(|change| say!("{change}"));
        let count = match new.modules().len() {
            1 => "1 module is".to_owned(),
            count => format!("{count} modules are"),
        };
        let lock = if changes.is_empty() { "" } else { "; modules.lock has changed, so commit it" };
        say!("{count} installed{lock}");
        Ok(ExitCode::SUCCESS)
    }

    /// Resolves, and then installs.
    pub fn apply(&self, project: Project, update: Update) -> Outcome {
        let sources = ModuleSources::new(&self.server);
        let lock = self.resolve(&project, update, &sources)?;
        self.install(project, lock, &sources)
    }
}
