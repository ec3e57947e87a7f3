//! The `mountpoints` fact.

use serde_json::{Map, Value, json};

use super::{read, units};
use crate::mount_table::{self, Entry};

/// File systems whose size only a server knows. Asking a server that is down would hang the run.
const REMOTE: [&str; 11] =
    ["9p", "afs", "beegfs", "ceph", "cifs", "fuse", "glusterfs", "gpfs", "lustre", "nfs", "smb"];

pub fn mountpoints() -> Map<String, Value> {
    let is_listed = |mount: &Entry| {
        let of_kernel = mount.path.starts_with("/proc") || mount.path.starts_with("/sys");
        mount.fstype != "autofs" && (!of_kernel || mount.fstype == "tmpfs")
    };
    let mounts = mount_table::parse(&read(mount_table::MOUNTED));
    mounts
        .into_iter()
        .filter(is_listed)
        .map(|mount| (mount.path.clone(), describe(mount)))
        .collect()
}

fn describe(mount: Entry) -> Value {
    let remote = REMOTE.iter().any(|kind| mount.fstype.starts_with(kind));
    let mut fact = if remote { None } else { sizes(&mount.path) }.unwrap_or_else(|| json!({}));
    fact["device"] = match mount.device.as_str() {
        "/dev/root" => root_device().unwrap_or(mount.device),
        _ => mount.device,
    }
    .into();
    fact["filesystem"] = mount.fstype.into();
    fact["options"] = mount.options.split(',').collect();
    fact
}

fn sizes(path: &str) -> Option<Value> {
    let stats = nix::sys::statvfs::statvfs(path).ok()?;
    let bytes = |blocks| u64::try_from(u128::from(blocks) * stats.fragment_size() as u128).ok();
    let (size, available) = (bytes(stats.blocks())?, bytes(stats.blocks_available())?);
    let used = size.saturating_sub(bytes(stats.blocks_free())?);
    let capacity = match (used, available) {
        (_, 0) => "100%".to_owned(),
        (0, _) => "0%".to_owned(),
        _ => units::percent(used, used.saturating_add(available)),
    };
    Some(json!({
        "available": units::bytes(available),
        "available_bytes": available,
        "capacity": capacity,
        "size": units::bytes(size),
        "size_bytes": size,
        "used": units::bytes(used),
        "used_bytes": used,
    }))
}

/// A kernel that mounted its root itself calls the device `/dev/root`, which does not exist.
fn root_device() -> Option<String> {
    let arguments = read("/proc/cmdline");
    let root = arguments.split_whitespace().find_map(|word| word.strip_prefix("root="))?;
    Some(mount_table::device_path(root).to_string_lossy().into_owned())
}
