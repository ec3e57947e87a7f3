//! Lab nodes for tests. Without root each function here gives `None`, and says so:
//!
//! ```text
//! let Some(host) = lab::fresh() else { return };
//! host.converges("- user: ada");
//! assert_eq!(host.ok("id -un ada"), "ada");
//! ```

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use cm_lab::{Images, Lab, Node, NodeSpec, Programs, System};

use super::{Output, Repo, Run, converge, have_root, programs_dir, say};

/// What the nodes' offline apt repository offers, with all that these depend on.
const PACKAGES: &[&str] = &[
    "acl",
    "apt-utils",
    "attr",
    "binutils",
    "bzip2",
    "createrepo-c",
    "cron",
    "dnf",
    "dnf-plugins-core",
    "e2fsprogs",
    "etcd-client",
    "etcd-server",
    "facter",
    "git",
    "gnupg",
    "haproxy",
    "libcap2-bin",
    "libfaketime",
    "libnss-extrausers",
    "libnss-sss",
    "lsb-release",
    "nftables",
    "openssh-client",
    "openssh-server",
    "python3",
    "rpm",
    "ruby-sys-filesystem",
    "sqlite3",
    "strace",
    "sudo",
    "unzip",
    "xz-utils",
    "zip",
    "zstd",
];

/// Where [`Host::apply`] keeps the repo and the agent's state in a node.
pub const REPO: &str = "/var/lib/cm-test/repo";
pub const STATE: &str = "/var/lib/cm-test/state";

/// A new node in a lab of its own, which is gone when the node is dropped. It boots in a second.
pub fn fresh() -> Option<Host> {
    boot([spec("node1", 1)]).map(|[host]| host)
}

/// Like [`fresh`], but on another system than Debian 12. No test may use sid, which changes every
/// day.
pub fn fresh_on(system: System) -> Option<Host> {
    boot([spec("node1", 1).on(system)]).map(|[host]| host)
}

/// New nodes that reach each other by name. They are gone when the last of them is dropped.
pub fn boot<const N: usize>(specs: [NodeSpec; N]) -> Option<[Host; N]> {
    boot_offering(PACKAGES, specs)
}

/// Like [`boot`], but with other packages on offer. Each list costs a download for each system.
pub fn boot_offering<const N: usize>(packages: &[&str], specs: [NodeSpec; N]) -> Option<[Host; N]> {
    let systems = specs.each_ref().map(|spec| spec.system.unwrap_or_default());
    let lab = Arc::new(start(packages, &systems)?);
    let nodes: [Node; N] = or_fail(lab.boot(&specs)).try_into().unwrap();
    Some(nodes.map(|node| Host::new(node, lab.clone())))
}

/// A lab that has no node yet.
pub fn empty() -> Option<Lab> {
    start(PACKAGES, &[System::default()])
}

fn start(packages: &[&str], systems: &[System]) -> Option<Lab> {
    if !have_root() {
        return None;
    }
    let images = or_fail(Images::new(System::default(), packages));
    or_fail(images.build(systems, &say));
    Some(or_fail(Lab::owned(&images, &Programs::find(programs_dir()))))
}

/// A node at 192.168.100.`host`.
pub fn spec(name: &str, host: u8) -> NodeSpec {
    NodeSpec::new(name.parse().unwrap(), Ipv4Addr::new(192, 168, 100, host))
}

/// The node that all tests with this `key` take turns on, for when `set_up` is slow. Each test
/// starts without the agent's state; one that fails leaves a new node to the next.
pub fn shared(key: &'static str, set_up: impl FnOnce(&mut Host)) -> Option<Shared> {
    static SLOTS: Mutex<BTreeMap<&str, &Mutex<Option<Host>>>> = Mutex::new(BTreeMap::new());
    let slot = *SLOTS.lock().unwrap().entry(key).or_insert_with(|| Box::leak(Box::default()));
    let mut guard = slot.lock().unwrap_or_else(|poisoned| {
        slot.clear_poison();
        let mut guard = poisoned.into_inner();
        *guard = None;
        guard
    });
    if guard.is_none() {
        set_up(guard.insert(fresh()?));
    }
    let host = Shared(guard);
    host.ok(&format!("rm -rf {STATE}"));
    Some(host)
}

pub struct Shared(MutexGuard<'static, Option<Host>>);

impl Deref for Shared {
    type Target = Host;

    fn deref(&self) -> &Host {
        self.0.as_ref().unwrap()
    }
}

/// A node, with what tests do to one. `cm`, `cm-agent` and `cm-server` are on its PATH.
pub struct Host {
    /// The lab's handle of the node, for `cut`, `heal`, `reboot` and `address`.
    pub node: Node,
    pub lab: Arc<Lab>,
    /// What [`Host::converges`] compares before and after a run.
    pub compared: fn(&Host) -> String,
}

impl Host {
    pub fn new(node: Node, lab: Arc<Lab>) -> Self {
        Self { node, lab, compared: |host| host.state(&[]) }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        or_fail(self.node.command(arguments))
    }

    /// Runs a script with `bash -e`, as root.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Output {
        self.command(&["bash", "-ec", script]).run()
    }

    /// Runs a script that must succeed, and gives its stdout without the final newlines.
    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        let output = self.sh(script);
        assert!(output.code == 0, "`{script}` failed on {}:\n{output}", self.node.name());
        output.stdout.trim_end_matches('\n').to_owned()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.command(&["cat", path]).run().succeeds().stdout
    }

    /// Writes a file, and its directories. A file that starts with `#!` is made executable.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let chmod = if content.as_ref().starts_with(b"#!") { "chmod +x \"$0\"" } else { "" };
        let script = format!("mkdir -p \"${{0%/*}}/\"; cat >\"$0\"; {chmod}");
        self.command(&["sh", "-ec", &script, path]).run_with_input(content.as_ref()).succeeds();
    }

    /// Copies a file of this machine, or a directory's content, to the path `to`.
    #[track_caller]
    pub fn copy_in(&self, from: &Path, to: &str) {
        or_fail(self.node.copy_in(from, to));
    }

    /// Installs packages, named with spaces between them, without cm.
    #[track_caller]
    pub fn install(&self, packages: &str) {
        self.ok(&format!(
            "DEBIAN_FRONTEND=noninteractive apt-get -qy --no-install-recommends install {packages}"
        ));
    }

    /// Applies resources, as [`Repo::with`] takes them, with `--detailed-exitcodes` and `flags`.
    #[track_caller]
    pub fn apply(&self, resources: &str, flags: &str) -> Output {
        self.load(&Repo::with(resources));
        self.apply_loaded(flags)
    }

    /// Makes `repo` the one that [`Host::apply_loaded`] applies.
    #[track_caller]
    pub fn load(&self, repo: &Repo) {
        self.ok(&format!("rm -rf {REPO}"));
        self.copy_in(&repo.path(), REPO);
    }

    #[track_caller]
    pub fn apply_loaded(&self, flags: &str) -> Output {
        self.sh(&format!("exec {} {flags}", self.apply_line()))
    }

    /// The command line of [`Host::apply_loaded`], to put inside a longer one.
    pub fn apply_line(&self) -> String {
        let name = self.node.name();
        format!("cm apply --repo {REPO} --node {name} --state-dir {STATE} --detailed-exitcodes")
    }

    /// See [`converge::converges`]. Returns the output of the run that made the changes.
    #[track_caller]
    pub fn converges(&self, resources: &str) -> Output {
        self.converges_on(&Repo::with(resources))
    }

    #[track_caller]
    pub fn converges_on(&self, repo: &Repo) -> Output {
        self.load(repo);
        converge::converges(|flags| self.apply_loaded(flags), || (self.compared)(self))
    }

    /// All that a run could change, an item a line: files, mounts, sysctls and services. It leaves
    /// out logs, caches, temporary files, the agent's state and the directories in `ignored`.
    #[track_caller]
    pub fn state(&self, ignored: &[&str]) -> String {
        let always =
            ["/tmp", "/var/tmp", "/var/log", "/var/cache", "/var/lib/cm-test", "/usr/share"];
        let pruned: String =
            always.iter().chain(ignored).map(|dir| format!("-path {dir} -prune -o ")).collect();
        self.ok(&format!(
            r"find / -xdev {pruned} -type d -printf '%p %m %U:%G\n' -o -printf '{}'
              cat /proc/self/mounts
              grep -rs '' /proc/sys/net/ipv4 /proc/sys/net/core || :
              systemctl show '*.service' '*.timer' '*.socket' --state=active,activating,failed \
                --property=Id,InvocationID,UnitFileState | awk -v RS= '{{ $1 = $1; print }}'",
            converge::ENTRY_FORMAT
        ))
    }
}

/// Shows the error as its user would see it: a build's log is unreadable in `Debug` form.
#[track_caller]
fn or_fail<T>(result: cm_lab::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
