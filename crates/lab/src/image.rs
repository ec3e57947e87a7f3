//! The files that a node starts from: a Debian system, and above it an offline apt repository.
//!
//! Each layer is built once, under a lock, and named by a digest of all that decides its content.
//! It gets that name only when it is complete, and never changes afterwards.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use cm_catalog::Digest;
use serde::{Deserialize, Serialize};

use crate::error::At;
use crate::{Error, NodeSpec, Result, System, host};

const BASE_RECIPE: &str = include_str!("scripts/image.sh");
const PACKAGES_RECIPE: &str = include_str!("scripts/packages.sh");

/// The keys that a mirror's indexes must be signed with. See `keys/README.md`.
const KEYS: [&[u8]; 2] = [
    include_bytes!("../keys/debian-archive-bookworm-automatic.gpg"),
    include_bytes!("../keys/debian-archive-trixie-automatic.gpg"),
];

/// Where `packages.sh` leaves apt's complaint about each package that the system cannot install.
const LACKING: &str = "srv/apt/lacking";

/// What a lab's nodes start from. There is one image for each system.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Images {
    /// The system of the nodes that name none.
    pub(crate) system: System,
    /// What the nodes' apt offers.
    pub(crate) packages: BTreeSet<String>,
}

impl Images {
    pub fn new(system: System, packages: &[impl AsRef<str>]) -> Result<Self> {
        let packages: BTreeSet<String> = packages.iter().map(|name| name.as_ref().into()).collect();
        match packages.iter().find(|name| !is_package_name(name)) {
            Some(name) => Err(Error::PackageName(name.clone())),
            None => Ok(Self { system, packages }),
        }
    }

    pub(crate) fn system_of(&self, node: &NodeSpec) -> System {
        node.system.unwrap_or(self.system)
    }

    /// Builds the images of `systems` that are not there yet, which takes a network. `announce` is
    /// told of each slow step.
    ///
    /// A package may be meant for only some nodes, so one of the systems having it is enough.
    pub fn build(&self, systems: &[System], announce: &dyn Fn(&str)) -> Result<()> {
        let systems: BTreeSet<System> = systems.iter().copied().collect();
        let images = (systems.into_iter())
            .map(|system| self.get(system, announce))
            .collect::<Result<Vec<Image>>>()?;
        for package in &self.packages {
            let mut lacking = Vec::new();
            for image in &images {
                lacking.extend(image.complaint_about(package)?.map(|text| (image.system, text)));
            }
            let Some((_, complaint)) = lacking.first() else { continue };
            let names: Vec<&str> = lacking.iter().map(|(system, _)| system.name()).collect();
            let names = names.join(" or ");
            if lacking.len() == images.len() {
                let action = format!("offer the package `{package}` on {names}");
                return Err(host::failed(&action, complaint));
            }
            announce(&format!("note: the package `{package}` is not on offer on {names}"));
        }
        Ok(())
    }

    /// The image of one system, which is built if it is not there yet.
    pub(crate) fn get(&self, system: System, announce: &dyn Fn(&str)) -> Result<Image> {
        host::check()?;
        let description = format!("the image of {system}");
        let base = layer("base", &description, BASE_RECIPE, &[system.suite().as_ref()], announce)?;

        let description = format!("the apt repository of {system}");
        let names = self.packages.iter().map(OsStr::new);
        let arguments: Vec<&OsStr> = std::iter::once(base.as_os_str()).chain(names).collect();
        let packages = layer("packages", &description, PACKAGES_RECIPE, &arguments, announce)?;
        Ok(Image { system, base, packages })
    }
}

#[derive(Debug)]
pub(crate) struct Image {
    pub system: System,
    base: PathBuf,
    packages: PathBuf,
}

impl Image {
    /// The `lowerdir` of a node's overlay.
    pub fn layers(&self) -> String {
        format!("{}:{}", self.packages.display(), self.base.display())
    }

    /// Returns why apt cannot install `package` on this system, or `None` if it can.
    fn complaint_about(&self, package: &str) -> Result<Option<String>> {
        let bytes = cm_system::fs::read(self.packages.join(LACKING).join(package))?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

/// Runs `recipe DIR KEYRING ARGUMENT...`, unless the layer exists. The keys decide only whether a
/// build succeeds, so new ones make no new layer.
fn layer(
    kind: &str,
    description: &str,
    recipe: &str,
    arguments: &[&OsStr],
    announce: &dyn Fn(&str),
) -> Result<PathBuf> {
    let digest = Digest::of(format!("{recipe}{arguments:?}"));
    let dir = host::directory("images")?.join(format!("{kind}-{digest:.16}"));
    if dir.exists() {
        return Ok(dir);
    }
    announce(&format!("building {description}, once"));
    let _lock = host::lock(&dir.with_extension("lock"))?;
    if dir.exists() {
        return Ok(dir);
    }
    let partial = dir.with_extension("partial");
    if partial.exists() {
        fs::remove_dir_all(&partial).at(&partial)?;
    }
    let keyring = dir.with_extension("gpg");
    cm_system::fs::write(&keyring, KEYS.concat(), 0o644)?;
    let isolated = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
    // The build must not outlive the lock: the next builder would start in the same directory.
    let command = (["setpriv", "--pdeathsig", "KILL"].into_iter().chain(isolated))
        .chain(["bash", "-c", recipe, kind])
        .map(OsStr::new)
        .chain([partial.as_os_str(), keyring.as_os_str()])
        .chain(arguments.iter().copied());
    host::run(&format!("build {description}"), command)?;
    fs::remove_file(&keyring).at(&keyring)?;
    fs::rename(&partial, &dir).at(&dir)?;
    Ok(dir)
}

/// Whether Debian's policy allows `name`, which may end in `:architecture` or `=version`.
fn is_package_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase() || first.is_ascii_digit())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || "+-.:=~".contains(each))
}
