//! The records of what was unpacked, as they apply to the catalog of this run.
//!
//! Archives may share a directory. Those of one catalog lie on top of each other in its order. One
//! that has left the catalog is *retired*, and an archive that replaces any of its files is taken
//! for its next version, which inherits the rest of them.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use cm_catalog::Digest;
use cm_catalog::types::Attributes;

use super::members::{MemberKind, Members};
use crate::error::Result;
use crate::host::Reader;
use crate::state::archives::{Archives, Index, Owned, Unpacked};

const SAMPLE_SIZE: usize = 32;

pub struct Records {
    stored: RefCell<Archives>,
    /// Each unpacked archive's place in the catalog and its `extract_path`, by its title.
    declared: HashMap<String, (usize, String)>,
    /// The lists of the records that this run has begun.
    begun: RefCell<Vec<Digest>>,
}

/// What unpacking an archive means for the records around it.
pub struct Succession {
    /// The paths that the archive may delete: the files of its earlier version, and of retired
    /// archives.
    pub deletable: Owned,
    inherited: Owned,
    /// The lists of the records that it takes over.
    succeeded: Vec<Digest>,
    /// The lists of the archives that belong on top of it, and so are unpacked again.
    covered: Vec<Digest>,
}

impl Records {
    pub fn of(host: &Reader) -> Result<Rc<Self>> {
        let kept = host.kept::<OnceCell<Rc<Self>>>();
        if let Some(records) = kept.get() {
            return Ok(records.clone());
        }
        let mut warnings = Vec::new();
        let stored =
            Archives::load(host.context.state_dir(), host.context.is_noop(), &mut warnings)?.into();
        warnings.into_iter().for_each(|warning| host.messages.warn(warning));
        let mut declared = HashMap::new();
        for (place, resource) in host.context.catalog().resources.iter().enumerate() {
            if let Attributes::Archive(archive) = &resource.attributes
                && let Some(into) = archive.destination()
                && !resource.attributes.is_absent()
            {
                declared.insert(resource.title.to_string(), (place, into.to_string()));
            }
        }
        Ok(kept
            .get_or_init(|| Rc::new(Self { stored, declared, begun: RefCell::default() }))
            .clone())
    }

    /// The outer `None` means that nothing was noted of the file.
    pub fn origin_of_saved(&self, title: &str) -> Option<Option<Digest>> {
        self.stored.borrow().index.saved.get(title).copied()
    }

    pub fn note_saved(&self, title: &str, origin: Option<Digest>) -> Result<()> {
        let mut stored = self.stored.borrow_mut();
        if stored.index.saved.insert(title.to_owned(), origin) != Some(origin) {
            stored.save()?;
        }
        Ok(())
    }

    pub fn forget_saved(&self, title: &str) -> Result<()> {
        let mut stored = self.stored.borrow_mut();
        if stored.index.saved.remove(title).is_some() {
            stored.save()?;
        }
        Ok(())
    }

    /// The record's place in the catalog, or `None` if it is retired.
    fn place(&self, record: &Unpacked) -> Option<usize> {
        let (place, into) = self.declared.get(&record.archive)?;
        if *into == record.into { Some(*place) } else { None }
    }

    pub fn own(&self, title: &str, into: &str) -> Option<Unpacked> {
        let stored = self.stored.borrow();
        stored.index.unpacked.iter().find(|it| it.archive == title && it.into == into).cloned()
    }

    pub fn retired(&self) -> Vec<Unpacked> {
        let stored = self.stored.borrow();
        stored.index.unpacked.iter().filter(|it| self.place(it).is_none()).cloned().collect()
    }

    /// Whether unpacking `new` could delete files of an earlier version.
    pub fn has_predecessor(&self, new: &Unpacked) -> bool {
        self.own(&new.archive, &new.into).is_some()
            || self.retired().iter().any(|record| is_near(record, new))
    }

    pub fn owned(&self, record: &Unpacked, host: &Reader) -> Result<Owned> {
        let mut warnings = Vec::new();
        let mut owned = self.stored.borrow().owned(record, &mut warnings)?;
        warnings.into_iter().for_each(|warning| host.messages.warn(warning));
        // This is the only known path of an archive that cm found unpacked and cleaned up.
        owned.files.extend(record.creates.clone().filter(|path| Path::new(path).is_file()));
        Ok(owned)
    }

    /// Stores `record`, in place of the one that has its list.
    pub fn put(&self, record: Unpacked) -> Result<()> {
        let mut stored = self.stored.borrow_mut();
        stored.index.unpacked.retain(|it| it.list != record.list);
        stored.index.unpacked.push(record);
        Ok(stored.save()?)
    }

    pub fn succession(
        &self,
        new: &Unpacked,
        members: &Members,
        host: &Reader,
    ) -> Result<Succession> {
        let (mut deletable, mut inherited) = (Owned::default(), Owned::default());
        let (mut succeeded, mut covered) = (Vec::new(), Vec::new());
        let mut nearby = self.stored.borrow().index.unpacked.clone();
        nearby.retain(|record| is_near(record, new));
        for record in nearby {
            let is_own = record.archive == new.archive && record.into == new.into;
            let is_retired = self.place(&record).is_none();
            let is_on_top = self.place(&record) > self.place(new);
            if !(is_own || is_retired || is_on_top) {
                continue;
            }
            let owned = self.owned(&record, host)?;
            let overlaps = members
                .of_kind(MemberKind::File)
                .any(|path| owned.has_file(path) || owned.has_directory(path))
                || members.of_kind(MemberKind::Directory).any(|path| owned.has_file(path));
            if is_on_top {
                if overlaps {
                    covered.push(record.list);
                }
                continue;
            }
            deletable.extend(&owned);
            let has_same_mark = record.creates.is_some() && record.creates == new.creates;
            if is_own || overlaps || has_same_mark || !is_still_there(&record, host) {
                inherited.extend(&owned);
                succeeded.push(record.list);
            }
        }
        Ok(Succession { deletable, inherited, succeeded, covered })
    }

    /// Notes that `new` is put in place, before any of its members moves. `made` are the
    /// directories that it makes. Gives the index from before, for [`Records::restore`].
    pub fn begin(
        &self,
        new: &mut Unpacked,
        members: &Members,
        made: &[impl AsRef<Path>],
        succession: &Succession,
    ) -> Result<Index> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let Owned { files, directories } = &succession.inherited;
        let is_there = |path: &&String| {
            // A name that is not UTF-8 is stored with a stand-in, and cannot be looked up.
            path.contains(char::REPLACEMENT_CHARACTER) || Path::new(path).symlink_metadata().is_ok()
        };
        let files = files.iter().filter(|path| is_there(path) && !is_real_directory(path));
        let mut owned = Owned {
            files: files.cloned().collect(),
            directories: directories.iter().filter(is_there).cloned().collect(),
        };
        owned.files.extend(members.of_kind(MemberKind::File).map(text));
        owned.directories.extend(made.iter().map(|path| text(path.as_ref())));
        new.sample = sample(members);

        let mut stored = self.stored.borrow_mut();
        stored.save_owned(new, &owned)?;
        let before = stored.index.clone();
        stored.index.unpacked.retain(|it| !succession.succeeded.contains(&it.list));
        for record in &mut stored.index.unpacked {
            record.is_whole &= !succession.covered.contains(&record.list);
        }
        stored.index.unpacked.push(new.clone());
        if let Err(error) = stored.save() {
            stored.index = before;
            return Err(error.into());
        }
        self.begun.borrow_mut().push(new.list);
        Ok(before)
    }

    /// Notes that all members of `new` are in place.
    pub fn finish(&self, new: Unpacked, members: &Members, host: &Reader) -> Result<()> {
        // A file or link of an earlier version that is a directory now no longer counts among the
        // archive's files.
        let mut owned = self.owned(&new, host)?;
        let count = owned.files.len();
        for directory in members.of_kind(MemberKind::Directory) {
            owned.files.remove(&*directory.to_string_lossy());
        }
        if owned.files.len() != count {
            self.stored.borrow().save_owned(&new, &owned)?;
        }
        self.put(Unpacked { is_whole: true, ..new })?;
        Ok(self.stored.borrow().drop_unused_lists()?)
    }

    /// A run may unpack an archive only for a command to move its files elsewhere. Then their
    /// absence is no reason to unpack it again.
    pub fn note_moved_away(host: &Reader) -> Result<()> {
        let Some(records) = host.kept::<OnceCell<Rc<Self>>>().get().cloned() else { return Ok(()) };
        let mut all = records.stored.borrow().index.unpacked.clone();
        all.retain(|it| {
            it.is_whole && it.creates.is_none() && records.begun.borrow().contains(&it.list)
        });
        for record in all.into_iter().filter(|it| !is_still_there(it, host)) {
            let outcome = match is_there(Path::new(&record.into), host) {
                true => "it is unpacked again only when its saved file is removed",
                false => "every run unpacks it anew",
            };
            host.messages.warn(format!(
                "the run has taken away all that an archive unpacked into {}, so {outcome}: give \
                 it a `creates`",
                record.into
            ));
            records.put(Unpacked { sample: Vec::new(), ..record })?;
        }
        Ok(())
    }

    pub fn restore(&self, before: Index) -> Result<()> {
        let mut stored = self.stored.borrow_mut();
        stored.index = before;
        stored.save()?;
        Ok(stored.drop_unused_lists()?)
    }
}

impl Succession {
    /// The succession of an archive that is found unpacked, and so replaces nothing.
    pub fn none() -> Self {
        let (deletable, inherited) = (Owned::default(), Owned::default());
        Self { deletable, inherited, succeeded: Vec::new(), covered: Vec::new() }
    }
}

/// Whether the two archives have the same directory, or one's is inside the other's.
fn is_near(a: &Unpacked, b: &Unpacked) -> bool {
    Path::new(&a.into).starts_with(&b.into) || Path::new(&b.into).starts_with(&a.into)
}

fn is_real_directory(path: &str) -> bool {
    Path::new(path).symlink_metadata().is_ok_and(|it| it.is_dir())
}

/// Files from all over the archive, or its directories if it has nothing else.
fn sample(members: &Members) -> Vec<String> {
    let kind = members
        .of_kind(MemberKind::File)
        .next()
        .map_or(MemberKind::Directory, |_| MemberKind::File);
    let paths: Vec<&str> = members.of_kind(kind).filter_map(Path::to_str).collect();
    let step = paths.len().div_ceil(SAMPLE_SIZE).max(1);
    paths.into_iter().step_by(step).map(String::from).collect()
}

/// Whether anything is left of an unpacked archive. People delete some members on purpose, such as
/// examples, so one is enough; but not one that another resource would have made anew.
pub fn is_still_there(record: &Unpacked, host: &Reader) -> bool {
    if let Some(creates) = &record.creates {
        return is_there(Path::new(creates), host);
    }
    let all = record.sample.iter().map(Path::new);
    let mut witnesses: Vec<&Path> =
        all.clone().filter(|path| !host.claims().is_claimed(path)).collect();
    if witnesses.is_empty() {
        witnesses.extend(all);
        if record.sample.is_empty() {
            witnesses.push(Path::new(&record.into));
        }
    }
    witnesses.into_iter().any(|path| is_there(path, host))
}

/// Whether there is anything at `path`, also behind the links of other users.
pub fn is_there(path: &Path, host: &Reader) -> bool {
    host.files()
        .entry(path)
        .map_or_else(|_| path.symlink_metadata().is_ok(), |found| found.is_some())
}
