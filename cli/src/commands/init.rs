//! `cm init`: a starter control repo. It is the one at the root of cm's own sources.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cm_diagnostic::Diagnostic;
use cm_system::fs;

use crate::failure::{Failure, Outcome};

/// Write a starter control repo, with the etcd module and a lab for it
#[derive(clap::Args)]
pub struct Args {
    /// Where to write it. No file that is already there is replaced
    #[arg(value_name = "DIR")]
    dir: PathBuf,
}

macro_rules! from_the_root {
    ($($path:literal,)+) => { [$(($path, include_str!(concat!("../../../", $path))),)+] };
}

fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    let own = [
        (".gitignore", include_str!("../../starter/gitignore")),
        ("README.md", include_str!("../../starter/README.md")),
    ];
    own.into_iter().chain(from_the_root![
        "hiera.yaml",
        "hieradata/common.yaml",
        "hieradata/nodes/k8s-cp1.yaml",
        "hieradata/os/Debian.yaml",
        "hieradata/roles/etcd.yaml",
        "lab.yaml",
        "modules/k8s_etcd/README.md",
        "modules/k8s_etcd/data/common.yaml",
        "modules/k8s_etcd/data/os/Debian.yaml",
        "modules/k8s_etcd/hiera.yaml",
        "modules/k8s_etcd/manifests/init.yaml",
        "modules/k8s_etcd/module.yaml",
        "modules/k8s_etcd/templates/etcd.service.j2",
        "modules/motd/manifests/init.yaml",
        "modules/motd/module.yaml",
        "modules/motd/templates/motd.j2",
        "scripts/lab-certs",
        "site.yaml",
        "templates/motd/motd.j2",
    ])
}

pub fn run(Args { dir }: Args) -> Outcome {
    let (mut missing, mut in_the_way) = (Vec::new(), Vec::new());
    for (name, text) in files() {
        let path = dir.join(name);
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => missing.push((path, text)),
            Err(error) => {
                return Err(Failure::new(format!("cannot use {}: {error}", path.display())));
            }
            // A new git repo often has these two already, and the starter works without its own.
            Ok(found) if found == text.as_bytes() || name == "README.md" => {}
            Ok(_) if name == ".gitignore" => {
                eprintln!("Add these lines to {}:\n{text}", path.display())
            }
            Ok(_) => in_the_way.push(name),
        }
    }
    if !in_the_way.is_empty() {
        let message = format!("{} already has another {}", dir.display(), in_the_way.join(", "));
        return Err(Diagnostic::error(message)
            .hint("nothing was written: give a new directory")
            .into());
    }
    for (path, text) in &missing {
        write(path, text)?;
    }
    eprintln!(
        "Wrote {} files to {}. Its README.md says what to try next.",
        missing.len(),
        dir.display()
    );
    Ok(ExitCode::SUCCESS)
}

fn write(path: &Path, text: &str) -> Outcome<()> {
    path.parent().map(|parent| fs::create_dirs(parent, 0o755)).transpose()?;
    fs::create(path, text, if text.starts_with("#!") { 0o755 } else { 0o644 })?;
    Ok(())
}
