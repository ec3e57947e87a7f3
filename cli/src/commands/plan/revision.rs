//! One side of a plan: a directory, a git ref or an environment, as a snapshot.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

use cm_api::SourceFile;
use cm_catalog::Digest;
use cm_client::Admin;
use cm_compiler::Snapshot;
use cm_diagnostic::Diagnostic;
use cm_lookup::Access;
use tempfile::TempDir;

use super::Args;
use crate::failure::{Failure, Outcome};
use crate::listing::short;
use crate::modules;

pub struct Revision {
    pub title: String,
    pub snapshot: Snapshot,
    /// The downloaded files, which must outlive the snapshot because it does not load the large
    /// ones.
    _download: Option<TempDir>,
}

impl Revision {
    /// Without a `written` revision, this loads the repo's directory.
    pub fn load(written: Option<&str>, args: &Args, access: &Access) -> Outcome<Self> {
        let in_dir = |dir: &Path, title: String| -> Outcome<Self> {
            let snapshot = modules::snapshot(dir, access, &args.server)?;
            Ok(Self { title, snapshot, _download: None })
        };
        let directory = |dir: &Path| in_dir(dir, dir.display().to_string());
        let Some(written) = written else { return directory(&args.repo.dir) };
        if Path::new(written).is_dir() {
            return directory(written.as_ref());
        }
        if let Some(name) = written.strip_prefix("env:") {
            return Self::environment(name, args, access);
        }
        let reference = written.strip_prefix("git:");
        let name = reference.unwrap_or(written);
        let checkout = modules::git()?.checkout(&args.repo.dir);
        if let Ok(checkout) = &checkout
            && let Some(commit) = checkout.find(name)?
        {
            return in_dir(&checkout.export(&commit)?, format!("git:{name} ({})", commit.short()));
        }
        if reference.is_some() {
            checkout?;
            return Err(Failure::new(format!(
                "{} has no git ref `{name}`",
                args.repo.dir.display()
            ))
            .hint("fetch it first; a shallow clone has only one branch"));
        }
        if args.server.config_file().is_some()
            && args.server.connect()?.environments()?.iter().any(|it| it.name == name)
        {
            return Self::environment(name, args, access);
        }
        Err(Failure::new(format!(
            "`{name}` is not a directory, a git ref of the repo or an environment"
        )))
    }

    fn environment(name: &str, args: &Args, access: &Access) -> Outcome<Self> {
        let admin = args.server.connect().map_err(|failure| {
            failure.hint("set CM_CONFIG to the server's admin.yaml, or give `--against` a directory or a git ref")
        })?;
        let sources = admin.sources(name)?;
        let climbs = |file: &SourceFile| {
            file.path == "hiera.yaml" && file.text.as_ref().is_some_and(|it| it.contains("../"))
        };
        if sources.files.iter().any(climbs)
            && sources.files.iter().any(|file| file.path.starts_with('/'))
        {
            let message = format!(
                "`{name}` has data outside its repo, which a copy would not find by a relative path"
            );
            return Err(Failure::new(message)
                .hint("write the path in hiera.yaml in full, or give a directory"));
        }
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let dir = tempfile::Builder::new().prefix("cm-plan-").permissions(private).tempdir()?;
        for file in &sources.files {
            if file.path.starts_with('/') {
                check_outside(name, file)?;
            } else {
                place(&admin, name, file, dir.path())?;
            }
        }
        let snapshot = Snapshot::load(dir.path(), access).map_err(Failure::all)?;
        let title = format!("env:{name} ({})", short(Some(&sources.revision)));
        Ok(Self { title, snapshot, _download: Some(dir) })
    }
}

fn place(admin: &Admin, environment: &str, file: &SourceFile, root: &Path) -> Outcome<()> {
    if !Path::new(&file.path).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(Failure::new(format!(
            "the server lists a file outside the repo: {:?}",
            file.path
        )));
    }
    let path = root.join(&file.path);
    std::fs::create_dir_all(path.parent().unwrap_or(root))?;
    let mode = if file.executable { 0o700 } else { 0o600 };
    let mut copy = std::fs::File::options().write(true).create_new(true).mode(mode).open(path)?;
    match &file.text {
        Some(text) => Ok(copy.write_all(text.as_bytes())?),
        None => Ok(admin.source_file(environment, file, &mut copy)?),
    }
}

/// Checks that a data file from outside the repo is the same here. hiera.yaml names it by its
/// absolute path, so no copy can stand in for it.
fn check_outside(environment: &str, file: &SourceFile) -> Outcome<()> {
    if std::fs::read(&file.path).is_ok_and(|bytes| Digest::of(bytes) == file.digest) {
        return Ok(());
    }
    let message =
        format!("`{environment}` has data from {}, which is missing or different here", file.path);
    Err(Diagnostic::error(message)
        .hint("run the plan on the server's host after a deploy, or copy the file")
        .into())
}
