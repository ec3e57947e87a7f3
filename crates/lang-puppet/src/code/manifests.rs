//! Finds a module's class, define, function or type alias by its name, and parses it when first asked.

use std::sync::{Arc, OnceLock};

use cm_diagnostic::Diagnostic;
use cm_lookup::File;
use cm_puppet_syntax::parse_manifest;
use foldhash::HashMap;

use crate::program::{Builder, Definition, DefinitionKind};

const FOLDERS: [&str; 3] = ["manifests", "functions", "types"];

/// The files of each of [`FOLDERS`], by the name that their path stands for.
#[derive(Default)]
pub struct Manifests([HashMap<Box<str>, Manifest>; 3]);

struct Manifest {
    file: Arc<File>,
    module: Arc<str>,
    definitions: OnceLock<Result<Definitions, Diagnostic>>,
}

#[derive(Default)]
pub struct Definitions([HashMap<Arc<str>, Arc<Definition>>; 3]);

/// Classes and defines share their folder and their names.
fn folder_of(kind: DefinitionKind) -> usize {
    match kind {
        DefinitionKind::Class | DefinitionKind::Define | DefinitionKind::Node => 0,
        DefinitionKind::Function => 1,
        DefinitionKind::TypeAlias => 2,
    }
}

impl Definitions {
    pub fn add(&mut self, definition: Arc<Definition>) -> Result<(), Diagnostic> {
        let (name, position) = (definition.name.clone(), definition.callable.position);
        self.0[folder_of(definition.kind)].insert(name, definition).map_or(Ok(()), |first| {
            Err(Diagnostic::error(format!("`{}` is defined twice", first.name))
                .at(position)
                .note(format!("the first {} is at {}", first.kind.word(), first.callable.position)))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.0.iter().flat_map(HashMap::values)
    }

    pub fn get(&self, kind: DefinitionKind, name: &str) -> Option<&Arc<Definition>> {
        self.0[folder_of(kind)].get(name).filter(|found| found.kind == kind)
    }
}

impl Manifests {
    /// Parses each file of a module, and gives what it defines.
    pub fn of_module(
        &self,
        module: &str,
    ) -> impl Iterator<Item = Result<&Definitions, Diagnostic>> {
        let own = self.0.iter().flatten().filter(move |(_, manifest)| *manifest.module == *module);
        own.map(|(namespace, manifest)| manifest.definitions(namespace))
    }

    /// The modules that have such files, in no order and with repeats.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(HashMap::values).map(|manifest| &*manifest.module)
    }

    /// `path` is the file's path in its module.
    pub fn add(&mut self, module: &str, path: &str, file: &Arc<File>) {
        let Some((folder, stem)) = path.strip_suffix(".pp").and_then(|it| it.split_once('/'))
        else {
            return;
        };
        let Some(index) = FOLDERS.iter().position(|known| *known == folder) else { return };
        let name = match (module, folder, stem) {
            ("environment", "manifests", _) => return,
            (_, "manifests", "init") => module.to_owned(),
            // The environment's files repeat their whole name: functions/environment/a.pp.
            ("environment", ..) => stem.replace('/', "::"),
            _ => format!("{module}::{}", stem.replace('/', "::")),
        };
        let manifest =
            Manifest { file: file.clone(), module: module.into(), definitions: OnceLock::new() };
        self.0[index].insert(name.to_lowercase().into(), manifest);
    }

    /// A class or a define may also stand in the file of any namespace above it.
    pub fn find(
        &self,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<Option<&Arc<Definition>>, Diagnostic> {
        // No path is this long, and each namespace of the name would be hashed.
        if name.len() > 4096 {
            return Ok(None);
        }
        let folder = folder_of(kind);
        let above =
            |namespace: &&str| if folder == 0 { name.get(..namespace.rfind("::")?) } else { None };
        for namespace in std::iter::successors(Some(name), above) {
            let Some(manifest) = self.0[folder].get(namespace) else { continue };
            if let Some(found) = manifest.definitions(namespace)?.get(kind, name) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The names that the files for this kind of definition stand for.
    pub fn names(&self, kind: DefinitionKind) -> impl Iterator<Item = &str> {
        self.0[folder_of(kind)].keys().map(|name| &**name)
    }
}

impl Manifest {
    fn definitions(&self, namespace: &str) -> Result<&Definitions, Diagnostic> {
        self.definitions.get_or_init(|| self.read(namespace)).as_ref().map_err(Clone::clone)
    }

    fn read(&self, namespace: &str) -> Result<Definitions, Diagnostic> {
        let builder = Builder::new(self.file.name());
        let parsed = parse_manifest(self.file.text()?, self.file.name())?;
        let outside = |position| {
            Diagnostic::error("a module's file may hold only classes, defines, functions and types")
                .at(position)
                .hint("move this into a class, or into the main manifest")
        };
        if let Some(statement) = parsed.body.first() {
            return Err(outside(builder.position(statement.span)));
        }
        let mut definitions = Definitions::default();
        for written in parsed.definitions {
            let definition = builder.definition(written, &self.module)?.definition;
            let Definition { kind, name, callable, .. } = &*definition;
            if *kind == DefinitionKind::Node {
                return Err(outside(callable.position));
            }
            if !name.starts_with(namespace) {
                return Err(Diagnostic::error(format!("`{name}` cannot be defined in this file"))
                    .at(callable.position)
                    .note(format!("the file's path stands for `{namespace}`"))
                    .hint("rename it, or move it to the file of its name"));
            }
            definitions.add(definition)?;
        }
        Ok(definitions)
    }
}
