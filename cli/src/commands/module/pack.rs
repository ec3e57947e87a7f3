//! `cm module pack`: a module as one file.

use std::path::PathBuf;

use cm_agent::output::counted;
use cm_diagnostic::Diagnostic;
use cm_registry::Package;
use cm_registry::api::About;
use cm_registry::package::MAX_ARCHIVE_BYTES;

use crate::failure::{Failure, Outcome};
use crate::listing;

/// Write a module's archive, which has the same bytes whenever its files are the same
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    module: ModuleArgs,
    /// Where to write the archive [default: NAME-VERSION.tar.gz]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only list the files that the archive would hold
    #[arg(long, conflicts_with = "output")]
    list: bool,
}

#[derive(clap::Args)]
pub struct ModuleArgs {
    /// The module's directory, or an archive of it
    #[arg(value_name = "DIR", default_value = ".")]
    path: PathBuf,
    /// Accept the module even if a file outside tests/ holds a private key
    #[arg(long)]
    allow_private_keys: bool,
}

impl ModuleArgs {
    pub fn read(&self) -> Outcome<(Package, About)> {
        let failure = crate::modules::in_repo(&self.path);
        let package = match self.path.metadata() {
            Ok(found) if found.is_file() && found.len() > MAX_ARCHIVE_BYTES as u64 => {
                return Err(Failure::new(format!(
                    "{} is too large to be a module",
                    self.path.display()
                )));
            }
            Ok(found) if found.is_file() => {
                Package::from_archive(&cm_system::fs::read(&self.path)?.unwrap_or_default())?
            }
            _ => Package::from_dir(&self.path)?,
        };
        let about = package.about().map_err(failure)?;
        if !self.allow_private_keys
            && let Some(path) = package.private_keys().next()
        {
            return Err(Diagnostic::error(format!("{path} holds a private key"))
                .note("what is published can never be taken back")
                .hint("move it out of the module, or give --allow-private-keys if it is no secret")
                .into());
        }
        Ok((package, about))
    }
}

pub fn run(args: Args) -> Outcome {
    let (package, About { name, version, .. }) = args.module.read()?;
    if args.list {
        return listing::print(&package.paths().flat_map(|path| [path, "\n"]).collect::<String>());
    }
    let output = args.output.unwrap_or_else(|| format!("{name}-{version}.tar.gz").into());
    cm_system::fs::write(&output, package.to_archive()?, 0o644)?;
    say!(
        "packed {name} {version}: {}, checksum {}",
        counted(package.paths().count(), "file"),
        package.checksum()
    );
    listing::print(&format!("{}\n", output.display()))
}
