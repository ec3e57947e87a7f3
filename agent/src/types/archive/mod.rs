//! `archive`: a file that is fetched once, checked, and perhaps unpacked.

mod members;
mod once;
mod packed;
mod records;
mod saved;
mod staging;
mod unpack;

use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Archive, ResourceType};
use records::Records;
use saved::Saved;
use unpack::{Preview, Unpacking};

use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Body, Reader, SimulatedHost, Writer};

pub enum ArchiveChange {
    Install {
        saved: Saved,
        unpack: Option<Unpack>,
    },
    /// The archive is unpacked, and only the saved file is still to go.
    CleanUp,
    Remove,
    Once(once::Steps),
}

pub struct Unpack {
    into: String,
    /// True if unpacking is left out when the download turns out to be what was unpacked last.
    only_if_new: bool,
    /// What unpacking would replace and delete. It is set only under noop, as a real run learns that
    /// from the files that it has staged.
    preview: Option<Preview>,
    /// True if noop cannot say what unpacking replaces, as the archive would have to be downloaded.
    is_unknown: bool,
}

impl Change for ArchiveChange {
    fn describe(&self) -> Description {
        let (saved, unpack) = match self {
            Self::Remove => return Description::new(Sign::Remove, [Step::action("remove")]),
            Self::Once(steps) => return steps.describe(),
            Self::CleanUp => {
                return Description::new(Sign::Remove, [Step::action("remove").note("cleanup")]);
            }
            Self::Install { saved, unpack } => (saved, unpack),
        };
        let mut steps = Vec::from_iter(match saved {
            Saved::Missing => Some(Step::action("fetch")),
            Saved::Other => Some(Step::action("fetch").note("another file is there")),
            Saved::WrongOwner => Some(Step::action("set the owner")),
            Saved::Right => None,
        });
        let mut deletions = None;
        if let Some(Unpack { into, only_if_new, preview, is_unknown }) = unpack {
            let step = Step::set("unpack into", into);
            steps.push(match (only_if_new, is_unknown) {
                (true, _) => step.note("unless the new address gives the same content"),
                (_, true) => step.note("its members replace any files of their names"),
                _ => step,
            });
            if let Some(Preview { effect, .. }) = preview {
                steps.extend(effect.steps(Path::new(into)));
                deletions = effect.deletions();
            }
        }
        let sign = if *saved == Saved::Missing { Sign::Create } else { Sign::Update };
        Description::new(sign, steps).with_diff(deletions)
    }
}

impl Converge for Archive {
    /// Each finding decides what else must be read, so observing already yields the change.
    type State = Option<ArchiveChange>;
    type Change = ArchiveChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Option<ArchiveChange>> {
        if self.is_absent() {
            return Ok(saved::entry(it.title, host)?.map(|_| ArchiveChange::Remove));
        }
        if self.once == Some(true) {
            return Ok(once::observe(self, it, host)?.map(ArchiveChange::Once));
        }
        let records = Records::of(host)?;
        let unpacking = Unpacking::of(self, it, host)?;
        let is_done = |saved| unpacking.as_ref().map_or(Ok(true), |it| it.is_done(saved, host));
        if self.cleans_up() && is_done(Saved::Missing)? {
            // A file that cm did not save is somebody else's.
            let is_left = records.origin_of_saved(it.title).is_some()
                && saved::entry(it.title, host)?.is_some();
            return Ok(if is_left { Some(ArchiveChange::CleanUp) } else { None });
        }
        let saved = saved::observe(self, it, host)?;
        let unpacks = self.cleans_up() || !is_done(saved)?;
        if !saved.needs_fetching() {
            records.note_saved(it.title, saved::declared_content(self, host).origin)?;
        }
        let (Some(unpacking), Some(into), true) = (&unpacking, self.destination(), unpacks) else {
            if saved.needs_fetching() && host.context.is_noop() {
                check_source(self, host)?;
            }
            let change = ArchiveChange::Install { saved, unpack: None };
            return Ok(if saved != Saved::Right { Some(change) } else { None });
        };
        let mut unpack = Unpack {
            into: into.to_string(),
            only_if_new: unpacking.has_only_a_new_url(saved, host),
            preview: None,
            is_unknown: false,
        };
        if host.context.is_noop() {
            unpack.preview = unpacking.preview(saved, host).map_err(|it| tentative(it, host))?;
            if unpack.preview.is_none() {
                check_source(self, host)?;
                unpack.is_unknown = unpacking.has_files();
            }
        }
        Ok(Some(ArchiveChange::Install { saved, unpack: Some(unpack) }))
    }

    fn diff(&self, _: &Declared, change: Option<ArchiveChange>) -> Result<Option<ArchiveChange>> {
        Ok(change)
    }

    fn apply(&self, it: &Declared, change: &ArchiveChange, host: &mut Writer) -> Result<Applied> {
        if let ArchiveChange::Once(steps) = change {
            return once::apply(self, it, steps, host).map(|()| Applied::Done);
        }
        let mut removes = true;
        if let ArchiveChange::Install { saved, unpack } = change {
            install(self, it, *saved, unpack.as_ref(), host)?;
            removes = self.cleans_up();
        }
        host.end_steps(it.resource)?;
        if removes {
            host.delete_file(it.title.as_ref())?;
            Records::of(host)?.forget_saved(it.title)?;
        }
        Ok(Applied::Done)
    }

    fn simulate(&self, it: &Declared, change: &ArchiveChange, host: &mut SimulatedHost) {
        host.anything();
        if let ArchiveChange::Install { unpack: Some(unpack), .. } = change
            && let Some(preview) = &unpack.preview
            && let Ok(Some(unpacking)) = Unpacking::of(self, it, host)
            && let Err(error) = unpacking.simulate(preview, host)
        {
            host.messages.warn_of_resource(error.to_string());
        }
    }

    fn finish_run(host: &mut Writer) -> Result<()> {
        Records::note_moved_away(host)
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        let unpacked = self.creates.as_ref().or(self.destination());
        [title].into_iter().chain(unpacked.map(|path| &**path)).map(PathBuf::from).collect()
    }
}

fn install(
    archive: &Archive,
    it: &Declared,
    saved: Saved,
    unpack: Option<&Unpack>,
    host: &mut Writer,
) -> Result<()> {
    let origin = saved::declared_content(archive, host).origin;
    let unpacking = Unpacking::of(archive, it, host)?;
    if saved == Saved::WrongOwner {
        saved::hand_over(archive, it.title, host)?;
    }
    let (fetched, file) = if saved.needs_fetching() {
        let (fetched, hidden) = saved::fetch(archive, it, host)?;
        (Some(fetched), hidden)
    } else {
        (None, PathBuf::from(it.title))
    };
    // A download that cannot be unpacked is never kept, so the next run fetches it anew.
    let keep = |host: &mut Writer| {
        let Some(fetched) = fetched else { return Ok(()) };
        host.begin_steps(it.resource)?;
        fetched.commit()?;
        Records::of(host)?.note_saved(it.title, origin)
    };
    let Some(unpacking) = unpacking else { return keep(host) };
    let sha256 = saved::sha256(&file, host)?;
    if unpack.is_none_or(|it| it.only_if_new) && !unpacking.differs_from(sha256) {
        return keep(host).and_then(|()| unpacking.confirm(sha256, host));
    }
    if unpack.is_none() {
        host.also(Step::action("unpack").note("its `source` now gives other content"));
    }
    unpacking.run(&file, sha256, host, keep)
}

/// Fails under noop as fetching would, as far as that can be told without a whole download.
fn check_source(archive: &Archive, host: &Reader) -> Result<()> {
    let checked = match saved::body(archive)? {
        url @ Body::Url(_) => host.files().check_download(&url),
        source => {
            host.content().stream_checked(&source, archive.checksum.as_ref(), &mut std::io::sink())
        }
    };
    checked.map_err(|error| tentative(error, host))
}

/// An earlier package or command may remove the cause of a failure that noop predicts.
fn tentative(error: Error, host: &Reader) -> Error {
    if host.simulation().is_uncertain() { Error::missing(error.to_string()) } else { error }
}
