//! A lab's life: started, given nodes, found again, taken down.

use std::ffi::OsStr;
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use cm_catalog::{Digest, NodeName};
use cm_system::lock::Lock;

use crate::error::At;
use crate::hub::{Hub, Lifetime};
use crate::{Error, Image, Node, NodeSpec, Programs, Result, host};

#[derive(Debug)]
pub struct Lab {
    hub: Hub,
    /// The hub of an owned lab ends when this is released.
    owner: Option<Lock>,
}

impl Lab {
    /// Starts a lab that ends when it is dropped, or when this process dies in any way.
    pub fn owned(image: &Image, programs: &Programs) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        // Processes in other PID namespaces may have this pid.
        let unique = format!("{} {count} {:?}", std::process::id(), std::time::SystemTime::now());
        Self::start(hub(unique.as_bytes())?, Lifetime::Owned, image, programs)
    }

    /// Starts the lab of `repo`, which stays until [`Lab::down`].
    pub fn detached(repo: &Path, image: &Image, programs: &Programs) -> Result<Self> {
        Self::start(hub(repo.as_os_str().as_bytes())?, Lifetime::Detached, image, programs)
    }

    /// The lab of `repo`, if it is up.
    pub fn find(repo: &Path) -> Result<Option<Self>> {
        let hub = hub(repo.as_os_str().as_bytes())?;
        Ok(hub.pid().map(|_| Self { hub, owner: None }))
    }

    fn start(hub: Hub, lifetime: Lifetime, image: &Image, programs: &Programs) -> Result<Self> {
        let _lock = lock_all()?;
        if hub.pid().is_some() {
            return Err(Error::AlreadyUp);
        }
        remove_dead_labs()?;
        let started = hub.start(lifetime).and_then(|owner| {
            programs.install(&hub.dir.join("programs"), image)?;
            cm_system::fs::write(hub.dir.join("layers"), image.layers(), 0o600)?;
            Ok(owner)
        });
        match started {
            Ok(owner) => Ok(Self { hub, owner }),
            Err(error) => hub.remove().and(Err(error)),
        }
    }

    /// Boots nodes side by side, and returns when their systemd has finished starting.
    /// Every node of the lab, old or new, has all the others in its `/etc/hosts`.
    pub fn boot(&self, specs: &[NodeSpec]) -> Result<Vec<Node>> {
        self.boot_under(&self.lock_nodes()?, specs)
    }

    /// Boots one more node, at the highest free address in the network of the first.
    pub fn add(&self, name: NodeName) -> Result<Vec<Node>> {
        let lock = self.lock_nodes()?;
        let taken: Vec<Ipv4Addr> = self.nodes()?.iter().map(Node::address).collect();
        let [a, b, c, _] = taken.first().ok_or(Error::Down)?.octets();
        let free = (1..=254).map(|d| Ipv4Addr::new(a, b, c, d)).rfind(|ip| !taken.contains(ip));
        self.boot_under(&lock, &[NodeSpec::new(name, free.ok_or(Error::Full)?)])
    }

    /// Destroys a node with its files, and frees its name. False if there is no such node.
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
        let new = (Node::count(&self.hub)..)
            .zip(specs)
            .map(|(index, spec)| Node::start(&self.hub, index, spec, &hosts))
            .collect::<Result<Vec<_>>>()?;
        new.iter().try_for_each(Node::wait_until_booted)?;
        for node in old.iter().filter(|node| node.is_running()) {
            node.run(
                "add to /etc/hosts",
                &["sh", "-c", "printf %s \"$0\" >>/etc/hosts", &lines(specs)],
            )?;
        }
        Ok(new)
    }

    /// Whether the nodes start from this image.
    pub(crate) fn has_image(&self, image: &Image) -> Result<bool> {
        let layers = cm_system::fs::read(self.hub.dir.join("layers"))?;
        Ok(layers == Some(image.layers().into_bytes()))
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

fn hub(key: &[u8]) -> Result<Hub> {
    Hub::named(&format!("{:.12}", Digest::of(key)))
}

/// Held while any lab starts or is removed, so a lab without a hub is never one that is starting.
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
