//! Finds the files that code names. It can reach nothing outside the repo.

use cm_diagnostic::Diagnostic;
use cm_lookup::is_normal_path;

use super::Code;

/// Code that asks for an absolute path is told that the repo lies where Puppet would keep it.
pub const ENVIRONMENTS_DIR: &str = "/etc/puppetlabs/code/environments";

/// The folder of a module in which `module/name` is sought.
#[derive(Clone, Copy)]
pub enum Folder {
    Files,
    Templates,
}

impl Code {
    /// The path in the repo that `name` stands for, if there is such a module.
    pub fn path_of(&self, name: &str, folder: Folder) -> Result<Option<String>, Diagnostic> {
        if name.starts_with('/') {
            let below = name.strip_prefix(ENVIRONMENTS_DIR).and_then(|rest| rest.strip_prefix('/'));
            return match below.and_then(|rest| rest.split_once('/')) {
                Some((_, path)) => self.walled(path).map(Some),
                None if name == "/dev/null" => Ok(None),
                None => Err(outside()),
            };
        }
        let Some((module, rest)) = name.split_once('/') else { return Ok(None) };
        let Some(dir) = self.tree.modules()?.get(module) else { return Ok(None) };
        let folder = match folder {
            Folder::Files => "files",
            Folder::Templates => "templates",
        };
        let path = [dir, "/", folder, "/", rest].concat();
        if is_normal_path(&path) { Ok(Some(path)) } else { self.walled(&path).map(Some) }
    }

    /// Resolves `..`, and refuses a path that is in no module: the repo's data and keys are not for
    /// code to read.
    fn walled(&self, path: &str) -> Result<String, Diagnostic> {
        let mut parts = Vec::new();
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part == ".." {
                parts.pop().ok_or_else(outside)?;
            } else {
                parts.push(part);
            }
        }
        let path = parts.join("/");
        if self.tree.module_of(&path).is_some() { Ok(path) } else { Err(outside()) }
    }
}

fn outside() -> Diagnostic {
    Diagnostic::error("code can read only the files of modules, and this path is in none")
        .hint("put the file in a module, and name it `module/file`")
}
