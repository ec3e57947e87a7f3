//! A captured tree as plain data, from which another process makes a tree that gives the same
//! answers without the repo.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName};
use serde::{Deserialize, Serialize};

use super::{Content, Disk, Entry, File, Mounts, PathKind, Tree};
use crate::access::Access;

/// `C` stands for a file's content, which the caller keeps elsewhere.
#[derive(Serialize, Deserialize)]
pub struct Image<C> {
    root_names: [String; 2],
    items: BTreeMap<String, Item<C>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Item<C> {
    Missing,
    File { content: C, size: u64, executable: bool },
    Dir(Vec<Entry>),
    Unreadable(Diagnostic),
}

impl<C> Image<C> {
    /// Each file's content and size.
    pub fn files(&self) -> impl Iterator<Item = (&C, u64)> {
        self.items.values().filter_map(|item| match item {
            Item::File { content, size, .. } => Some((content, *size)),
            _ => None,
        })
    }

    /// Only private keys are sought in `root`.
    pub fn into_tree(
        self,
        root: &Path,
        access: &Access,
        mut open: impl FnMut(&C) -> Result<Content, Diagnostic>,
    ) -> Result<Tree, Diagnostic> {
        let nodes = self.items.into_iter().map(|(name, item)| {
            let found = match item {
                Item::Missing => Ok(PathKind::Missing),
                Item::Dir(entries) => Ok(PathKind::Dir(entries.into())),
                Item::Unreadable(error) => Err(error),
                Item::File { content, size, executable } => {
                    let file = File::new(FileName::new(&name), open(&content)?, size, executable);
                    Ok(PathKind::File(file))
                }
            };
            Ok((name, found))
        });
        let captured = Some(nodes.collect::<Result<_, Diagnostic>>()?);
        let disk = Disk {
            root: root.to_owned(),
            root_names: self.root_names,
            outside: access.outside.resolved(),
            mounts: Mounts::new(),
        };
        Ok(Tree::new(disk, access.keys.clone(), captured))
    }
}

impl Tree {
    /// Makes an image of what was captured. `keep` is given each file, and says what stands for its content.
    pub fn image<C>(
        &self,
        mut keep: impl FnMut(&Arc<File>) -> Result<C, Diagnostic>,
    ) -> Result<Image<C>, Diagnostic> {
        let mut items = BTreeMap::new();
        for (name, found) in self.captured.iter().flatten() {
            let item = match found {
                Ok(PathKind::Missing) => Item::Missing,
                Ok(PathKind::Dir(entries)) => Item::Dir(entries.to_vec()),
                Err(error) => Item::Unreadable(error.clone()),
                Ok(PathKind::File(file)) => {
                    let (size, executable) = (file.size(), file.is_executable());
                    Item::File { content: keep(file)?, size, executable }
                }
            };
            items.insert(name.clone(), item);
        }
        Ok(Image { root_names: self.disk.root_names.clone(), items })
    }
}
