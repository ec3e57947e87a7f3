//! Hands a revision's files from the server that deploys it to the others, through the store. They
//! need neither its directory nor the git remote, and cannot come to read anything else.
//!
//! Every function here blocks.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use cm_catalog::{Digest, Hasher};
use cm_diagnostic::Diagnostic;
use cm_lookup::limits::FILE_BYTES;
use cm_lookup::{Access, Content, File, Image, Tree};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::Environments;
use crate::context::Context;
use crate::store::{FileId, PART_BYTES, Part, Store};

const FORMAT: u32 = 1;
/// How many bytes go to or come from the store at once.
const BATCH_BYTES: usize = 4 << 20;
/// How long an unused file stays: far longer than a deploy takes between putting its files and
/// naming them.
const KEEP_UNUSED: Duration = Duration::from_secs(86_400);
const PUTTING: &str = "cannot put the revision in the database";
const GETTING: &str = "cannot get the revision from the database";

#[derive(Serialize, Deserialize)]
struct Listing {
    format: u32,
    tree: Image<Digest>,
}

/// Puts the files that the store lacks, and gives the id of their listing.
pub(super) fn put(store: &Store, tree: &Tree) -> Result<FileId, Diagnostic> {
    let mut contents = BTreeMap::new();
    let tree = tree.image(|file| {
        let digest = digest(file)?;
        contents.insert(digest, (file.name().as_str(), file.content().clone()));
        Ok(digest)
    })?;
    let listing = serde_json::to_vec(&Listing { format: FORMAT, tree }).context(PUTTING)?;
    let listed = Digest::of(&listing);
    contents.insert(listed, ("the list of files", Content::Memory(listing.into())));

    let ids: Vec<_> = contents.keys().map(|digest| store.file_id(*digest)).collect();
    let missing = wait(store.claim_files(&ids)).context(PUTTING)?;
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    for ((digest, (name, content)), id) in contents.iter().zip(ids) {
        if !missing.contains(&id) {
            continue;
        }
        let reading = format!("cannot read {name}");
        let (mut source, mut hasher) = (open(content).context(&reading)?, Hasher::default());
        for number in 0.. {
            let mut bytes = Vec::new();
            source.by_ref().take(PART_BYTES as u64).read_to_end(&mut bytes).context(&reading)?;
            hasher.update(&bytes);
            let is_last = bytes.len() < PART_BYTES;
            if is_last && std::mem::take(&mut hasher).finish() != *digest {
                return Err(Diagnostic::error(format!("{name} changed during the deploy")));
            }
            batch_bytes += bytes.len();
            batch.push(Part { id: id.clone(), number, bytes, is_last });
            if batch_bytes >= BATCH_BYTES {
                wait(store.put_parts(&std::mem::take(&mut batch))).context(PUTTING)?;
                batch_bytes = 0;
            }
            if is_last {
                break;
            }
        }
    }
    wait(store.put_parts(&batch)).context(PUTTING)?;
    Ok(store.file_id(listed))
}

/// The tree that `listing` stands for. Files that an `at_hand` tree has are not fetched.
pub(super) fn get<'a>(
    environments: &Environments,
    listing: &FileId,
    at_hand: impl Iterator<Item = &'a Tree>,
    root: &Path,
    access: &Access,
) -> Result<Tree, Diagnostic> {
    let store = &environments.store;
    let image = read_listing(store, listing)?;
    let mut contents = HashMap::new();
    for file in at_hand.flat_map(Tree::files) {
        if let Content::Memory(bytes) = file.content() {
            contents.insert(Digest::of(bytes), file.content().clone());
        }
    }
    let wanted: HashMap<Digest, u64> = image.files().map(|(it, size)| (*it, size)).collect();
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    for (digest, size) in wanted {
        if size > FILE_BYTES {
            recover(environments, digest)?;
            contents.insert(digest, Content::Disk(environments.content.path(digest)));
        } else if !contents.contains_key(&digest) {
            batch.push(digest);
            batch_bytes += size as usize;
        }
        if batch_bytes >= BATCH_BYTES {
            contents.extend(get_small(store, &std::mem::take(&mut batch))?);
            batch_bytes = 0;
        }
    }
    contents.extend(get_small(store, &batch)?);
    image.into_tree(root, access, |digest| contents.get(digest).cloned().ok_or_else(lacking))
}

/// Makes sure that this server has content that another one may have deployed.
pub(super) fn recover(environments: &Environments, digest: Digest) -> Result<(), Diagnostic> {
    let open = || Ok(Download::new(&environments.store, environments.store.file_id(digest)));
    environments.content.add("a file from the database", digest, open)
}

/// Forgets the files that are in no served revision, and not `in_catalogs` of nodes.
pub(super) fn sweep(store: &Store, in_catalogs: &HashSet<Digest>) -> Result<(), Diagnostic> {
    const SWEEPING: &str = "cannot remove unused files from the database";
    let mut used: HashSet<FileId> = in_catalogs.iter().map(|it| store.file_id(*it)).collect();
    let records = wait(store.environments()).context(SWEEPING)?;
    for listing in records.into_values().filter_map(|record| record.image) {
        used.extend(read_listing(store, &listing)?.files().map(|(it, _)| store.file_id(*it)));
        used.insert(listing);
    }
    wait(store.claim_files(&Vec::from_iter(used))).context(SWEEPING)?;
    wait(store.forget_files_unused_since(Timestamp::now() - KEEP_UNUSED)).context(SWEEPING)
}

fn read_listing(store: &Store, id: &FileId) -> Result<Image<Digest>, Diagnostic> {
    let mut json = Vec::new();
    Download::new(store, id.clone()).read_to_end(&mut json).context(GETTING)?;
    match serde_json::from_slice(&json) {
        Ok(Listing { format: FORMAT, tree }) => Ok(tree),
        _ => Err(Diagnostic::error(format!("{GETTING}: a newer cm-server deployed it"))),
    }
}

fn get_small(store: &Store, digests: &[Digest]) -> Result<Vec<(Digest, Content)>, Diagnostic> {
    let ids: Vec<_> = digests.iter().map(|digest| store.file_id(*digest)).collect();
    let mut first_parts = wait(store.parts(&ids, 0)).context(GETTING)?;
    let whole = |(digest, id): (&Digest, FileId)| {
        let mut bytes = first_parts.remove(&id).ok_or_else(lacking)?;
        if bytes.len() == PART_BYTES {
            let mut rest = Download { next: Some(1), ..Download::new(store, id) };
            rest.read_to_end(&mut bytes).context(GETTING)?;
        }
        if Digest::of(&bytes) != *digest {
            return Err(Diagnostic::error(format!("{GETTING}: a file is damaged")));
        }
        Ok((*digest, Content::Memory(bytes.into())))
    };
    digests.iter().zip(ids).map(whole).collect()
}

/// Reads a shared file, a part at a time.
struct Download<'a> {
    store: &'a Store,
    id: FileId,
    part: io::Cursor<Vec<u8>>,
    next: Option<i64>,
}

impl<'a> Download<'a> {
    fn new(store: &'a Store, id: FileId) -> Self {
        Self { store, id, part: io::Cursor::default(), next: Some(0) }
    }
}

impl Read for Download<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let is_spent = self.part.position() == self.part.get_ref().len() as u64;
        if is_spent && let Some(number) = self.next {
            let parts = wait(self.store.parts(std::slice::from_ref(&self.id), number));
            let part = parts.map_err(io::Error::other)?.remove(&self.id);
            let part = part.ok_or_else(|| io::Error::other("the database lacks a file"))?;
            self.next = if part.len() == PART_BYTES { Some(number + 1) } else { None };
            self.part = io::Cursor::new(part);
        }
        self.part.read(into)
    }
}

fn digest(file: &Arc<File>) -> Result<Digest, Diagnostic> {
    let mut hasher = Hasher::default();
    let copied = open(file.content()).and_then(|mut source| io::copy(&mut source, &mut hasher));
    copied.context(format_args!("cannot read {}", file.name()))?;
    Ok(hasher.finish())
}

fn open(content: &Content) -> io::Result<Box<dyn Read + '_>> {
    Ok(match content {
        Content::Memory(bytes) => Box::new(&**bytes),
        Content::Disk(path) => Box::new(std::fs::File::open(path)?),
    })
}

fn lacking() -> Diagnostic {
    Diagnostic::error(format!("{GETTING}: it lacks a file"))
}

fn wait<T>(work: impl Future<Output = T>) -> T {
    Handle::current().block_on(work)
}
