//! The files that a level names for one node.
//!
//! Invariant: a variable's text cannot lead up or out of the directory that it is written in, and
//! is never a glob.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Map, Secrets, Value};

use super::{Level, Locations, Template, glob};
use crate::key::Key;
use crate::limits::LEVEL_FILES;
use crate::tree::{PathKind, Tree, path};
use crate::variables::Variables;

pub(crate) struct Resolved {
    pub level: Arc<Level>,
    pub sources: Vec<Source>,
    /// Each glob with its directory, as they are for this node.
    pub globs: Vec<(String, String)>,
}

pub(crate) struct Source {
    pub path: String,
    /// The file's keys, or `None` if there is no such file.
    pub data: Option<Arc<Map>>,
}

impl Level {
    pub fn resolve(
        self: &Arc<Self>,
        tree: &Tree,
        variables: &mut Variables,
    ) -> Result<Resolved, Diagnostic> {
        let mut resolver =
            Resolver { level: self, tree, variables, sources: Vec::new(), globs: Vec::new() };
        resolver.run()?;
        Ok(Resolved { level: self.clone(), sources: resolver.sources, globs: resolver.globs })
    }

    /// Refuses a module's path that is outside the module.
    pub fn check_wall(&self, path: &str) -> Result<(), Diagnostic> {
        if self.home.is_empty() || path::below(path, &self.home).is_some() {
            return Ok(());
        }
        Err(Diagnostic::error(format!("the level `{}` leads out of {}", self.name, self.home))
            .at(self.position)
            .hint("a module reads nothing outside itself: keep its data in its own directory"))
    }
}

struct Resolver<'a> {
    level: &'a Level,
    tree: &'a Tree,
    variables: &'a mut Variables,
    sources: Vec<Source>,
    globs: Vec<(String, String)>,
}

/// The item of `mapped_paths`, and its name.
type Local<'a> = Option<(&'a str, &'a Value)>;

impl Resolver<'_> {
    fn run(&mut self) -> Result<(), Diagnostic> {
        let level = self.level;
        let Some(datadir) = self.render(&level.datadir, None, false)? else { return Ok(()) };
        let datadir = self.tree.join(&level.home, &datadir);
        match &level.locations {
            Locations::Unusable(error) => Err(error.clone()),
            Locations::Paths(paths) => paths.iter().try_for_each(|p| self.path(&datadir, p, None)),
            Locations::Globs(globs) => globs.iter().try_for_each(|glob| self.glob(&datadir, glob)),
            Locations::Mapped { list, item, path } => {
                let items = self.items(list).map_err(|error| error.at(path.position))?;
                items.iter().try_for_each(|value| self.path(&datadir, path, Some((item, value))))
            }
        }
    }

    fn items(&mut self, variable: &str) -> Result<Vec<Value>, Diagnostic> {
        let value = self.variables.get(variable, false)?.0;
        Ok(match value.kind() {
            Kind::Null => Vec::new(),
            Kind::Str(text) if text.is_empty() => Vec::new(),
            Kind::Str(_) => vec![value.clone()],
            Kind::Array(items) => items.to_vec(),
            Kind::Hash(map) => {
                map.iter().map(|(key, item)| vec![key.clone(), item.clone()].into()).collect()
            }
            _ => {
                return Err(Diagnostic::error(format!(
                    "`mapped_paths` needs `{variable}` to be a list, but it is {}",
                    value.describe_kind()
                )));
            }
        })
    }

    fn path(&mut self, datadir: &str, template: &Template, local: Local) -> Result<(), Diagnostic> {
        match self.render(template, local, false)? {
            Some(path) => self.add(self.tree.join(datadir, &path), template),
            None => self.push(Source { path: template.text.clone(), data: None }),
        }
    }

    fn glob(&mut self, datadir: &str, template: &Template) -> Result<(), Diagnostic> {
        let Some(pattern) = self.render(template, None, true)? else { return Ok(()) };
        self.level.check_wall(&self.tree.join(datadir, &pattern))?;
        let paths = glob::expand(self.tree, datadir, &pattern);
        let paths = paths.map_err(|error| error.at(template.position))?;
        self.globs.push((datadir.to_owned(), pattern));
        paths.into_iter().try_for_each(|path| self.add(path, template))
    }

    /// Fills in the variables of a path. Gives `None` if they would lead out of its directory.
    fn render(
        &mut self,
        template: &Template,
        local: Local,
        is_glob: bool,
    ) -> Result<Option<String>, Diagnostic> {
        let rendered = template.render(|name| {
            let key = local.and_then(|(item, _)| Key::parse(name).filter(|key| key.root == item));
            let text = match key.zip(local) {
                Some((key, (_, item))) => Variables::member(&key, Some(item), name, false)?
                    .to_text(Secrets::Redact)
                    .into(),
                None => self.variables.text(name)?,
            };
            Ok(if is_glob { glob::escape(&text) } else { text })
        })?;
        if climbs(&rendered) > 0 && climbs(&rendered) > climbs(&template.with_each_variable_as('x'))
        {
            self.variables.warn(
                Diagnostic::warning("this path is skipped, as a variable puts `..` into it")
                    .at(template.position),
            );
            return Ok(None);
        }
        // An empty first variable would otherwise make the path an absolute one.
        let leaves = rendered.starts_with('/') && !template.text.starts_with('/');
        Ok(match leaves {
            true if std::ptr::eq(template, &self.level.datadir) => Some(format!(".{rendered}")),
            true => None,
            false => Some(rendered.into_owned()),
        })
    }

    fn add(&mut self, path: String, template: &Template) -> Result<(), Diagnostic> {
        self.level.check_wall(&path)?;
        let data = match self.tree.node(&path).map_err(|error| error.at(template.position))? {
            PathKind::Missing => None,
            PathKind::Dir(_) => {
                let message = format!("{path} is a directory, not a data file");
                return Err(Diagnostic::error(message).at(template.position));
            }
            PathKind::File(file) => Some(match file.data(&self.level.backend)?.root.kind() {
                Kind::Hash(map) => map.clone(),
                _ => Arc::default(),
            }),
        };
        self.push(Source { path, data })
    }

    fn push(&mut self, source: Source) -> Result<(), Diagnostic> {
        if self.sources.len() == LEVEL_FILES {
            let message = format!("this level names more than {LEVEL_FILES} files");
            return Err(Diagnostic::error(message).at(self.level.position));
        }
        self.sources.push(source);
        Ok(())
    }
}

fn climbs(path: &str) -> usize {
    if path.contains("..") { path.split('/').filter(|part| *part == "..").count() } else { 0 }
}
