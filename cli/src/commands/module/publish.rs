//! `cm module publish`: a new version in the server's registry.

use std::process::ExitCode;

use cm_compiler::Snapshot;
use cm_diagnostic::Diagnostic;
use cm_lookup::Access;
use cm_registry::api::{About, Published};
use cm_registry::{Package, RemoteRegistry, Update};

use super::pack::ModuleArgs;
use crate::failure::{Failure, Outcome};
use crate::modules::{self, ModuleSources};
use crate::server::ServerArgs;
use crate::snippet;

/// Validate a module, and add it to the server's registry
///
/// A version never changes. Publishing the same files again does nothing, and other files under
/// the same version are refused.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    module: ModuleArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let (package, about) = args.module.read()?;
    let (admin, archive) = (args.server.connect()?, package.to_archive()?);
    let registry = RemoteRegistry::new(&admin);
    let About { name, version, .. } = &about;
    // A version that the registry has is not validated again. The registry confirms or refuses it
    // by its files.
    if registry.releases(name)?.iter().all(|release| release.about.version != *version) {
        validate(&package, &about, &args.server)?;
    }
    let Published { release, created } = registry.publish(&archive)?;
    let yanked = if release.yanked.is_some() { ", and is yanked" } else { "" };
    match created {
        true => say!("published {name} {version}, checksum {}", release.sha256),
        false => say!("{name} {version} is already published with these files{yanked}"),
    }
    Ok(ExitCode::SUCCESS)
}

/// Validates the module as its users will get it: the packed files, with what they require from the
/// registry.
fn validate(package: &Package, about: &About, server: &ServerArgs) -> Outcome<()> {
    let temporary = tempfile::Builder::new().prefix("cm-publish-").tempdir()?;
    let repo = temporary.path();
    cm_system::fs::write(repo.join("site.yaml"), "", 0o600)?;
    package.write_to(&repo.join("modules").join(about.name.as_str()))?;
    let (project, sources) = (modules::project(repo)?, ModuleSources::new(server));
    let fetcher = sources.fetcher()?;
    let lock = match project.resolve(Update::Nothing, &fetcher) {
        Ok(lock) => lock,
        // Sites may take the required modules from git, or have them as their own.
        Err(error) => {
            let hint = "so it is not validated, and a site must get what it requires elsewhere";
            snippet::print(&[error.into_warning().hint(hint)], None);
            return Ok(());
        }
    };
    let mounts = project.with_lock(lock).fetched(&fetcher)?;
    let snapshot = Snapshot::load_with(repo, &Access::local(), mounts);
    let findings = snapshot
        .map_or_else(|errors| errors, |snapshot| snapshot.validate_module(about.name.as_str()));
    snippet::print(&findings, Some(repo));
    if findings.iter().any(Diagnostic::is_error) {
        let About { name, version, .. } = about;
        return Err(Failure::new(format!("{name} {version} is not published, as it has errors")));
    }
    Ok(())
}
