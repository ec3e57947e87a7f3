//! One node: booting it, running commands in it, and cutting it off.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use cm_catalog::NodeName;
use cm_system::fs::{create_dirs, write};

use crate::error::At;
use crate::hub::Hub;
use crate::image::Image;
use crate::programs::{self, MOUNT_POINT};
use crate::{Bind, Error, NodeSpec, Result, System, host};

/// All the environment that a command in a node starts with.
const ENVIRONMENT: [&str; 3] = [
    "HOME=/root",
    "LANG=C.UTF-8",
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
];

const DESTROY: &str = include_str!("scripts/destroy.sh");
/// The name of a marker file in the node's directory. See [`Node::borrows_libraries`].
const BORROWS_LIBRARIES: &str = "borrows-libraries";

#[derive(Debug, Clone)]
pub struct Node {
    hub: Hub,
    /// The name of the node's directory, cgroup and bridge port. The node's own name may not fit,
    /// as a link's has at most 15 bytes.
    port: String,
    name: NodeName,
    address: Ipv4Addr,
    system: System,
}

impl Node {
    pub(crate) fn start(
        hub: &Hub,
        index: usize,
        spec: &NodeSpec,
        image: &Image,
        hosts: &str,
    ) -> Result<Self> {
        let node = Self {
            hub: hub.clone(),
            port: port(index),
            name: spec.name.clone(),
            address: spec.address,
            system: image.system,
        };
        let dir = node.dir();
        let upper = dir.join("upper");
        create_dirs(upper.join("etc"), 0o755)?;
        write(upper.join("etc/hostname"), format!("{}\n", spec.name.hostname()), 0o644)?;
        write(upper.join("etc/hosts"), hosts, 0o644)?;
        for (path, text) in &spec.files {
            let path = upper.join(path.trim_start_matches('/'));
            create_dirs(path.parent().unwrap_or(&upper), 0o755)?;
            write(path, text, 0o644)?;
        }
        let mut binds = spec.binds.clone();
        if spec.programs {
            programs::link_into(&upper)?;
            binds.push(Bind { host: hub.programs(), node: MOUNT_POINT.into() });
        }
        write(dir.join("system"), image.system.name(), 0o600)?;
        write(dir.join("identity"), format!("{} {}", spec.name, spec.address), 0o600)?;

        let mut command: Vec<OsString> = vec![hub.dir.join("node.sh").into(), dir.clone().into()];
        command.extend(
            [spec.name.to_string(), spec.address.to_string(), node.port.clone(), image.layers()]
                .map(OsString::from),
        );
        command.extend(binds.iter().map(Bind::flag));
        host::spawn_daemon(hub.enter()?, command, &dir)?;
        Ok(node)
    }

    /// How many nodes the lab has ever had, which is the index of the next.
    pub(crate) fn count(hub: &Hub) -> usize {
        (0..).take_while(|&index| hub.dir.join(port(index)).exists()).count()
    }

    /// Returns `None` for a node that was removed.
    pub(crate) fn open(hub: &Hub, index: usize) -> Result<Option<Self>> {
        let path = hub.dir.join(port(index)).join("identity");
        if !path.exists() {
            return Ok(None);
        }
        let text = fs::read_to_string(&path).at(&path)?;
        let identity = text
            .split_once(' ')
            .and_then(|(name, address)| name.parse().ok().zip(address.parse().ok()));
        let (name, address) =
            identity.ok_or_else(|| std::io::Error::other("not a name and an address")).at(&path)?;
        // A lab that an older cm started has only the default system, and no such file.
        let system = match cm_system::fs::read(path.with_file_name("system"))? {
            Some(name) => String::from_utf8_lossy(&name).parse()?,
            None => System::default(),
        };
        Ok(Some(Self { hub: hub.clone(), port: port(index), name, address, system }))
    }

    pub fn name(&self) -> &NodeName {
        &self.name
    }

    pub fn address(&self) -> Ipv4Addr {
        self.address
    }

    pub fn system(&self) -> System {
        self.system
    }

    /// A command that runs `arguments` as root in the node, with its stdio and exit status. It
    /// belongs to no unit, and lives until it exits or the node stops: `systemd-run` makes a daemon.
    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Command> {
        let line = self.command_line(arguments)?;
        let mut command = Command::new("/bin/sh");
        command.args(line.iter().skip(1));
        Ok(command)
    }

    /// A command that runs `arguments` on this machine, but on the node's network: its loopback is
    /// the node's, and it reaches the lab and nothing else.
    pub fn connected(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Command> {
        let pid = self.pid().ok_or_else(|| Error::NotRunning(self.name.to_string()))?.to_string();
        let mut command = Command::new("nsenter");
        command.args(["--target", &pid, "--net", "--"]).args(arguments);
        Ok(command)
    }

    /// Copies a file, or a directory's content, to the path `to`. The copies belong to root.
    pub fn copy_in(&self, from: &Path, to: &str) -> Result<()> {
        // The node writes the files itself, as its links mean something else on the host.
        let (send, receive) = if from.is_dir() {
            ("tar -C \"$0\" -c .", "mkdir -p \"$0\" && tar -C \"$0\" -x --no-same-owner")
        } else {
            ("cat \"$0\"", "mkdir -p \"${0%/*}/\" && cat >\"$0\" && chmod \"$1\" \"$0\"")
        };
        let mode = from.metadata().at(from)?.mode() & 0o7777;
        let mut line: Vec<OsString> = ["bash", "-o", "pipefail", "-c", &format!("{send} | \"$@\"")]
            .map(OsString::from)
            .into();
        line.push(from.into());
        line.extend(self.command_line(&["sh", "-c", receive, to, &format!("{mode:o}")])?);
        host::run(&format!("copy {} to {}", from.display(), self.name), line).map(drop)
    }

    /// Silently drops all traffic to and from the node. Its link stays up, as in a partition.
    pub fn cut(&self) -> Result<()> {
        self.set_port(&["nomaster"])
    }

    /// Undoes [`Node::cut`].
    pub fn heal(&self) -> Result<()> {
        self.set_port(&["master", "bridge0"])
    }

    /// Whether the node is cut off. The answer is false if that cannot be found out.
    pub fn is_cut(&self) -> bool {
        let Ok(mut line) = self.hub.enter() else { return false };
        line.extend(["ip", "-oneline", "link", "show", &self.port].map(OsString::from));
        host::run("read a link", line).is_ok_and(|link| !link.contains(" master "))
    }

    /// Shuts the node down in good order, and returns when it has booted again.
    pub fn reboot(&self) -> Result<()> {
        let before = self.pid();
        self.run("reboot", &["systemd-run", "--quiet", "--no-block", "systemctl", "reboot"])?;
        host::wait_for_daemon(&format!("reboot {}", self.name), &self.dir(), || {
            self.pid() != before
        })?;
        self.wait_until_booted()
    }

    pub(crate) fn destroy(&self) -> Result<()> {
        let mut line = self.hub.enter()?;
        line.extend(["bash", "-c", DESTROY, "destroy.sh"].map(OsString::from));
        line.extend([self.dir().into(), self.name.as_str().into(), self.port.as_str().into()]);
        host::run(&format!("destroy {}", self.name), line).map(drop)
    }

    pub(crate) fn wait_until_booted(&self) -> Result<()> {
        let has_bus =
            |pid| Path::new(&format!("/proc/{pid}/root/run/dbus/system_bus_socket")).exists();
        host::wait_for_daemon(&format!("boot {}", self.name), &self.dir(), || {
            self.pid().is_some_and(has_bus)
        })?;
        // A unit that failed is for the lab's user to find; the node is still of use.
        let settled = "case $(systemctl is-system-running --wait) in running | degraded) ;; *) systemctl list-jobs >&2; exit 1 ;; esac";
        self.run("finish booting", &["timeout", "120", "sh", "-c", settled])
    }

    /// Makes sure that the lab's programs start in the node, which has just booted. A program that
    /// needs a newer C library is run with the host's.
    pub(crate) fn ensure_programs_start(&self) -> Result<()> {
        let dir = self.hub.programs();
        let mut borrows_libraries = false;
        for name in programs::NAMES.into_iter().filter(|name| dir.join("bin").join(name).exists()) {
            let link = format!("/usr/local/bin/{name}");
            let start = || self.run(&format!("start {name}"), &[&link, "--version"]);
            if start().is_ok() {
                continue;
            }
            if programs::wrap(name, &dir)? {
                let script = format!("{MOUNT_POINT}/wrapped/{name}");
                self.run(
                    &format!("link {name}"),
                    &["ln", "--symbolic", "--force", &script, &link],
                )?;
                borrows_libraries = true;
            }
            let system = self.system;
            start().map_err(|cause| Error::UnfitProgram { system, cause: Box::new(cause) })?;
        }
        if borrows_libraries {
            write(self.dir().join(BORROWS_LIBRARIES), "", 0o600)?;
        }
        Ok(())
    }

    /// Whether the lab's programs run with the host's C library, as the node's is too old for them.
    pub fn borrows_libraries(&self) -> bool {
        self.dir().join(BORROWS_LIBRARIES).exists()
    }

    pub fn is_running(&self) -> bool {
        self.pid().is_some()
    }

    pub(crate) fn run(&self, action: &str, arguments: &[&str]) -> Result<()> {
        self.output(action, arguments).map(drop)
    }

    pub(crate) fn output(&self, action: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        host::run(&format!("{action} on {}", self.name), self.command_line(arguments)?)
    }

    pub(crate) fn spec(&self) -> NodeSpec {
        NodeSpec::new(self.name.clone(), self.address)
    }

    /// The pid that the host has for the node's systemd.
    pub(crate) fn pid(&self) -> Option<u32> {
        host::pids(&self.cgroup().join("init.scope")).into_iter().find(|pid| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            status.lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
        })
    }

    fn command_line(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<OsString>> {
        let pid = self.pid().ok_or_else(|| Error::NotRunning(self.name.to_string()))?.to_string();
        // From outside the node's cgroup, its systemd could not move the command into a scope.
        let cgroup = self.cgroup().join("cm-lab");
        fs::create_dir_all(&cgroup).at(&cgroup)?;
        let join = "umask 022 && echo $$ >\"$0/cgroup.procs\" && exec \"$@\"";
        let mut line: Vec<OsString> =
            vec!["/bin/sh".into(), "-c".into(), join.into(), cgroup.into()];
        let enter =
            ["nsenter", "--target", &pid, "--all", "--root", "--wd", "--", "/usr/bin/env", "-i"];
        line.extend(enter.into_iter().chain(ENVIRONMENT).map(OsString::from));
        line.extend(arguments.iter().map(|argument| argument.as_ref().to_owned()));
        Ok(line)
    }

    fn set_port(&self, setting: &[&str]) -> Result<()> {
        let mut line = self.hub.enter()?;
        line.extend(["ip", "link", "set", &self.port].iter().chain(setting).map(OsString::from));
        host::run(&format!("change the link of {}", self.name), line).map(drop)
    }

    fn dir(&self) -> PathBuf {
        self.hub.dir.join(&self.port)
    }

    /// The root of the cgroup tree that the node sees.
    fn cgroup(&self) -> PathBuf {
        self.hub.cgroup.join(&self.port).join("payload")
    }
}

fn port(index: usize) -> String {
    format!("node{index}")
}
