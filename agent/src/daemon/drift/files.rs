//! Watches paths with inotify.
//!
//! A file is replaced more often than it is written to, so what is watched is its directory, and
//! every directory above that: any of them may be renamed or removed, or not exist yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::io;
use std::ops::Bound;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags as Mask, InitFlags, Inotify, InotifyEvent, WatchDescriptor};
use tokio::net::unix::pipe;

const ENTRIES: Mask = Mask::IN_CREATE.union(Mask::IN_DELETE).union(Mask::IN_MOVE);
const CONTENT: Mask = Mask::IN_MODIFY.union(Mask::IN_CLOSE_WRITE);
/// `IN_MASK_ADD`, for a directory that is known by two names.
const ADD: Mask = Mask::from_bits_retain(0x2000_0000);
/// The pause between two reads, so that a busy neighbour of a managed file costs little.
const READ_PAUSE: Duration = Duration::from_millis(50);

#[derive(PartialEq)]
pub struct WatchedPath {
    pub resource: String,
    pub path: PathBuf,
    /// Whether a write matters, and not only what is there and who owns it.
    pub content: bool,
    /// Whether all that is below it matters too.
    pub tree: bool,
}

pub struct FileWatcher<'a> {
    inotify: &'a Inotify,
    targets: BTreeMap<&'a Path, Vec<&'a WatchedPath>>,
    directories: HashMap<WatchDescriptor, BTreeSet<PathBuf>>,
    warn: &'a dyn Fn(String),
    has_warned: bool,
}

impl FileWatcher<'_> {
    pub async fn watch(
        paths: &[WatchedPath],
        suspect: &dyn Fn(Vec<String>),
        warn: &dyn Fn(String),
    ) -> io::Result<Infallible> {
        let inotify = &Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
        // The descriptor is no pipe, but only its readiness is used.
        let ready = pipe::Receiver::from_owned_fd_unchecked(inotify.as_fd().try_clone_to_owned()?)?;
        let (targets, directories) = Default::default();
        let mut files = FileWatcher { inotify, targets, directories, warn, has_warned: false };
        paths.iter().for_each(|it| files.targets.entry(&it.path).or_default().push(it));
        let mut moved: Vec<&WatchedPath> = paths.iter().collect();
        let mut touched = Vec::new();
        loop {
            files.cover(&moved);
            let resources: BTreeSet<_> =
                moved.iter().chain(&touched).map(|it| &it.resource).collect();
            if !resources.is_empty() {
                suspect(resources.into_iter().cloned().collect());
            }
            tokio::time::sleep(READ_PAUSE).await;
            let mut events = loop {
                ready.readable().await?;
                match ready.try_io(|| Ok(inotify.read_events()?)) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    events => break events?,
                }
            };
            // One read gives only as many as fit its buffer.
            events.extend((0..256).map_while(|_| inotify.read_events().ok()).flatten());
            (moved, touched) = (Vec::new(), Vec::new());
            for event in events {
                if event.mask.contains(Mask::IN_Q_OVERFLOW) {
                    moved = paths.iter().collect();
                } else if event.mask.contains(Mask::IN_IGNORED) {
                    files.directories.remove(&event.wd);
                } else if event.mask.intersects(ENTRIES) {
                    moved.extend(files.concerned(&event));
                } else {
                    touched.extend(files.concerned(&event));
                }
            }
            moved.sort_by_key(|it| std::ptr::from_ref(*it));
            moved.dedup_by_key(|it| std::ptr::from_ref(*it));
        }
    }
}

impl<'a> FileWatcher<'a> {
    fn concerned(&self, event: &InotifyEvent) -> Vec<&'a WatchedPath> {
        let mut concerned = Vec::new();
        let Some(name) = &event.name else { return concerned };
        for directory in self.directories.get(&event.wd).into_iter().flatten() {
            let path = directory.join(name);
            let from_here = (Bound::Included(path.as_path()), Bound::Unbounded);
            let below = self.targets.range::<Path, _>(from_here).take_while(|(it, _)| {
                **it == path || event.mask.intersects(ENTRIES) && it.starts_with(&path)
            });
            concerned.extend(below.flat_map(|(_, targets)| targets));
            let above = directory.ancestors().filter_map(|it| self.targets.get(it));
            concerned.extend(above.flatten().filter(|it| it.tree));
        }
        concerned.retain(|it: &&WatchedPath| it.content || !event.mask.intersects(CONTENT));
        concerned
    }

    /// Watches the directories that lead to these targets, as they now are.
    fn cover(&mut self, targets: &[&WatchedPath]) {
        let mut wanted = BTreeMap::<&Path, Mask>::new();
        let close = |it: &WatchedPath| {
            ENTRIES | Mask::IN_ATTRIB | if it.content { CONTENT } else { Mask::empty() }
        };
        for target in targets {
            for (height, directory) in target.path.ancestors().skip(1).enumerate() {
                let mask = if height == 0 { close(target) } else { ENTRIES };
                *wanted.entry(directory).or_insert(mask) |= mask;
            }
        }
        // The watches are added from the top down, so that a directory which is made meanwhile is
        // noticed.
        for (directory, mask) in wanted {
            self.add(directory, mask);
        }
        for target in targets.iter().filter(|it| it.tree) {
            let mut left = vec![target.path.clone()];
            while let Some(directory) = left.pop() {
                if self.add(&directory, close(target) | Mask::IN_DONT_FOLLOW) {
                    let entries = directory.read_dir().into_iter().flatten().flatten();
                    let inner = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
                    left.extend(inner.map(|it| it.path()));
                }
            }
        }
    }

    fn add(&mut self, directory: &Path, mask: Mask) -> bool {
        let watch = self.inotify.add_watch(directory, mask | Mask::IN_ONLYDIR | ADD);
        match watch {
            Ok(watch) => drop(self.directories.entry(watch).or_default().insert(directory.into())),
            Err(Errno::ENOENT | Errno::ENOTDIR) => {}
            Err(_) if std::mem::replace(&mut self.has_warned, true) => {}
            Err(error) => (self.warn)(format!(
                "{} is not watched for drift: {}",
                directory.display(),
                if error == Errno::ENOSPC {
                    "raise fs.inotify.max_user_watches"
                } else {
                    error.desc()
                }
            )),
        }
        watch.is_ok()
    }
}
