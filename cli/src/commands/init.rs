//! `cm init`: a starter control repo. It is the one at the root of cm's own sources.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use cm_diagnostic::Diagnostic;

use crate::embedded::{Embedded, STARTER};
use crate::failure::{Failure, Outcome};
use crate::puppet_repo;

/// Write a starter control repo, with the bundled modules and a lab for etcd
#[derive(clap::Args)]
pub struct Args {
    /// Where to write it. No file that is already there is replaced
    #[arg(value_name = "DIR")]
    dir: PathBuf,
}

/// The starter's own versions of these files. Those at the root of the sources are about cm itself.
const OWN: [Embedded; 2] = [
    Embedded {
        name: ".gitignore",
        text: include_str!("../../starter/gitignore"),
        is_executable: false,
    },
    Embedded {
        name: "README.md",
        text: include_str!("../../starter/README.md"),
        is_executable: false,
    },
];

pub fn run(Args { dir }: Args) -> Outcome {
    let (mut missing, mut in_the_way) = (Vec::new(), Vec::new());
    let puppet = puppet_repo::open(&dir);
    for file @ &Embedded { name, text, .. } in OWN.iter().chain(STARTER) {
        let module = name.strip_prefix("modules/").and_then(|it| it.strip_suffix("/module.yaml"));
        if let Some((repo, module)) = puppet.as_ref().zip(module) {
            puppet_repo::refuse_to_hide(repo, module)?;
        }
        let text = match name {
            "site.yaml" if puppet.is_some() => format!("{text}\n{}", puppet_repo::KEY),
            _ => text.to_owned(),
        };
        let path = dir.join(name);
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => missing.push((path, file, text)),
            Err(error) => {
                return Err(Failure::new(format!("cannot use {}: {error}", path.display())));
            }
            // A new git repo often has a README.md and a .gitignore already, and the starter works
            // without its own.
            Ok(found) if found == text.as_bytes() || name == "README.md" => {}
            Ok(_) if name == ".gitignore" => {
                say!("Add these lines to {}:\n{text}", path.display())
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
    for (path, file, text) in &missing {
        file.create(path, text)?;
    }
    say!(
        "Wrote {} files to {}. Its README.md says what to try next.",
        missing.len(),
        dir.display()
    );
    Ok(ExitCode::SUCCESS)
}
