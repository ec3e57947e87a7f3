//! Two lab nodes that get the same Puppet code: one from Puppet, and one from cm.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::support::Output;
use crate::support::lab::{self, Host, REPO};

/// Both nodes install these. Debian links each module into [`MODULES`].
const INSTALLED: &[&str] = &[
    "cron",
    "git",
    "puppet-module-puppetlabs-concat",
    "puppet-module-puppetlabs-cron-core",
    "puppet-module-puppetlabs-host-core",
    "puppet-module-puppetlabs-mount-core",
    "puppet-module-puppetlabs-sshkeys-core",
    "puppet-module-puppetlabs-stdlib",
    "puppet-module-puppetlabs-vcsrepo",
    "puppet-module-puppet-archive",
];

/// What else a test may install.
const OFFERED: &[&str] = &[
    "apache2",
    "bind9",
    "chrony",
    "curl",
    "haproxy",
    "hello",
    "logrotate",
    "memcached",
    "mime-support",
    "openssh-server",
    "puppet-module-aboe-chrony",
    "puppet-module-camptocamp-systemd",
    "puppet-module-puppetlabs-apache",
    "puppet-module-puppetlabs-haproxy",
    "puppet-module-puppetlabs-rsync",
    "puppet-module-rodjek-logrotate",
    "puppet-module-saz-memcached",
    "puppet-module-saz-ssh",
    "puppet-module-theforeman-dns",
    "rsync",
    "sl",
    "unzip",
    "xinetd",
];

const MODULES: &str = "/usr/share/puppet/modules";

/// The tests take turns on one pair, so each keeps to paths and names of its own.
pub struct Twins(MutexGuard<'static, Option<[Host; 2]>>);

impl Twins {
    pub fn shared() -> Option<Self> {
        static PAIR: Mutex<Option<[Host; 2]>> = Mutex::new(None);
        let mut pair = PAIR.lock().unwrap_or_else(PoisonError::into_inner);
        if pair.is_none() {
            let specs = [lab::spec("by-puppet", 1), lab::spec("by-cm", 2)];
            let hosts = lab::boot_offering(&[INSTALLED, OFFERED].concat(), specs)?;
            std::thread::scope(|threads| {
                for host in &hosts {
                    threads.spawn(|| host.install(&INSTALLED.join(" ")));
                }
            });
            *pair = Some(hosts);
        }
        Some(Self(pair))
    }

    /// The node that Puppet manages, and the one that cm manages.
    pub fn hosts(&self) -> &[Host; 2] {
        self.0.as_ref().unwrap()
    }

    #[track_caller]
    pub fn prepare(&self, script: &str) {
        for host in self.hosts() {
            host.ok(script);
        }
    }

    /// Applies a manifest with both tools, whose exit codes must agree. Gives cm's output.
    #[track_caller]
    pub fn apply(&self, manifest: &str) -> Output {
        let [by_puppet, by_cm] = self.hosts();
        let (theirs, ours) = (puppet(by_puppet, manifest, ""), cm(by_cm, manifest, ""));
        assert!(theirs.code == ours.code, "Puppet:\n{theirs}\ncm:\n{ours}");
        ours
    }

    /// Asserts that the nodes have the same below a directory, and gives a listing of it.
    #[track_caller]
    pub fn same_tree(&self, directory: &str) -> String {
        let list = "find . -name .git -prune -o -printf '%p %y %m %u:%g %l' \\( -type f \
                    -exec sh -c 'head -c 300 \"$0\" | cat -A | tr -d \"\\n\"' {} \\; -o -true \\) -printf '\\n' | sort";
        let script = format!("cd {directory}; {list}");
        let [theirs, ours] = self.hosts().each_ref().map(|host| host.ok(&script));
        let only = |one: &str, other: &str| {
            let lines = one.lines().filter(|line| !other.lines().any(|it| it == *line));
            lines.collect::<Vec<_>>().join("\n")
        };
        let (left, right) = (only(&theirs, &ours), only(&ours, &theirs));
        assert!(theirs == ours, "only Puppet left:\n{left}\nonly cm left:\n{right}");
        ours
    }

    /// Asserts that cm finds nothing to change on either node.
    #[track_caller]
    pub fn are_settled(&self, manifest: &str) {
        for host in self.hosts() {
            let output = cm(host, manifest, "--noop");
            assert!(output.code == 0, "{output}");
        }
    }

    /// What a script prints, which must be the same on both nodes.
    #[track_caller]
    pub fn same(&self, script: &str) -> String {
        let [theirs, ours] = self.hosts().each_ref().map(|host| host.ok(script));
        assert_eq!(theirs, ours, "Puppet's node is on the left, and cm's on the right");
        ours
    }
}

#[track_caller]
pub fn puppet(host: &Host, manifest: &str, flags: &str) -> Output {
    host.write(&format!("{REPO}/manifests/site.pp"), manifest);
    let options =
        format!("--detailed-exitcodes --color=false --modulepath {REPO}/modules:{MODULES}");
    host.sh(&format!("puppet apply {options} {flags} {REPO}/manifests"))
}

/// A test's own modules go in `REPO/modules`, and those of Debian's packages are linked there.
#[track_caller]
pub fn cm(host: &Host, manifest: &str, flags: &str) -> Output {
    host.write(&format!("{REPO}/manifests/site.pp"), manifest);
    host.ok(&format!("mkdir -p {REPO}/modules; ln -sfn -t {REPO}/modules {MODULES}/*"));
    host.apply_loaded(flags)
}
