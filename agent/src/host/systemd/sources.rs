//! The paths that systemd makes units from, and reads only when it reloads.

use std::path::Path;

use super::Systemd;

/// Where unit files are looked for. The first is the administrator's, and so cm's.
pub const UNIT_DIRECTORIES: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

/// What the generators of systemd and Podman read, besides init scripts.
const GENERATOR_INPUTS: [&str; 7] = [
    "/etc/fstab",
    "/etc/crypttab",
    "/etc/veritytab",
    "/etc/integritytab",
    "/etc/rc.local",
    "/etc/containers/systemd",
    "/usr/share/containers/systemd",
];

pub(super) fn makes_units(path: &Path) -> bool {
    let is_of_init = |name: &str| {
        name == "init.d" || name.starts_with("rc") && name.ends_with(".d") && name.len() <= 5
    };
    let below_etc = path.strip_prefix("/etc").ok().and_then(|rest| rest.iter().next()?.to_str());
    // The directories `system.control` and `system.conf.d` count too.
    is_beside_units(path, "system")
        || feeds_generators(path)
        || is_linked_unit(path)
        || below_etc.is_some_and(is_of_init)
}

fn feeds_generators(path: &Path) -> bool {
    is_beside_units(path, "system-generators")
        || GENERATOR_INPUTS.iter().any(|input| path.starts_with(input))
}

/// Whether `path` lies in a neighbour of a unit directory that has this name, with any extension.
fn is_beside_units(path: &Path, name: &str) -> bool {
    let homes = UNIT_DIRECTORIES.iter().filter_map(|directory| Path::new(directory).parent());
    let mut firsts = homes.filter_map(|home| path.strip_prefix(home).ok()?.iter().next()?.to_str());
    firsts.any(|first| first.split('.').next() == Some(name))
}

fn is_linked_unit(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.filter(|name| cm_catalog::types::Service::unit_name(name) == *name).is_some_and(|name| {
        Path::new(UNIT_DIRECTORIES[0]).join(name).read_link().is_ok_and(|target| target == path)
    })
}

impl Systemd<'_> {
    /// Whether this is a noop run that would have changed a generator or its input by now.
    pub fn may_generate_units(&self) -> bool {
        self.host.simulated.borrow().entries.keys().any(|path| feeds_generators(path))
    }
}
