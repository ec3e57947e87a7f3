//! A control repo in a temporary directory, and `cm apply` on this machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Output, Run, cm, converge};

/// Three directories side by side: the repo, `root` for what a test manages, and the agent's state.
pub struct Repo {
    dir: TempDir,
}

impl Repo {
    pub fn empty() -> Self {
        let dir = tempfile::Builder::new().prefix("cm-test-").tempdir().unwrap();
        for name in ["repo", "root"] {
            fs::create_dir(dir.path().join(name)).unwrap();
        }
        Self { dir }
    }

    /// A repo that gives every node the class `site`, with these resources.
    pub fn with(resources: &str) -> Self {
        let repo = Self::empty();
        repo.write("hiera.yaml", HIERA)
            .write("hieradata/common.yaml", "classes: [site]\n")
            .write("modules/site/module.yaml", "name: site\nversion: 1.0.0\nsummary: A test.\n")
            .resources(resources);
        repo
    }

    /// Replaces the resources of `site`. The list may be indented, and `$ROOT` stands for
    /// [`Repo::root`].
    pub fn resources(&self, resources: &str) -> &Self {
        let resources = resources.replace("$ROOT", self.root().to_str().unwrap());
        let list: String = resources.lines().map(|line| format!("  {line}\n")).collect();
        self.write("modules/site/manifests/init.yaml", format!("resources:\n{list}"))
    }

    /// Writes a file of the repo, and its directories. A file that starts with `#!` is made
    /// executable.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        self
    }

    pub fn path(&self) -> PathBuf {
        self.dir.path().join("repo")
    }

    /// A directory, empty at first, for the files that a test manages.
    pub fn root(&self) -> PathBuf {
        self.dir.path().join("root")
    }

    /// The agent's state directory, which the first run makes.
    pub fn state(&self) -> PathBuf {
        self.dir.path().join("state")
    }

    /// `cm` with the repo as its current directory.
    pub fn cm(&self, arguments: &str) -> Command {
        let mut command = cm(arguments);
        command.current_dir(self.path());
        command
    }

    /// Runs `cm apply --detailed-exitcodes` on this machine, so use it only for resources below
    /// [`Repo::root`]. Packages, users, units and mounts need a lab node.
    #[track_caller]
    pub fn apply(&self, flags: &str) -> Output {
        let mut command = self.cm(&format!("apply --node test --detailed-exitcodes {flags}"));
        command.arg("--state-dir").arg(self.state()).run()
    }

    /// See [`converge::converges`]. Returns the output of the run that made the changes.
    #[track_caller]
    pub fn converges(&self) -> Output {
        converge::converges(|flags| self.apply(flags), || tree(&self.root()))
    }
}

fn tree(root: &Path) -> String {
    let mut find = Command::new("find");
    find.arg(root).args(["-printf", converge::ENTRY_FORMAT]).run().succeeds().stdout
}

const HIERA: &str = "\
version: 5
defaults: { datadir: hieradata, data_hash: yaml_data }
hierarchy:
  - { name: node, path: 'nodes/%{trusted.certname}.yaml' }
  - { name: common, path: common.yaml }
";
