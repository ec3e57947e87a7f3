//! Facter's flat names from before structured facts. Real hierarchies still use them most.

use cm_catalog::Facts;
use serde_json::Value;

/// Each name, and the structured fact that it copies.
const NAMES: [(&str, &str); 58] = [
    ("architecture", "os.architecture"),
    ("bios_release_date", "dmi.bios.release_date"),
    ("bios_vendor", "dmi.bios.vendor"),
    ("bios_version", "dmi.bios.version"),
    ("boardassettag", "dmi.board.asset_tag"),
    ("boardmanufacturer", "dmi.board.manufacturer"),
    ("boardproductname", "dmi.board.product"),
    ("boardserialnumber", "dmi.board.serial_number"),
    ("chassisassettag", "dmi.chassis.asset_tag"),
    ("chassistype", "dmi.chassis.type"),
    ("domain", "networking.domain"),
    ("fqdn", "networking.fqdn"),
    ("gid", "identity.group"),
    ("hardwaremodel", "os.hardware"),
    ("hostname", "networking.hostname"),
    ("id", "identity.user"),
    ("ipaddress", "networking.ip"),
    ("ipaddress6", "networking.ip6"),
    ("lsbdistcodename", "os.distro.codename"),
    ("lsbdistdescription", "os.distro.description"),
    ("lsbdistid", "os.distro.id"),
    ("lsbdistrelease", "os.distro.release.full"),
    ("lsbmajdistrelease", "os.distro.release.major"),
    ("lsbminordistrelease", "os.distro.release.minor"),
    ("macaddress", "networking.mac"),
    ("manufacturer", "dmi.manufacturer"),
    ("memoryfree", "memory.system.available"),
    ("memoryfree_mb", "memory.system.available_bytes"),
    ("memorysize", "memory.system.total"),
    ("memorysize_mb", "memory.system.total_bytes"),
    ("netmask", "networking.netmask"),
    ("netmask6", "networking.netmask6"),
    ("network", "networking.network"),
    ("network6", "networking.network6"),
    ("operatingsystem", "os.name"),
    ("operatingsystemmajrelease", "os.release.major"),
    ("operatingsystemrelease", "os.release.full"),
    ("osfamily", "os.family"),
    ("physicalprocessorcount", "processors.physicalcount"),
    ("processorcount", "processors.count"),
    ("productname", "dmi.product.name"),
    ("scope6", "networking.scope6"),
    ("selinux", "os.selinux.enabled"),
    ("selinux_enforced", "os.selinux.enforced"),
    ("serialnumber", "dmi.product.serial_number"),
    ("sshdsakey", "ssh.dsa.key"),
    ("sshecdsakey", "ssh.ecdsa.key"),
    ("sshed25519key", "ssh.ed25519.key"),
    ("sshrsakey", "ssh.rsa.key"),
    ("swapfree", "memory.swap.available"),
    ("swapfree_mb", "memory.swap.available_bytes"),
    ("swapsize", "memory.swap.total"),
    ("swapsize_mb", "memory.swap.total_bytes"),
    ("uptime", "system_uptime.uptime"),
    ("uptime_days", "system_uptime.days"),
    ("uptime_hours", "system_uptime.hours"),
    ("uptime_seconds", "system_uptime.seconds"),
    ("uuid", "dmi.product.uuid"),
];

/// The names that exist once for each interface, as in `ipaddress_eth0`.
const OF_INTERFACES: [(&str, &str); 8] = [
    ("ipaddress", "ip"),
    ("ipaddress6", "ip6"),
    ("macaddress", "mac"),
    ("mtu", "mtu"),
    ("netmask", "netmask"),
    ("netmask6", "netmask6"),
    ("network", "network"),
    ("network6", "network6"),
];

pub fn add(facts: &mut Facts) {
    let mut flat = Facts::new();
    for (name, path) in NAMES {
        let Some(value) = dig(facts, path) else { continue };
        let mebibytes =
            if name.ends_with("_mb") { value.as_f64().map(|b| b / 1_048_576.0) } else { None };
        flat.insert(name.into(), mebibytes.map_or_else(|| value.clone(), Value::from));
    }
    if let Some(Value::Object(interfaces)) = dig(facts, "networking.interfaces") {
        let names: Vec<&str> = interfaces.keys().map(String::as_str).collect();
        flat.insert("interfaces".into(), names.join(",").into());
        for (interface, found) in interfaces {
            flat.extend(OF_INTERFACES.iter().filter_map(|(name, key)| {
                Some((format!("{name}_{interface}"), found.get(key)?.clone()))
            }));
        }
    }
    facts.append(&mut flat);
}

fn dig<'a>(facts: &'a Facts, path: &str) -> Option<&'a Value> {
    let mut keys = path.split('.');
    let first = facts.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.get(key))
}
