//! `file`: a file, link or directory, and on request all that is below the directory.

mod label;
mod source;
mod tree;

use std::path::{Path, PathBuf};

use cm_catalog::attribute::Source;
use cm_catalog::report::Step;
use cm_catalog::types::{File, FileBackup, FileEnsure, Links};
use cm_system::fs::Kind;
use label::Relabel;
use source::Original;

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
    labels: Vec<Relabel>,
}

pub struct Observed {
    root: PathBuf,
    /// The path itself, and then what is below it.
    states: Vec<FileState>,
    labels: Vec<Relabel>,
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
        whole.steps.extend(label::steps(&self.labels, &self.root));
        whole
    }
}

impl Changes {
    fn name_of<'a>(&self, change: &'a FileChange) -> &'a Path {
        change.path().strip_prefix(&self.root).unwrap_or(change.path())
    }
}

impl Converge for File {
    type State = Observed;
    type Change = Changes;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Observed> {
        let settled = source::settle(self, host)?;
        let (file, secret) = settled.as_ref().map_or((self, false), |it| (&it.file, it.is_secret));
        let shape = shape(file, host)?;
        let (is_directory, stays_a_link) = (shape == Shape::Directory, shape == Shape::Present);
        let Some(state) = inspect_root(file, it.title, shape, secret, host)? else {
            return Ok(Observed { root: it.title.into(), states: Vec::new(), labels: Vec::new() });
        };
        if file.mode.is_some()
            && stays_a_link
            && state.found().is_some_and(|it| it.kind == Kind::Link)
        {
            host.messages.warn_of_resource(
                "it is a link, which has no `mode`: give `links: follow` to set that of its target"
                    .into(),
            );
        }
        let root = state.managed().path.clone();
        let found = state.found().filter(|found| found.kind == Kind::Directory).cloned();
        let is_kept = file.keep_other_kinds == Some(true) && state.keeps_entry();
        let may_be_either = matches!(file.ensure, None | Some(FileEnsure::Present));
        let descends = if is_kept {
            found.is_some()
        } else {
            is_directory || may_be_either && found.is_some() && file.target.is_none()
        };
        let mut states = vec![state];
        if descends {
            tree::observe(file, &root, found, host, &mut states)?;
        }
        Ok(Observed { root, labels: label::observe(file, &states), states })
    }

    fn diff(&self, _: &Declared, observed: Observed) -> Result<Option<Changes>> {
        let Observed { root, states, labels } = observed;
        let changes = states.into_iter().filter_map(|state| state.diff().transpose());
        let changes = changes.collect::<Result<Vec<_>>>()?;
        let is_in_sync = changes.is_empty() && labels.is_empty();
        Ok(if is_in_sync { None } else { Some(Changes { root, changes, labels }) })
    }

    fn apply(&self, _: &Declared, change: &Changes, host: &mut Writer) -> Result<Applied> {
        match &change.changes[..] {
            [only] if only.is_new_directory() => host.make_directory_for_files(only)?,
            all => host.change_files_in_order(all)?,
        }
        label::apply(self, &change.labels, host).map(|()| Applied::Done)
    }

    fn joins(change: &Changes) -> bool {
        matches!(&change.changes[..], [only] if only.is_independent()) && change.labels.is_empty()
    }

    fn may_be_observed_early(&self) -> bool {
        let reads_other_paths = self.recurses() || follows_links(self) || self.reads_files();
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

fn follows_links(file: &File) -> bool {
    matches!(file.links, Some(Links::Follow | Links::FollowIfRight))
}

/// Observes the resource's own path, or what a link there leads to. Gives `None` if there is
/// nothing, and nothing is to be made.
fn inspect_root(
    file: &File,
    title: &str,
    shape: Shape,
    secret: bool,
    host: &Reader,
) -> Result<Option<FileState>> {
    let inspect = |path: &Path, shape: Shape| {
        let mut wanted = ManagedFile { secret, ..managed(file, path, shape) };
        let depends_on_entry = file.create == Some(false)
            || file.keep_other_kinds == Some(true)
            || file.source_permissions.is_some();
        if depends_on_entry {
            let found = host.files().entry(path)?.map(|entry| entry.kind);
            match found {
                None if file.create == Some(false) => return Ok(None),
                Some(kind) if file.keep_other_kinds == Some(true) => {
                    keep_other_kind(&mut wanted, kind, host);
                }
                _ => {}
            }
            if let Some(original) = Original::of_source(file, host)? {
                original.pass_on(file, &mut wanted, found.is_some());
            }
        }
        host.files().inspect(wanted).map(Some)
    };
    let path = Path::new(title);
    if !follows_links(file) || matches!(shape, Shape::Link(_) | Shape::Absent) {
        return inspect(path, shape);
    }
    let real = host.files().resolve(path)?;
    if file.links == Some(Links::Follow) || real == path {
        return inspect(&real, shape);
    }
    if host.files().entry(&real)?.is_some()
        && let Some(state) = inspect(&real, shape.clone())?.filter(FileState::keeps_entry)
    {
        return Ok(Some(state));
    }
    inspect(path, shape)
}

fn keep_other_kind(wanted: &mut ManagedFile, found: Kind, host: &Reader) {
    let warning = match (&wanted.shape, found) {
        (Shape::Absent, Kind::Directory) => {
            (wanted.owner, wanted.group, wanted.mode) = (None, None, None);
            "it is a directory, which only `force` removes".to_owned()
        }
        (Shape::Absent | Shape::Present, _)
        | (Shape::File(_), Kind::File)
        | (Shape::Directory, Kind::Directory)
        | (Shape::Link(_), Kind::Link) => return,
        _ => format!("it is a {found}, and stays one"),
    };
    wanted.shape = Shape::Present;
    if wanted.replace {
        host.messages.warn_of_resource(warning);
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
            (FileEnsure::Present, ..) if file.recurses() && file.keep_other_kinds != Some(true) => {
                Shape::Directory
            }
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
        new_mode: match shape {
            Shape::Directory => None,
            _ => file.new_mode.as_ref().map(|mode| mode.resolve(0o644, false)),
        },
        show_diff: file.show_diff,
        backup: match &file.backup {
            None | Some(FileBackup::Enabled(true)) => Backup::Kept,
            Some(FileBackup::Enabled(false)) => Backup::None,
            Some(FileBackup::Suffix(suffix)) => Backup::Beside(suffix.clone()),
        },
        validate: file.validate_cmd.clone(),
        validate_replacement: file.validate_replacement.clone().map(Into::into),
        checksum: file.checksum_value,
        force: file.force == Some(true),
        replace_link: file.replace_link == Some(true),
        replace: file.replace != Some(false),
        ..ManagedFile::new(path, shape)
    }
}
