//! The node's copy of its modules' `facts.d`, as `STATE/facts.d/MODULE/NAME`.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cm_api::{FactFile, FactFiles};
use cm_catalog::Digest;
use cm_client::Client;
use cm_system::fs::{self, Dir};

use super::Result;

pub struct LocalFactFiles {
    dir: PathBuf,
    files: FactFiles,
}

impl LocalFactFiles {
    /// Reads the files themselves, so one that was edited or lost is fetched again.
    pub fn read(state_dir: &Path) -> Self {
        let dir = state_dir.join("facts.d");
        let mut files = BTreeSet::new();
        for (module, module_dir) in entries(&dir) {
            for (name, path) in entries(&module_dir) {
                let mode = path.metadata().map_or(0, |found| found.permissions().mode());
                let digest = Digest::of(std::fs::read(&path).unwrap_or_default());
                let executable = mode & 0o100 != 0;
                files.insert(FactFile { module: module.clone(), name, executable, digest });
            }
        }
        Self { dir, files: FactFiles(files) }
    }

    pub fn digest(&self) -> Digest {
        self.files.digest()
    }

    pub fn module_dirs(&self) -> Vec<PathBuf> {
        let modules: BTreeSet<_> = self.files.0.iter().map(|file| &file.module).collect();
        modules.into_iter().map(|module| self.dir.join(module)).collect()
    }

    pub fn update(&mut self, wanted: FactFiles, client: &Client) -> Result<()> {
        for FactFile { module, name, .. } in self.files.0.difference(&wanted.0) {
            let dir = Dir::open(self.dir.join(module))?;
            if dir.path().join(name).is_dir() {
                dir.remove_tree(name.as_ref())?;
            } else {
                dir.remove_file(name.as_ref())?;
            }
        }
        for FactFile { module, name, executable, digest } in wanted.0.difference(&self.files.0) {
            if !is_one_name(module) || !is_one_name(name) {
                return Err(client
                    .invalid(format!("{module}/{name} is no fact file's name"))
                    .into());
            }
            let content = client.get_bytes(&format!("/v1/content/{digest}"))?;
            if Digest::of(&content) != *digest {
                return Err(client.invalid(format!("{module}/{name} arrived damaged")).into());
            }
            fs::private_dir(&self.dir)?;
            fs::private_dir(self.dir.join(module))?;
            let mode = if *executable { 0o700 } else { 0o600 };
            fs::write(self.dir.join(module).join(name), content, mode)?;
        }
        self.files = wanted;
        Ok(())
    }
}

fn entries(dir: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let found = std::fs::read_dir(dir).into_iter().flatten().flatten();
    found.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}

fn is_one_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0'])
}
