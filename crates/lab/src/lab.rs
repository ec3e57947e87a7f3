//! Starts a lab, adds and removes its nodes, finds it again, and takes it down.

use std::ffi::OsStr;
use std::net::Ipv4Addr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fs, io};

use cm_catalog::{Digest, NodeName};
use cm_system::lock::Lock;

use crate::error::At;
use crate::hub::{Hub, Lifetime};
use crate::{Error, Images, Node, NodeSpec, Programs, Result, System, host};

/// The file in a lab's directory that says what its nodes start from.
const IMAGES: &str = "images.json";

#[derive(Debug)]
pub struct Lab {
    hub: Hub,
    /// The hub of an owned lab ends when this is released.
    owner: Option<Lock>,
}

impl Lab {
    /// Starts a lab that ends when it is dropped, or when this process dies in any way.
    pub fn owned(images: &Images, programs: &Programs) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        // Processes in other PID namespaces may have this pid.
        let unique = format!("{} {count} {:?}", std::process::id(), std::time::SystemTime::now());
        Self::start(hub(unique.as_bytes())?, Lifetime::Owned, images, programs)
    }

    /// Starts the lab of `repo`, which stays until [`Lab::down`].
    pub fn detached(repo: &Path, images: &Images, programs: &Programs) -> Result<Self> {
        Self::start(hub(repo.as_os_str().as_bytes())?, Lifetime::Detached, images, programs)
    }

    /// The lab of `repo`, if it is up.
    pub fn find(repo: &Path) -> Result<Option<Self>> {
        let hub = hub(repo.as_os_str().as_bytes())?;
        Ok(hub.pid().map(|_| Self { hub, owner: None }))
    }

    fn start(hub: Hub, lifetime: Lifetime, images: &Images, programs: &Programs) -> Result<Self> {
        let _lock = lock_all()?;
        if hub.pid().is_some() {
            return Err(Error::AlreadyUp);
        }
        remove_dead_labs()?;
        let started = hub.start(lifetime).and_then(|owner| {
            programs.install(&hub.programs())?;
            let path = hub.dir.join(IMAGES);
            let json = serde_json::to_vec(images).map_err(io::Error::from).at(&path)?;
            cm_system::fs::write(path, json, 0o600)?;
            Ok(owner)
        });
        match started {
            Ok(owner) => Ok(Self { hub, owner }),
            Err(error) => hub.remove().and(Err(error)),
        }
    }

    /// Boots nodes side by side, and returns when their systemd has finished starting.
    /// Every node of the lab, old or new, has all the others in its `/etc/hosts`.
    /// An image that [`Images::build`] has not built yet is built first.
    pub fn boot(&self, specs: &[NodeSpec]) -> Result<Vec<Node>> {
        self.boot_under(&self.lock_nodes()?, specs)
    }

    /// Boots one more node, at the highest free address in the network of the first. `announce`
    /// is told of each slow step.
    pub fn add(
        &self,
        name: NodeName,
        system: Option<System>,
        announce: &dyn Fn(&str),
    ) -> Result<()> {
        let images = self.images()?;
        images.get(system.unwrap_or(images.system), announce)?;
        let lock = self.lock_nodes()?;
        let taken: Vec<Ipv4Addr> = self.nodes()?.iter().map(Node::address).collect();
        let [a, b, c, _] = taken.first().ok_or(Error::Down)?.octets();
        let free = (1..=254).map(|d| Ipv4Addr::new(a, b, c, d)).rfind(|ip| !taken.contains(ip));
        let spec = NodeSpec { system, ..NodeSpec::new(name, free.ok_or(Error::Full)?) };
        announce_borrowed_libraries(&self.boot_under(&lock, &[spec])?, announce);
        Ok(())
    }

    /// Destroys a node with its files, and frees its name. Returns false if there is no such node.
    pub fn remove(&self, name: &str) -> Result<bool> {
        let _lock = self.lock_nodes()?;
        let (named, others): (Vec<Node>, Vec<Node>) =
            self.nodes()?.into_iter().partition(|node| node.name().as_str() == name);
        let Some(node) = named.first() else { return Ok(false) };
        node.destroy()?;
        let its_line = format!("/^{} /d", node.address());
        for other in others.iter().filter(|other| other.is_running()) {
            other.run("remove from /etc/hosts", &["sed", "-i", &its_line, "/etc/hosts"])?;
        }
        Ok(true)
    }

    fn lock_nodes(&self) -> Result<Lock> {
        host::lock(&self.hub.dir.join("nodes.lock"))
    }

    fn boot_under(&self, _: &Lock, specs: &[NodeSpec]) -> Result<Vec<Node>> {
        let old = self.nodes()?;
        let all: Vec<NodeSpec> = old.iter().map(Node::spec).chain(specs.iter().cloned()).collect();
        NodeSpec::check(&all)?;

        let lines = |specs: &[NodeSpec]| specs.iter().map(NodeSpec::hosts_line).collect::<String>();
        let hosts = format!("127.0.0.1 localhost\n::1 localhost\n{}", lines(&all));
        let images = self.images()?;
        let images = (specs.iter())
            .map(|spec| images.get(images.system_of(spec), &|_| {}))
            .collect::<Result<Vec<_>>>()?;
        let new = (Node::count(&self.hub)..)
            .zip(specs.iter().zip(&images))
            .map(|(index, (spec, image))| Node::start(&self.hub, index, spec, image, &hosts))
            .collect::<Result<Vec<_>>>()?;
        let ready = new.iter().zip(specs).try_for_each(|(node, spec)| {
            node.wait_until_booted()?;
            if spec.programs { node.ensure_programs_start() } else { Ok(()) }
        });
        if let Err(error) = ready {
            // The next try must not take these nodes for ready ones. The first error says the most.
            new.iter().for_each(|node| drop(node.destroy()));
            return Err(error);
        }
        for node in old.iter().filter(|node| node.is_running()) {
            node.run(
                "add to /etc/hosts",
                &["sh", "-c", "printf %s \"$0\" >>/etc/hosts", &lines(specs)],
            )?;
        }
        Ok(new)
    }

    /// What the nodes start from.
    pub(crate) fn images(&self) -> Result<Images> {
        let path = self.hub.dir.join(IMAGES);
        let json = cm_system::fs::read(&path)?.ok_or(Error::OlderLab)?;
        serde_json::from_slice(&json).map_err(io::Error::from).at(&path)
    }

    /// The nodes, in the order that they were booted in.
    pub fn nodes(&self) -> Result<Vec<Node>> {
        (0..Node::count(&self.hub))
            .filter_map(|index| Node::open(&self.hub, index).transpose())
            .collect()
    }

    pub fn node(&self, name: &str) -> Result<Node> {
        let nodes = self.nodes()?;
        let known = nodes.iter().map(|node| node.name().to_string()).collect();
        let found = nodes.into_iter().find(|node| node.name().as_str() == name);
        found.ok_or_else(|| Error::NoSuchNode { name: name.to_owned(), known })
    }

    /// Destroys every node. The image stays.
    pub fn down(mut self) -> Result<()> {
        let _owner = self.owner.take();
        let _lock = lock_all()?;
        self.hub.remove()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if self.owner.is_some() {
            // Should this fail, the supervisor tries again once the lock is released.
            let _ = lock_all().and_then(|_lock| self.hub.remove());
        }
    }
}

/// Says which of these nodes differ from a real host in how they run the lab's programs.
pub(crate) fn announce_borrowed_libraries(nodes: &[Node], announce: &dyn Fn(&str)) {
    let borrowers = nodes.iter().filter(|node| node.borrows_libraries());
    let names: Vec<&str> = borrowers.map(|node| node.name().as_str()).collect();
    if !names.is_empty() {
        announce(&format!(
            "note: this build of cm needs a newer glibc than that of {}, so it runs there with this \
             machine's. For real hosts like those, use `scripts/package`: its programs need only glibc 2.28",
            names.join(", ")
        ));
    }
}

fn hub(key: &[u8]) -> Result<Hub> {
    Hub::named(&format!("{:.12}", Digest::of(key)))
}

/// This lock is held while any lab starts or is removed, so a lab without a hub is never one that
/// is starting.
fn lock_all() -> Result<Lock> {
    host::lock(&host::directory("labs")?.join(".lock"))
}

/// A lab is left behind when its supervisor dies with it, as in a restart of the host.
fn remove_dead_labs() -> Result<()> {
    let labs = host::directory("labs")?;
    let paths: Vec<PathBuf> =
        fs::read_dir(&labs).at(&labs)?.flatten().map(|entry| entry.path()).collect();
    for name in paths
        .iter()
        .filter(|path| path.is_dir())
        .filter_map(|path| path.file_name().and_then(OsStr::to_str))
    {
        let hub = Hub::named(name)?;
        if hub.pid().is_none() {
            hub.remove()?;
        }
    }
    Ok(())
}
