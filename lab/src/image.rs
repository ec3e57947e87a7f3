//! The files that a node starts from: a Debian system, and above it an offline apt repository.
//!
//! Each layer is built once, under a lock, and named by a digest of all that decides its content.
//! It gets that name only when it is complete, and never changes afterwards.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use cm_catalog::Digest;

use crate::error::At;
use crate::{Error, Result, host};

const BASE_RECIPE: &str = include_str!("scripts/image.sh");
const PACKAGES_RECIPE: &str = include_str!("scripts/packages.sh");

#[derive(Debug, Clone)]
pub struct Image {
    pub(crate) base: PathBuf,
    packages: PathBuf,
}

impl Image {
    /// The image whose apt offers `packages`. Only building it needs a network; `announce` is
    /// told of each layer that is about to be built.
    pub fn get(packages: &[impl AsRef<str>], announce: &dyn Fn(&str)) -> Result<Self> {
        let mut names: Vec<&str> = packages.iter().map(AsRef::as_ref).collect();
        if let Some(name) = names.iter().find(|name| !is_package_name(name)) {
            return Err(Error::PackageName((*name).to_owned()));
        }
        names.sort_unstable();
        names.dedup();
        host::check()?;

        let base = layer("base", "the node image", BASE_RECIPE, &[], announce)?;
        let arguments: Vec<&OsStr> =
            std::iter::once(base.as_os_str()).chain(names.into_iter().map(OsStr::new)).collect();
        let packages =
            layer("packages", "the nodes' apt repository", PACKAGES_RECIPE, &arguments, announce)?;
        Ok(Self { base, packages })
    }

    /// The `lowerdir` of a node's overlay.
    pub(crate) fn layers(&self) -> String {
        format!("{}:{}", self.packages.display(), self.base.display())
    }
}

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
    announce(description);
    let _lock = host::lock(&dir.with_extension("lock"))?;
    if dir.exists() {
        return Ok(dir);
    }
    let partial = dir.with_extension("partial");
    if partial.exists() {
        fs::remove_dir_all(&partial).at(&partial)?;
    }
    let isolated = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
    // The build must not outlive the lock: the next builder would start in the same directory.
    let command = (["setpriv", "--pdeathsig", "KILL"].into_iter().chain(isolated))
        .chain(["bash", "-c", recipe, kind])
        .map(OsStr::new)
        .chain([partial.as_os_str()])
        .chain(arguments.iter().copied());
    host::run(&format!("build {description}"), command)?;
    fs::rename(&partial, &dir).at(&dir)?;
    Ok(dir)
}

/// A name as Debian's policy allows it, perhaps with `:architecture` or `=version`.
fn is_package_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase() || first.is_ascii_digit())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || "+-.:=~".contains(each))
}
