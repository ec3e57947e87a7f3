//! The lab of a control repo: a server that serves the repo, and nodes that enrol with it.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use cm_system::command::{Command, Identity};
use nix::unistd::User;

use crate::config::SERVER;
use crate::error::At;
use crate::lab::announce_borrowed_libraries;
use crate::{Config, Error, Lab, Node, NodeSpec, Programs, Result, System, host};

/// Where the server's node sees the repo.
const REPO: &str = "/srv/repo";
const CERTIFICATE: &str = "/var/lib/cm/ssl/cert.pem";
const RUN_LOCK: &str = "/var/lib/cm/run.lock";

/// The unit of the package cm-agent. Nodes have it at the package's own path, so `cm-agent enrol`
/// finds it, and a catalog that installs the package replaces it.
const AGENT_UNIT: &str = include_str!("../../../packaging/cm-agent/cm-agent.service");
const AGENT_UNIT_PATH: &str = "/usr/lib/systemd/system/cm-agent.service";

const SERVER_UNIT: &str = "\
[Unit]
Description=The lab's cm server

[Service]
Type=notify
ExecStart=/usr/local/bin/cm-server --repo /srv/repo --name server

[Install]
WantedBy=multi-user.target
";

pub struct Site {
    config: Config,
    lab: Lab,
}

impl Config {
    /// Lets the server read `host`, a directory that the repo names as `path` and does not hold.
    pub fn share_with_server(&mut self, path: &str, host: &Path) {
        let mut node = PathBuf::from(REPO);
        for part in Path::new(path).components() {
            match part {
                Component::ParentDir => drop(node.pop()),
                part => node.push(part),
            }
        }
        self.server = self.server.clone().bind(host, node);
        // The server may read all of its node, which holds nothing that the repo's owner may not
        // read.
        let settings = "environments: { production: { data_dirs: [/] } }\n";
        self.server.files.push(("/etc/cm/server.yaml", settings.into()));
    }
}

impl Site {
    /// Boots whichever of the nodes are not there yet. `announce` is told of each slow step.
    pub fn up(config: Config, programs: &Programs, announce: &dyn Fn(&str)) -> Result<Self> {
        host::check()?;
        match programs.missing() {
            missing if missing.is_empty() => prepare(&config)?,
            missing => return Err(Error::MissingPrograms(missing)),
        }
        for bind in config.specs().flat_map(|spec| &spec.binds) {
            bind.host.metadata().at(&bind.host)?;
        }
        if let Some(lab) = Lab::find(&config.repo)? {
            check_is_current(&lab, &config)?;
        }
        let systems: Vec<System> =
            config.specs().map(|spec| config.images.system_of(spec)).collect();
        config.images.build(&systems, announce)?;
        if let Some(lab) = Lab::find(&config.repo)? {
            let site = Self { config, lab };
            return site.boot(announce).map(|()| site);
        }
        let site = Self { lab: Lab::detached(&config.repo, &config.images, programs)?, config };
        match site.boot(announce) {
            Ok(()) => Ok(site),
            Err(error) => site.lab.down().and(Err(error)),
        }
    }

    /// The lab that [`Site::up`] left running.
    pub fn find(config: Config) -> Result<Self> {
        let lab = Lab::find(&config.repo)?.ok_or(Error::Down)?;
        Ok(Self { config, lab })
    }

    pub fn lab(&self) -> &Lab {
        &self.lab
    }

    pub fn server(&self) -> Result<Node> {
        self.lab.node(SERVER)
    }

    /// The named nodes of `lab.yaml`, or all of them.
    pub fn agents(&self, names: &[String]) -> Result<Vec<Node>> {
        let known: Vec<String> =
            self.config.agents.iter().map(|a| a.spec.name.to_string()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(name)) {
            return Err(Error::NoSuchAgent { name: name.clone(), known });
        }
        let wanted = known.iter().filter(|name| names.is_empty() || names.contains(name));
        let booted = |name: &String| match self.lab.node(name) {
            Err(Error::NoSuchNode { name, .. }) => Err(Error::NotBooted(name)),
            found => found,
        };
        wanted.map(booted).collect()
    }

    /// The command line of one agent run on `node`, with a token if it has yet to enrol.
    pub fn agent_line(&self, node: &Node) -> Result<Vec<OsString>> {
        let name = node.name().as_str();
        let mut line: Vec<OsString> =
            ["cm-agent", "--server", "https://server:8140", "--certname", name]
                .map(Into::into)
                .into();
        if !self.is_enrolled(node)? {
            let mut create: Vec<String> =
                ["cm", "token", "create", "--certname", name].map(Into::into).into();
            let agent = self.config.agents.iter().filter(|agent| agent.spec.name == *node.name());
            create.extend(
                agent.flat_map(|agent| &agent.labels).map(|(k, v)| format!("--label={k}={v}")),
            );
            let token = self.server()?.output("create a token", &create)?;
            line.extend(["--token", token.trim()].map(OsString::from));
        }
        Ok(line)
    }

    pub fn is_enrolled(&self, node: &Node) -> Result<bool> {
        let probe = ["sh", "-c", "test ! -e \"$0\" || echo enrolled", CERTIFICATE];
        Ok(!node.output("look for a certificate", &probe)?.is_empty())
    }

    /// Returns when the node's daemon is not in the middle of a run, during which another is refused.
    pub fn wait_for_daemon(&self, node: &Node) -> Result<()> {
        let wait =
            "if systemctl --quiet is-active cm-agent && test -e \"$0\"; then flock \"$0\" true; fi";
        node.run("wait for the daemon's run", &["sh", "-c", wait, RUN_LOCK])
    }

    /// Enables and starts cm-agent.service on a node that has enrolled.
    pub fn start_daemon(&self, node: &Node) -> Result<()> {
        start_service(node, "cm-agent")
    }

    fn boot(&self, announce: &dyn Fn(&str)) -> Result<()> {
        let booted = self.lab.nodes()?;
        let mut new: Vec<NodeSpec> = Vec::new();
        for spec in self.config.specs() {
            match booted.iter().find(|node| *node.name() == spec.name) {
                Some(_) => {}
                None if spec.name == self.config.server.name => {
                    let mut server = spec.clone().bind(&self.config.repo, REPO);
                    server
                        .files
                        .push(("/etc/systemd/system/cm-server.service", SERVER_UNIT.into()));
                    new.push(server);
                }
                None => {
                    let mut agent = spec.clone();
                    let unit = AGENT_UNIT.replace("=/usr/bin/", "=/usr/local/bin/");
                    agent.files.push((AGENT_UNIT_PATH, unit));
                    new.push(agent);
                }
            }
        }
        announce_borrowed_libraries(&self.lab.boot(&new)?, announce);
        start_service(&self.server()?, "cm-server")
    }
}

/// Refuses a running lab that differs from lab.yaml in what only a new lab can change.
fn check_is_current(lab: &Lab, config: &Config) -> Result<()> {
    let images = lab.images()?;
    if images.packages != config.images.packages {
        return Err(Error::Outdated("packages"));
    }
    if images.system != config.images.system {
        return Err(Error::Outdated("systems"));
    }
    for node in lab.nodes()? {
        let Some(spec) = config.specs().find(|spec| spec.name == *node.name()) else { continue };
        if node.address() != spec.address {
            return Err(Error::Outdated("addresses"));
        }
        if node.system() != images.system_of(spec) {
            return Err(Error::Outdated("systems"));
        }
    }
    Ok(())
}

fn start_service(node: &Node, name: &str) -> Result<()> {
    let start = "systemctl --quiet enable --now \"$0\" || \
                 { journalctl --output=cat --unit=\"$0\"; exit 1; }";
    node.run(&format!("start {name}"), &["sh", "-c", start, name])
}

/// Runs the `prepare` command of lab.yaml as the repo's owner, whose command it is and who must be
/// able to edit what it writes.
fn prepare(config: &Config) -> Result<()> {
    let Some(script) = &config.prepare else { return Ok(()) };
    let command = Command::shell(script).inherit_env().current_dir(&config.repo);
    let owner = owner(&config.repo)?;
    let status = command.env("HOME", &owner.home).identity(owner).interactive()?;
    if status.success() {
        Ok(())
    } else {
        Err(Error::Config(format!("has a `prepare` command that {status}")))
    }
}

fn owner(dir: &Path) -> Result<Identity> {
    let found = dir.metadata().at(dir)?;
    let (uid, gid) = (found.uid(), found.gid());
    match User::from_uid(uid.into()) {
        Ok(Some(user)) => Ok(Identity::of(&user)?),
        _ => Ok(Identity { name: uid.to_string(), home: dir.into(), uid, gid, groups: vec![gid] }),
    }
}
