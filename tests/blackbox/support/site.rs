//! The starter repo and its lab, driven through `cm init` and `cm lab` as a user drives them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use cm_lab::Lab;

use super::{Host, Output, Run, have_root, programs_dir};

pub struct Site {
    dir: PathBuf,
    cm: PathBuf,
    /// A process that takes the lab down when its input closes, so also when the tests are killed.
    janitor: Child,
}

impl Site {
    /// A new starter repo, whose lab is not up yet.
    pub fn init() -> Option<Self> {
        Self::init_with(programs_dir())
    }

    pub fn init_with(programs: &Path) -> Option<Self> {
        if !have_root() {
            return None;
        }
        let dir = tempfile::Builder::new().prefix("cm-test-").tempdir().unwrap().keep();
        let cm = programs.join("cm");
        let janitor = Command::new("setsid")
            .args(["sh", "-c", r#"read -r _; "$0" lab down --repo "$1/repo"; rm -rf "$1""#])
            .args([&programs_dir().join("cm"), &dir])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Command::new(&cm).args(["init", "repo"]).current_dir(&dir).run().succeeds();
        let site = Self { dir, cm, janitor };
        // The default soak would add half a minute to each change of etcd.
        let common = site.read("hieradata/common.yaml") + "k8s_etcd::rollout: { soak: 1 }\n";
        site.write("hieradata/common.yaml", &common);
        Some(site)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.dir.join("repo").join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.path(file), text).unwrap();
    }

    /// Replaces text that a file of the repo must have.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} has no {old:?}");
        self.write(file, &text.replace(old, new));
    }

    /// `cm lab` in the repo, with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.cm);
        command.arg("lab").args(arguments.split_whitespace()).current_dir(self.path(""));
        command
    }

    #[track_caller]
    pub fn lab(&self, arguments: &str) -> Output {
        self.command(arguments).run()
    }

    pub fn host(&self, name: &str) -> Host {
        let lab = Lab::find(&self.path("").canonicalize().unwrap()).unwrap().expect("a lab");
        Host::new(lab.node(name).unwrap(), Arc::new(lab))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // `wait` first closes the janitor's input.
        self.janitor.wait().ok();
    }
}
