//! The files that a level could name for some node, which is what a snapshot must hold.

use std::path::Path;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;

use super::{Config, Level, Locations, Template, glob};
use crate::access::Outside;
use crate::tree::{File, Tree, path};

/// Stands for any text. No path holds it.
const ANY: char = '\0';

/// Has the tree read all the data of the environment. A broken hiera.yaml names none, and is
/// reported by whoever uses it.
pub(crate) fn read_reachable(tree: &Tree) {
    let Ok(Some(config)) = Config::load(tree, "") else { return };
    for level in config.levels() {
        for template in level.templates() {
            level.shapes(tree, template).iter().for_each(|shape| drop(shape.files(tree)));
        }
    }
}

/// A path with gaps, each of which may be filled with any text.
pub(crate) struct Shape(String);

impl Level {
    pub fn shapes(&self, tree: &Tree, template: &Template) -> Vec<Shape> {
        let datadir = tree.join(&self.home, &self.datadir.with_each_variable_as(ANY));
        let path = template.with_each_variable_as(ANY);
        let paths = match self.locations {
            Locations::Globs(_) => {
                glob::alternatives(&path).unwrap_or_default().iter().map(|p| gapped(p)).collect()
            }
            _ => vec![path],
        };
        paths.iter().map(|path| Shape(tree.join(&datadir, path))).collect()
    }
}

/// A glob without braces, with a gap for each wildcard.
fn gapped(glob: &str) -> String {
    let mut shape = String::new();
    let glob = glob.replace("**/", "*");
    let mut chars = glob.chars();
    while let Some(character) = chars.next() {
        match character {
            '\\' => shape.extend(chars.next()),
            '*' | '?' => shape.push(ANY),
            '[' => {
                chars.find(|inside| *inside == ']');
                shape.push(ANY);
            }
            _ => shape.push(character),
        }
    }
    shape
}

impl Shape {
    pub fn fits(&self, path: &str) -> bool {
        let mut fixed = self.0.split(ANY);
        let Some(mut rest) = path.strip_prefix(fixed.next().unwrap_or_default()) else {
            return false;
        };
        let Some(last) = fixed.next_back() else { return rest.is_empty() };
        for text in fixed {
            // An empty variable takes the slash beside it along: `a//b` is `a/b`.
            let Some((_, after)) = rest.split_once(text.trim_matches('/')) else { return false };
            rest = after;
        }
        match last.strip_prefix('/') {
            Some(name) => rest == name || rest.ends_with(last),
            None => rest.ends_with(last),
        }
    }

    /// The directory that holds all that fits.
    pub fn dir(&self) -> &str {
        path::split(self.0.split(ANY).next().unwrap_or_default()).0
    }

    pub fn files(&self, tree: &Tree) -> Vec<Result<Arc<File>, Diagnostic>> {
        let mut files = Vec::new();
        let dir = self.dir();
        if !self.0.contains(ANY) {
            // The listing shows a file whose name is nearly right.
            drop(tree.entries(dir));
            files.extend(tree.file(&self.0).transpose());
            return files;
        }
        let mut walk = |dir: &str| tree.walk(dir, &|path| self.fits(path), &mut |f| files.push(f));
        match tree.outside() {
            Outside::Anywhere if dir == "/" => {}
            Outside::Dirs(granted)
                if dir.starts_with('/') && !tree.outside().allows(dir.as_ref()) =>
            {
                let inside = granted.iter().filter(|granted| granted.starts_with(Path::new(dir)));
                inside.filter_map(|dir| dir.to_str()).for_each(|dir| walk(&tree.join("", dir)));
            }
            _ => walk(dir),
        }
        files
    }
}
