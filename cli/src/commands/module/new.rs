//! `cm module new`: a small module that works, and whose tests pass.

use std::process::ExitCode;

use cm_diagnostic::Diagnostic;

use super::local::module_name;
use crate::embedded::SKELETON;
use crate::failure::Outcome;
use crate::puppet_repo;
use crate::target::RepoArgs;

const PLACEHOLDER: &str = "__name__";

/// Start a module in modules/NAME, with a class, a template, data and tests
#[derive(clap::Args)]
pub struct Args {
    /// Lower-case letters, digits and `_`, starting with a letter
    #[arg(value_name = "NAME", value_parser = module_name)]
    name: String,
    #[command(flatten)]
    repo: RepoArgs,
}

pub fn run(Args { name, repo }: Args) -> Outcome {
    if repo.dir.join("module.yaml").exists() {
        return Err(Diagnostic::error(format!("{} is itself a module", repo.dir.display()))
            .hint("give a control repo, or a new directory, with `--repo`")
            .into());
    }
    let dir = repo.dir.join("modules").join(&name);
    // A fresh clone of an empty git repo is as good as no directory.
    let is_git = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.is_ok_and(|entry| entry.file_name() == ".git")
    };
    if dir.read_dir().is_ok_and(|mut entries| !entries.all(is_git)) {
        return Err(Diagnostic::error(format!("{} is already there", dir.display()))
            .hint("nothing was written: choose another name")
            .into());
    }
    puppet_repo::open(&repo.dir)
        .iter()
        .try_for_each(|it| puppet_repo::refuse_to_hide(it, &name))?;
    puppet_repo::keep_main_manifest(&repo.dir)?;
    for file in SKELETON {
        file.create(&dir.join(file.name), &file.text.replace(PLACEHOLDER, &name))?;
    }
    let shown = dir.strip_prefix(".").unwrap_or(&dir).display();
    say!("Wrote {shown}. Start with manifests/init.yaml, and run `cm module test {name}`.");
    Ok(ExitCode::SUCCESS)
}
