//! The files that a level could name for some node, which is what a snapshot must hold.

use std::path::Path;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;

use super::{Config, Level, Locations, Template, glob};
use crate::access::Outside;
use crate::tree::{File, Tree, path};

/// This character stands for any text, as no path holds it.
const ANY: char = '\0';

const OWN: [&str; 4] = ["hiera.yaml", "site.yaml", "modules.yaml", "lab.yaml"];

/// Makes the tree read all the data of the environment. A broken hiera.yaml names none, and is
/// reported by whoever uses it.
pub(crate) fn read_reachable(tree: &Tree) {
    // The listing is read so that a misnamed hiera.yml can be warned of.
    drop(tree.entries(""));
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
    /// The files that `template` names for some node. A variable may hold any text, even a `/`.
    pub fn reach(&self, tree: &Tree, template: &Template) -> Vec<Result<Arc<File>, Diagnostic>> {
        let is_fixed = template.variables().chain(self.datadir.variables()).next().is_none();
        let datadir = tree.join(&self.home, &self.datadir.with_each_variable_as(ANY));
        let shapes = self.shapes(tree, template);
        if let Some(error) = shapes.iter().find_map(|shape| self.check_wall(shape.dir()).err()) {
            return vec![Err(error)];
        }
        if is_fixed && matches!(self.locations, Locations::Globs(_)) {
            return match glob::expand(tree, &datadir, &template.with_each_variable_as(ANY)) {
                Ok(paths) => paths.iter().filter_map(|path| tree.file(path).transpose()).collect(),
                Err(error) => vec![Err(error)],
            };
        }
        // With the repo itself as the datadir, `%{role}.yaml` would fit what is plainly not data.
        let is_data = |shape: &Shape, name: &str| {
            let is_code = name.starts_with("modules/")
                || name.starts_with("templates/")
                || self.home.is_empty() && tree.module_of(name).is_some();
            shape.dir() != self.home || !shape.0.contains(ANY) || !is_code && !OWN.contains(&name)
        };
        let files = shapes.iter().flat_map(|shape| {
            let files = shape.files(tree).into_iter();
            files.filter(|file| file.as_ref().map_or(true, |f| is_data(shape, f.name().as_str())))
        });
        files.collect()
    }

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

    /// The paths below [`Self::dir`], down to where something could fit. None of them is read.
    pub fn neighbours(&self, tree: &Tree) -> Vec<String> {
        let (mut paths, mut dirs) = (Vec::new(), vec![self.dir().to_owned()]);
        let descends = self.0.contains(ANY) && self.dir() != "/";
        while let Some(dir) = dirs.pop() {
            for entry in tree.entries(&dir).unwrap_or_default().iter() {
                let path = path::child(&dir, &entry.name);
                if !entry.is_dir {
                    paths.push(path);
                } else if descends {
                    dirs.push(path);
                }
            }
        }
        paths
    }

    pub fn files(&self, tree: &Tree) -> Vec<Result<Arc<File>, Diagnostic>> {
        let mut files = Vec::new();
        let dir = self.dir();
        if !self.0.contains(ANY) {
            // The listing is read so that a file whose name is nearly right can be warned of.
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
