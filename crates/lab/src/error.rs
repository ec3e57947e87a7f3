//! What can go wrong with a lab.

use std::io;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use crate::system::{System, UnknownSystem};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a lab needs root: run this with sudo")]
    NotRoot,
    #[error("a lab needs packages that this host lacks: apt-get install {}", .0.join(" "))]
    MissingPackages(Vec<&'static str>),
    #[error("a lab needs a mounted cgroup2 hierarchy, and this host has none")]
    NoCgroup,
    #[error("`{0}` is not the name of a Debian package")]
    PackageName(String),
    #[error(transparent)]
    UnknownSystem(#[from] UnknownSystem),
    #[error("{} has no lab.yaml: run this in a control repo, or give --repo; `cm init DIR` makes one", .0.display())]
    NoConfig(PathBuf),
    #[error("lab.yaml {0}")]
    Config(String),
    #[error("a lab needs {}, beside `cm` or on the PATH", .0.join(" and "))]
    MissingPrograms(Vec<&'static str>),
    #[error(
        "{cause}\nthis build does not run on {system}: use the programs that `scripts/package` \
         builds, which need only glibc 2.28"
    )]
    UnfitProgram { system: System, cause: Box<Error> },
    #[error("the lab was started by an older cm: run `cm lab down` first")]
    OlderLab,
    #[error("the lab was started with other {0} than lab.yaml now has: run `cm lab down` first")]
    Outdated(&'static str),
    #[error("the lab is already up")]
    AlreadyUp,
    #[error("the lab is not up: start it with `cm lab up`")]
    Down,
    #[error("the lab has no node `{name}`; it has {}", known.join(", "))]
    NoSuchNode { name: String, known: Vec<String> },
    #[error("lab.yaml has no node `{name}`; it has {}", known.join(", "))]
    NoSuchAgent { name: String, known: Vec<String> },
    #[error("the node `{0}` is new in lab.yaml: boot it with `cm lab up`")]
    NotBooted(String),
    #[error("the node `{0}` is not running")]
    NotRunning(String),
    #[error("the lab's network has no free address: remove a node")]
    Full,
    #[error("two nodes are named `{0}`")]
    NameTaken(String),
    #[error("`{first}` and `{second}` both have the address {address}")]
    AddressTaken { first: String, second: String, address: Ipv4Addr },
    #[error("{address} cannot be the address of `{name}`: it must be a host's in a /24 network")]
    UnusableAddress { name: String, address: Ipv4Addr },
    #[error("cannot {action}:{output}")]
    Failed { action: String, output: String },
    #[error("a lab cannot be kept in {}: set CM_LAB_HOME to a path without spaces or `:,\"\\`", .0.display())]
    UnusableHome(PathBuf),
    #[error("gave up waiting for another process to release {}", .0.display())]
    Busy(PathBuf),
    #[error(transparent)]
    System(#[from] cm_system::Error),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

/// Names the path that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.as_ref().to_owned(), source })
    }
}
