//! The process that owns a lab's namespaces, and the lab's directory and cgroup on the host.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use cm_system::lock::Lock;

use crate::error::At;
use crate::{Error, Result, host};

const REMOVE: &str = include_str!("scripts/remove.sh");
const SCRIPTS: [(&str, &str); 4] = [
    ("supervisor.sh", include_str!("scripts/supervisor.sh")),
    ("hub.sh", include_str!("scripts/hub.sh")),
    ("node.sh", include_str!("scripts/node.sh")),
    ("remove.sh", REMOVE),
];

pub(crate) enum Lifetime {
    Owned,
    Detached,
}

#[derive(Debug, Clone)]
pub(crate) struct Hub {
    pub dir: PathBuf,
    pub cgroup: PathBuf,
}

impl Hub {
    pub fn named(name: &str) -> Result<Self> {
        let dir = host::directory("labs")?.join(name);
        Ok(Self { dir, cgroup: host::cgroup_root()?.join(format!("cm-lab-{name}")) })
    }

    /// The pid of a live hub. A recycled pid would not be in the lab's cgroup.
    pub fn pid(&self) -> Option<u32> {
        let pid = fs::read_to_string(self.dir.join("hub")).ok()?.trim().parse().ok()?;
        if host::pids(&self.cgroup).contains(&pid) { Some(pid) } else { None }
    }

    /// Starts the hub. For an owned lab this returns a lock, and the hub ends when that is
    /// released.
    pub fn start(&self, lifetime: Lifetime) -> Result<Option<Lock>> {
        fs::create_dir(&self.dir).at(&self.dir)?;
        fs::create_dir_all(&self.cgroup).at(&self.cgroup)?;
        for (name, text) in SCRIPTS {
            cm_system::fs::write(self.dir.join(name), text, 0o600)?;
        }
        let owner = match lifetime {
            Lifetime::Owned => Some(host::lock(&self.dir.join("owner"))?),
            Lifetime::Detached => None,
        };
        let script = [self.dir.join("supervisor.sh"), self.dir.clone(), self.cgroup.clone()];
        host::spawn_daemon(Vec::new(), script.map(OsString::from).into(), &self.dir)?;
        host::wait_for_daemon("start the lab", &self.dir, || self.pid().is_some())?;
        Ok(owner)
    }

    /// The start of a command line that runs a program in the hub's namespaces.
    pub fn enter(&self) -> Result<Vec<OsString>> {
        let pid = self.pid().ok_or(Error::Down)?.to_string();
        let words = ["nsenter", "--target", &pid, "--mount", "--net", "--pid", "--cgroup", "--"];
        Ok(words.map(OsString::from).into())
    }

    /// The directory of the programs that the nodes run.
    pub fn programs(&self) -> PathBuf {
        self.dir.join("programs")
    }

    pub fn remove(&self) -> Result<()> {
        let script = ["bash", "-c", REMOVE, "remove.sh"].map(OsStr::new);
        let command = script.into_iter().chain([self.dir.as_ref(), self.cgroup.as_ref()]);
        host::run("remove the lab", command).map(drop)
    }
}
