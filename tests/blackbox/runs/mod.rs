//! `cm apply`: the run engine, and the types file, exec, unit and service.

mod abandoned;
mod boot;
mod crashes;
mod engine;
mod exec;
mod files;
mod files_as_root;
mod flushes;
mod obstacles;
mod orphans;
mod secrets;
mod services;
mod systemd_bus;
mod trees;
mod units;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::lab::{self, Shared};
use crate::support::{Host, Output, Repo, Run, eventually};

const NOTE_MEMORY: &str =
    "- { exec: 'true', onlyif: '! grep VmHWM /proc/$PPID/status >$ROOT/memory' }";

/// The files below a repo's root, by their relative names.
trait Root {
    fn at(&self, name: &str) -> PathBuf;
    /// `cm apply`, to be run in some other way than [`Repo::apply`] does.
    fn command(&self) -> Command;
    /// Runs a script in the root, and gives its stdout without the final newline.
    fn sh(&self, script: &str) -> String;

    #[track_caller]
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap()
    }

    #[track_caller]
    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), content).unwrap();
    }

    fn has(&self, name: &str) -> bool {
        self.at(name).symlink_metadata().is_ok()
    }

    #[track_caller]
    fn mode(&self, name: &str) -> u32 {
        self.at(name).symlink_metadata().unwrap().permissions().mode() & 0o7777
    }

    /// Every path below the root, sorted, with spaces between them.
    fn listing(&self) -> String {
        self.sh("find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort | xargs")
    }

    /// Starts a run, and returns once it has made the file `marker`.
    fn start_until(&self, marker: &str) -> Child {
        let mut command = self.command();
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the run gets there", || self.has(marker));
        child
    }

    /// The most memory that the last run had used when it got to [`NOTE_MEMORY`].
    fn peak_megabytes(&self) -> u32 {
        self.read("memory").split_whitespace().nth(1).unwrap().parse::<u32>().unwrap() / 1024
    }

    /// The output without what differs from one test run to the next.
    fn masked(&self, output: &Output) -> String {
        let text = output.to_string().replace(self.at("").to_str().unwrap(), "/");
        let mask = |line: &str| match (line.find(" checked in "), line.rfind(':')) {
            (Some(from), Some(to)) => format!("{} checked in [TIME]{}", &line[..from], &line[to..]),
            _ => line.to_owned(),
        };
        text.lines().map(mask).collect::<Vec<_>>().join("\n")
    }
}

impl Root for Repo {
    fn at(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn command(&self) -> Command {
        let mut command = self.cm("apply --node test --detailed-exitcodes");
        command.arg("--state-dir").arg(self.state());
        command
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        let output = shell.args(["-ec", script]).current_dir(self.root()).run().succeeds();
        output.stdout.trim_end_matches('\n').to_owned()
    }
}

/// `command`, run by a shell after `set_up`.
fn after(set_up: &str, command: &Command) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-ec", &format!("{set_up}; exec \"$@\""), "bash"]).arg(command.get_program());
    shell.args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    shell
}

/// A node that these tests take turns on. Each uses names of its own in it.
fn node(key: &'static str) -> Option<Shared> {
    lab::shared(key, |host| {
        host.install("acl attr e2fsprogs strace");
        host.ok("useradd --create-home --groups adm ada");
    })
}

/// A `unit` resource for `name`, with these lines under `[Service]`, which are split at ` | `.
fn unit(name: &str, service: &str) -> String {
    let content = format!("[Service]\n{}\n", service.replace(" | ", "\n"));
    format!("- {{ unit: {name}.service, content: {content:?} }}\n")
}

/// A service that runs until it is stopped, and adds a line to `/run/<its name>.log` for each
/// start and reload.
const DAEMON: &str = "ExecStartPre=sh -c 'echo start >>/run/%p.log' | ExecStart=sleep infinity \
                      | ExecReload=sh -c 'echo reload >>/run/%p.log'";
const INSTALL: &str = "[Install] | WantedBy=multi-user.target";

/// Returns the starts and reloads that a [`DAEMON`] has logged, with spaces between them.
#[track_caller]
fn history(host: &Host, name: &str) -> String {
    host.ok(&format!("cat /run/{name}.log 2>/dev/null | xargs"))
}

#[track_caller]
fn show(host: &Host, unit: &str, property: &str) -> String {
    host.ok(&format!("systemctl show --value --property={property} {unit}"))
}

/// Like [`Host::converges`], but it watches only what units can change, which is much quicker.
#[track_caller]
fn converges(host: &Host, resources: &str) -> Output {
    host.load(&Repo::with(resources));
    let state = r"find /etc/systemd /srv /run/*.log -printf '%p %m %C@\n' || :
                  systemctl list-units --plain --no-legend --type=service,path | awk '{ print $1, $3 }'";
    crate::support::converges(|flags| host.apply_loaded(flags), || host.ok(state))
}
