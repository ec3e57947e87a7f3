//! Checks each hiera.yaml, and gathers the files that its levels reach.

use std::collections::BTreeMap;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_value::Value;
use cm_value::yaml::Document;

use super::Checker;
use crate::hierarchy::{self, Backend, Config, Level, Locations, Template};
use crate::key::Key;
use crate::scope::Origin;
use crate::tree::File;

/// A file that some level reads, and that parses.
pub(super) struct DataFile {
    file: Arc<File>,
    level: Arc<Level>,
    pub module: Option<String>,
    pub is_decrypted: bool,
    /// Each fact by which a path reaches the file, and where that path is written.
    chosen_by: Vec<(String, Option<Position>)>,
    /// Whether some path reaches it with no help from a fact, so that faking one gains nothing.
    is_common: bool,
}

impl DataFile {
    pub fn document(&self) -> Option<&Document> {
        self.file.data(&self.level.backend).ok()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.document().and_then(|document| document.root.as_hash()).into_iter().flatten()
    }
}

type Files = BTreeMap<FileName, DataFile>;

impl Checker<'_> {
    pub(super) fn data_files(&mut self) -> Vec<DataFile> {
        let hiera = self.hiera;
        let modules = hiera.module_names().map_err(|error| self.fail(error)).unwrap_or_default();
        let mut files = Files::new();
        for module in [None].into_iter().chain(modules.into_iter().map(Some)) {
            match hiera.config(module) {
                Ok(Some(config)) => self.config(config, module, &mut files),
                Ok(None) => {
                    let home = module.map(|name| hiera.tree().module_dir(name)).unwrap_or_default();
                    self.found.extend(hierarchy::misnamed_config(hiera.tree(), &home));
                }
                Err(error) => self.fail(error),
            }
        }
        files.into_values().collect()
    }

    fn fail(&mut self, error: Diagnostic) {
        self.incomplete = true;
        self.report(error);
    }

    fn config(&mut self, config: &Config, module: Option<&str>, files: &mut Files) {
        for level in config.levels() {
            if let Backend::Unsupported(error) = &level.backend {
                self.fail(error.clone());
                continue;
            }
            level.templates().iter().for_each(|template| self.path(level, template, module, files));
        }
        let tree = self.hiera.tree();
        let templates = config.levels().flat_map(|at| at.templates().iter().map(move |t| (at, t)));
        let shapes: Vec<_> = templates
            .flat_map(|(level, text)| level.shapes(tree, text).into_iter().map(move |s| (level, s)))
            .collect();
        for (level, shape) in &shapes {
            for found in shape.neighbours(tree) {
                if let Some(wanted) = hierarchy::other_spelling(&found)
                    && shape.fits(&wanted)
                    && !shapes.iter().any(|(_, shape)| shape.fits(&found))
                {
                    self.report(hierarchy::misnamed(&found, &wanted, level.position));
                }
            }
        }
    }

    fn path(&mut self, level: &Arc<Level>, path: &Template, module: Option<&str>, all: &mut Files) {
        let fact = self.choosing_fact(level, path);
        for file in level.reach(self.hiera.tree(), path) {
            let file = file.and_then(|file| file.data(&level.backend).map(drop).map(|()| file));
            let file = match file {
                Ok(file) => file,
                Err(error) => {
                    self.fail(error.at(path.position));
                    continue;
                }
            };
            let known = all.entry(file.name()).or_insert_with(|| DataFile {
                file,
                level: level.clone(),
                module: module.map(str::to_owned),
                is_decrypted: false,
                chosen_by: Vec::new(),
                is_common: false,
            });
            known.is_decrypted |= matches!(level.backend, Backend::Eyaml);
            known.is_common |= path.variables().chain(level.datadir.variables()).next().is_none();
            known.chosen_by.extend(fact.clone().map(|fact| (fact, path.position)));
        }
    }

    fn choosing_fact(&self, level: &Level, path: &Template) -> Option<String> {
        let names = level.datadir.variables().chain(path.variables());
        let mut names = names.map(|name| match (&level.locations, Key::parse(name)) {
            (Locations::Mapped { list, item, .. }, Some(key)) if key.root == item => list,
            _ => name,
        });
        let is_fact = |key: Key| self.scope.get(key.root).1 == Origin::Fact;
        names.find(|name| Key::parse(name).is_some_and(is_fact)).map(str::to_owned)
    }

    pub(super) fn secrets_chosen_by_facts(&mut self, file: &DataFile) {
        let holds_secret = file.entries().any(|(key, value)| {
            value.has_secret()
                || file.is_decrypted && value.has_ciphertext()
                || self.secrecy.covers(key)
        });
        if !holds_secret || file.is_common {
            return;
        }
        for (fact, position) in &file.chosen_by {
            let message = format!(
                "this level holds secrets and is chosen by the fact `{fact}`, which a node can fake"
            );
            if self
                .found
                .iter()
                .any(|known| known.message == message && known.location == position.map(Into::into))
            {
                continue;
            }
            self.report(
                Diagnostic::warning(message)
                    .at(*position)
                    .note(format!("any node can ask for those in {}", file.file.name()))
                    .hint("choose it by `trusted`, or by a variable that site.yaml sets"),
            );
        }
    }
}
