//! Which module's Ruby function a name stands for.

use cm_diagnostic::Diagnostic;
use cm_lookup::{Layout, Tree};
use cm_puppet_functions::stdlib::Api;
use foldhash::HashMap;
use serde_json::Value as Json;

/// The modules that have a function of each name in Ruby, with the API that each uses.
#[derive(Default)]
pub struct Providers(HashMap<Box<str>, Vec<(Box<str>, Api)>>);

impl Providers {
    /// `path` is a file's path in its module.
    pub fn add(&mut self, module: &str, path: &str) {
        let Some(path) = path.strip_prefix("lib/puppet/").and_then(|it| it.strip_suffix(".rb"))
        else {
            return;
        };
        let (name, api) = match path.split_once("functions/") {
            Some(("", name)) => (name, Api::Modern),
            Some(("parser/", name)) => (name, Api::Legacy),
            _ => return,
        };
        // A module can define names only in its own namespace, or in none.
        if name.split_once('/').is_none_or(|(namespace, _)| namespace == module) {
            let name = name.replace('/', "::").into();
            self.0.entry(name).or_default().push((module.into(), api));
        }
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = (&str, Api)> {
        self.0.get(name).into_iter().flatten().map(|(module, api)| (&**module, *api))
    }

    /// The module whose function `name` the code in `file` gets. The modern API comes first.
    pub fn find(
        &self,
        tree: &Tree,
        name: &str,
        file: &str,
    ) -> Result<Option<(&str, Api)>, Diagnostic> {
        let of = |module: &str| self.all(name).filter(|it| it.0 == module).min_by_key(|it| it.1);
        let Some((first, _)) = self.all(name).next() else { return Ok(None) };
        if self.all(name).all(|(module, _)| module == first) {
            return Ok(of(first));
        }
        Ok(search_order(tree, file)?.iter().find_map(|module| of(module)))
    }
}

pub fn metadata(tree: &Tree, module: &str) -> Option<Json> {
    let file = tree.file(&format!("{}/metadata.json", tree.module_dir(module))).ok()??;
    serde_json::from_str(file.text().ok()?).ok()
}

/// Where Puppet looks for a function that `file` calls: in the environment, in the file's module,
/// in the modules on which that depends, and then along the module path.
fn search_order(tree: &Tree, file: &str) -> Result<Vec<String>, Diagnostic> {
    let mut order = vec!["environment".to_owned()];
    if let Some((module, _)) = tree.module_of(file) {
        order.push(module.to_owned());
        let metadata = metadata(tree, module).unwrap_or_default();
        let needed = metadata.get("dependencies").and_then(Json::as_array).into_iter().flatten();
        let names = needed.filter_map(|it| it.get("name")?.as_str()?.rsplit(['/', '-']).next());
        order.extend(names.map(str::to_owned));
    }
    let modules = tree.modules()?;
    for dir in Layout::read(tree).unwrap_or_default().module_path {
        let is_inside = |home: &str| home.rsplit_once('/').is_some_and(|it| it.0 == dir);
        order.extend(modules.iter().filter(|it| is_inside(it.1)).map(|it| it.0.clone()));
    }
    Ok(order)
}
