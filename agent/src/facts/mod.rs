//! What a host says of itself, under the names that Facter gives it.
//!
//! Invariant: built-in facts start no process and touch no network, so they cost about a millisecond
//! and cannot hang. What cannot be read is left out. Whatever may be slow is opt-in and has a timeout.

mod distribution;
mod external;
mod hardware;
mod legacy;
mod mounts;
mod network;
mod os;
mod puppet;
mod remote;
mod settings;
mod ssh;
mod units;
mod virtualization;

use std::path::{Path, PathBuf};

use cm_catalog::Facts;
use serde_json::{Value, json};

pub use external::module_dirs;
pub use settings::Settings;

#[derive(Debug, Default)]
pub struct Gathered {
    pub facts: Facts,
    /// A warning for each source that failed, and so gave no fact.
    pub warnings: Vec<String>,
}

/// This host's facts, by its own settings. Each of `module_dirs` holds one module's fact files.
pub fn gather(module_dirs: &[PathBuf]) -> cm_system::Result<Gathered> {
    Ok(gather_with(&Settings::of_host()?, module_dirs))
}

/// Later sources win: built-in facts, the network's, the modules', the host's own.
pub fn gather_with(settings: &Settings, module_dirs: &[PathBuf]) -> Gathered {
    let mut gathered = Gathered { facts: structured(), warnings: Vec::new() };
    remote::add(settings, &mut gathered);
    legacy::add(&mut gathered.facts);
    for dir in module_dirs.iter().chain(&settings.dirs) {
        external::add(dir, settings.timeout(), &mut gathered);
    }
    gathered.facts.sort_keys();
    gathered
}

/// One fact below `os`, named by a JSON pointer, as this host's own files give it.
pub(crate) fn os_fact(pointer: &str) -> Option<String> {
    Some(os::os(&os::Kernel::running()).pointer(pointer)?.as_str()?.to_owned())
}

/// The built-in facts alone.
pub fn builtin() -> Facts {
    let mut facts = structured();
    legacy::add(&mut facts);
    facts.sort_keys();
    facts
}

fn structured() -> Facts {
    let kernel = os::Kernel::running();
    let dmi = hardware::dmi();
    let platform = virtualization::platform(&dmi);
    let mut facts = json!({
        "cm_puppet": puppet::facts(),
        "cm_version": env!("CARGO_PKG_VERSION"),
        "dmi": dmi,
        "identity": os::identity(),
        "is_virtual": !matches!(platform, "physical" | "xen0"),
        "kernel": kernel.name,
        "kernelmajversion": kernel.version(2),
        "kernelrelease": kernel.release,
        "kernelversion": kernel.version(3),
        "machine_id": line("/etc/machine-id"),
        "memory": hardware::memory(&read("/proc/meminfo")),
        "mountpoints": mounts::mountpoints(),
        "networking": network::networking(),
        "os": os::os(&kernel),
        "processors": hardware::processors(&read("/proc/cpuinfo")),
        "ssh": ssh::host_keys(),
        "system_uptime": os::uptime(&read("/proc/uptime")),
        "virtual": platform,
    });
    drop_unknown(&mut facts);
    match facts {
        Value::Object(facts) => facts,
        _ => Facts::new(),
    }
}

/// A fact that is not known is missing, as in Facter, rather than null or an empty hash.
fn drop_unknown(value: &mut Value) {
    if let Value::Object(map) = value {
        map.values_mut().for_each(drop_unknown);
        map.retain(|_, value| !value.is_null() && value.as_object().is_none_or(|m| !m.is_empty()));
        map.sort_keys();
    }
}

/// A file's text, which is empty if it cannot be read.
fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// The one value that a file holds.
fn line(path: impl AsRef<Path>) -> Option<String> {
    Some(read(path).trim().to_owned()).filter(|text| !text.is_empty())
}
