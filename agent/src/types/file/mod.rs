//! `file`: a file, link or directory, and on request all that is below the directory.

mod tree;

use std::path::{Path, PathBuf};

use cm_catalog::attribute::Source;
use cm_catalog::report::Step;
use cm_catalog::types::{File, FileBackup, FileEnsure, Links};
use cm_system::fs::Kind;

use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared, Planned};
use crate::error::{Error, Result};
use crate::host::{
    Backup, Body, FileChange, FileState, ManagedFile, Reader, Shape, SimulatedHost, Writer,
};

/// How many of a tree's changes are named in its event. The rest are counted there, and those that
/// are removals are listed in its diff.
const NAMED_CHANGES: usize = 20;

/// The changes to one resource's paths, in the order in which they are made.
pub struct Changes {
    root: PathBuf,
    changes: Vec<FileChange>,
}

impl Change for Changes {
    fn describe(&self) -> Description {
        let mut whole = Description::new(Sign::Update, []);
        for change in self.changes.iter().take(NAMED_CHANGES) {
            let part = change.describe();
            let name = self.name_of(change).display();
            if change.path() == self.root {
                whole = part;
                continue;
            }
            if let Some(diff) = part.diff {
                whole.diff.get_or_insert_default().push_str(&format!("=== {name}\n{diff}"));
            }
            let named = |step: Step| Step { what: format!("{name}: {}", step.what), ..step };
            whole.steps.extend(part.steps.into_iter().map(named));
        }
        let unnamed = self.changes.get(NAMED_CHANGES..).unwrap_or_default();
        let removed: Vec<&FileChange> = unnamed.iter().filter(|it| it.is_removal()).collect();
        for change in &removed {
            let line = format!("=== {}: remove\n", self.name_of(change).display());
            whole.diff.get_or_insert_default().push_str(&line);
        }
        if !unnamed.is_empty() {
            let note = if removed.is_empty() {
                None
            } else {
                Some(format!("{} to remove", removed.len()))
            };
            let more = Step::action(format!("and {} more paths", unnamed.len()));
            whole.steps.push(Step { note, ..more });
        }
        whole
    }
}

impl Changes {
    fn name_of<'a>(&self, change: &'a FileChange) -> &'a Path {
        change.path().strip_prefix(&self.root).unwrap_or(change.path())
    }
}

impl Converge for File {
    /// The path itself, and then what is below it.
    type State = (PathBuf, Vec<FileState>);
    type Change = Changes;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Self::State> {
        let shape = shape(self, host)?;
        let follows =
            self.links == Some(Links::Follow) && !matches!(shape, Shape::Link(_) | Shape::Absent);
        let root = if follows { host.files().resolve(it.title)? } else { it.title.into() };
        let is_directory = shape == Shape::Directory;
        let stays_a_link = shape == Shape::Present;
        let mut states = vec![host.files().inspect(managed(self, &root, shape))?];
        if self.mode.is_some()
            && stays_a_link
            && states[0].found().is_some_and(|it| it.kind == Kind::Link)
        {
            host.messages.warn_of_resource(
                "it is a link, which has no `mode`: give `links: follow` to set that of its target"
                    .into(),
            );
        }
        let found = states[0].found().filter(|found| found.kind == Kind::Directory).cloned();
        let may_be_either = matches!(self.ensure, None | Some(FileEnsure::Present));
        if is_directory || may_be_either && found.is_some() && self.target.is_none() {
            tree::observe(self, &root, found, host, &mut states)?;
        }
        Ok((root, states))
    }

    fn diff(&self, _: &Declared, (root, states): Self::State) -> Result<Option<Changes>> {
        let changes = states.into_iter().filter_map(|state| state.diff().transpose());
        let changes = changes.collect::<Result<Vec<_>>>()?;
        Ok(if changes.is_empty() { None } else { Some(Changes { root, changes }) })
    }

    fn apply(&self, _: &Declared, change: &Changes, host: &mut Writer) -> Result<Applied> {
        match &change.changes[..] {
            [only] if only.is_new_directory() => host.make_directory_for_files(only)?,
            all => host.change_files_in_order(all)?,
        }
        Ok(Applied::Done)
    }

    fn joins(change: &Changes) -> bool {
        matches!(&change.changes[..], [only] if only.is_independent())
    }

    fn may_be_observed_early(&self) -> bool {
        let reads_other_paths = self.recurses() || self.links == Some(Links::Follow);
        !reads_other_paths && matches!(self.source, None | Some(Source::Blob(_)))
    }

    fn apply_together(batch: &[Planned<Self>], host: &mut Writer) -> Vec<Result<Applied>> {
        if let [only] = batch {
            return vec![only.attributes.apply(&only.it, &only.change, host)];
        }
        let changes =
            batch.iter().flat_map(|one| one.change.changes.iter().map(|it| (one.index, it)));
        let results = host.change_files_of(&changes.collect::<Vec<_>>());
        results.into_iter().map(|result| result.map(|()| Applied::Done)).collect()
    }

    fn simulate(&self, _: &Declared, change: &Changes, host: &mut SimulatedHost) {
        change.changes.iter().for_each(|change| host.change_file(change));
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        let beside = match &self.backup {
            Some(FileBackup::Suffix(suffix)) => Some(format!("{title}{suffix}").into()),
            _ => None,
        };
        [Some(title.into()), beside].into_iter().flatten().collect()
    }
}

fn shape(file: &File, host: &Reader) -> Result<Shape> {
    let ensure = file.ensure.unwrap_or(FileEnsure::Present);
    let binary = || file.content_base64.as_ref().map(|it| Body::Bytes(it.0.clone()));
    Ok(
        match (
            ensure,
            file.content.clone().map(Body::Text).or_else(binary),
            &file.source,
            &file.target,
        ) {
            (FileEnsure::Absent, ..) => Shape::Absent,
            (FileEnsure::Directory, ..) => Shape::Directory,
            (.., Some(target)) => Shape::Link(PathBuf::from(&**target)),
            (_, Some(content), ..) => Shape::File(Some(content)),
            (FileEnsure::Present, _, Some(source), _) if is_directory(source, host)? => {
                Shape::Directory
            }
            (_, _, Some(source), _) => Shape::File(Some(Body::of(source)?)),
            (FileEnsure::File, ..) => Shape::File(None),
            (FileEnsure::Present, ..) if file.recurses() => Shape::Directory,
            (FileEnsure::Present, ..) => Shape::Present,
            (FileEnsure::Link, ..) => return Err(Error::new("a link needs a `target`")),
        },
    )
}

fn is_directory(source: &Source, host: &Reader) -> Result<bool> {
    Ok(match source {
        Source::Tree { .. } => true,
        Source::Local(path) => host
            .files()
            .entry(host.files().resolve(path)?)?
            .is_some_and(|found| found.kind == Kind::Directory),
        Source::Blob(_) | Source::Url(_) => false,
    })
}

/// One path of the resource, with the attributes that hold for all of them.
fn managed(file: &File, path: &Path, shape: Shape) -> ManagedFile {
    ManagedFile {
        owner: file.owner.clone(),
        group: file.group.clone(),
        mode: file.mode.clone(),
        show_diff: file.show_diff,
        backup: match &file.backup {
            None | Some(FileBackup::Enabled(true)) => Backup::Kept,
            Some(FileBackup::Enabled(false)) => Backup::None,
            Some(FileBackup::Suffix(suffix)) => Backup::Beside(suffix.clone()),
        },
        validate: file.validate_cmd.clone(),
        checksum: file.checksum_value,
        force: file.force == Some(true),
        replace: file.replace != Some(false),
        ..ManagedFile::new(path, shape)
    }
}
