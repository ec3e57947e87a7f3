//! The `virtual` fact: the innermost container or hypervisor.

use std::path::Path;

use serde_json::Value;

use super::{line, read};

/// Text in the firmware's names, and the platform that it indicates.
const FIRMWARE: [(&str, &str); 15] = [
    ("Google", "gce"),
    ("Amazon EC2", "kvm"),
    ("VMware", "vmware"),
    ("VirtualBox", "virtualbox"),
    ("Parallels", "parallels"),
    ("Virtual Machine", "hyperv"),
    ("RHEV Hypervisor", "rhev"),
    ("oVirt", "ovirt"),
    ("HVM domU", "xenhvm"),
    ("KVM", "kvm"),
    ("QEMU", "kvm"),
    ("OpenStack", "kvm"),
    ("Bochs", "bochs"),
    ("OpenBSD", "vmm"),
    ("BHYVE", "bhyve"),
];

pub fn platform(dmi: &Value) -> &'static str {
    container().or_else(|| firmware(dmi)).or_else(hypervisor).unwrap_or("physical")
}

fn container() -> Option<&'static str> {
    // Only root may read PID 1's environment; systemd copies the variable to where anyone can.
    let manager = line("/run/systemd/container").or_else(|| {
        let environment = read("/proc/1/environ");
        environment.split('\0').find_map(|pair| pair.strip_prefix("container=")).map(Into::into)
    });
    match manager.as_deref() {
        Some("systemd-nspawn") => Some("systemd_nspawn"),
        Some("lxc" | "lxc-libvirt") => Some("lxc"),
        Some("docker") => Some("docker"),
        Some("podman") => Some("podman"),
        Some(_) => Some("container_other"),
        None if Path::new("/.dockerenv").exists() => Some("docker"),
        None => {
            if Path::new("/run/.containerenv").exists() {
                Some("podman")
            } else {
                None
            }
        }
    }
}

fn firmware(dmi: &Value) -> Option<&'static str> {
    let names = [&dmi["bios"]["vendor"], &dmi["product"]["name"], &dmi["manufacturer"]];
    let mentions = |text| names.iter().filter_map(|name| name.as_str()).any(|n| n.contains(text));
    FIRMWARE.into_iter().find(|(text, _)| mentions(*text)).map(|(_, platform)| platform)
}

/// Finds the hypervisor of a guest whose firmware does not name it.
fn hypervisor() -> Option<&'static str> {
    if line("/sys/hypervisor/type").as_deref() == Some("xen") {
        let privileged = read("/proc/xen/capabilities").contains("control_d");
        return Some(if privileged { "xen0" } else { "xenu" });
    }
    let clocks = read("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    if clocks.contains("kvm-clock") { Some("kvm") } else { None }
}
