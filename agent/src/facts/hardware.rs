//! Processors, memory and firmware.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{line, units};

/// The types of chassis by SMBIOS number, from 1, in Facter's spelling.
const CHASSIS_TYPES: &str = "Other,,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,\
    Laptop,Notebook,Hand Held,Docking Station,All in One,Sub Notebook,Space-Saving,Lunch Box,\
    Main System Chassis,Expansion Chassis,SubChassis,Bus Expansion Chassis,Peripheral Chassis,\
    Storage Chassis,Rack Mount Chassis,Sealed-Case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,\
    Blade Enclosure,Tablet,Convertible,Detachable";

/// The values of every `name: value` line with this name.
fn fields<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let value = move |line: &'a str| line.strip_prefix(name)?.trim_start().strip_prefix(':');
    text.lines().filter_map(value).map(str::trim)
}

pub fn processors(cpuinfo: &str) -> Option<Value> {
    let count = Some(fields(cpuinfo, "processor").count()).filter(|count| *count > 0)?;
    let mut sockets: BTreeSet<String> = fields(cpuinfo, "physical id").map(Into::into).collect();
    if sockets.is_empty() {
        let path = |cpu| format!("/sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id");
        sockets = (0..count).filter_map(|cpu| line(path(cpu))).collect();
    }
    let number = |name| fields(cpuinfo, name).next()?.parse::<u32>().ok();
    let cores = number("cpu cores");
    Some(json!({
        "cores": cores,
        "count": count,
        "models": fields(cpuinfo, "model name").chain(fields(cpuinfo, "cpu")).collect::<Vec<_>>(),
        "physicalcount": sockets.len(),
        "threads": number("siblings").zip(cores).and_then(|(all, cores)| all.checked_div(cores)),
    }))
}

pub fn memory(meminfo: &str) -> Value {
    let bytes = |name| {
        let kibibytes = fields(meminfo, name).next()?.strip_suffix(" kB")?;
        kibibytes.parse::<u64>().ok()?.checked_mul(1024)
    };
    let pool = |total, available| {
        let (total, available) = (bytes(total).filter(|total| *total > 0)?, bytes(available)?);
        let used = total.saturating_sub(available);
        Some(json!({
            "available": units::bytes(available),
            "available_bytes": available,
            "capacity": units::percent(used, total),
            "total": units::bytes(total),
            "total_bytes": total,
            "used": units::bytes(used),
            "used_bytes": used,
        }))
    };
    json!({ "swap": pool("SwapTotal", "SwapFree"), "system": pool("MemTotal", "MemAvailable") })
}

pub fn dmi() -> Value {
    dmi_from(|name| line(format!("/sys/class/dmi/id/{name}")))
}

fn dmi_from(field: impl Fn(&str) -> Option<String>) -> Value {
    let chassis = field("chassis_type")
        .and_then(|number| {
            CHASSIS_TYPES.split(',').nth(number.parse::<usize>().ok()?.checked_sub(1)?)
        })
        .filter(|name| !name.is_empty());
    json!({
        "bios": {
            "release_date": field("bios_date"),
            "vendor": field("bios_vendor"),
            "version": field("bios_version"),
        },
        "board": {
            "asset_tag": field("board_asset_tag"),
            "manufacturer": field("board_vendor"),
            "product": field("board_name"),
            "serial_number": field("board_serial"),
        },
        "chassis": { "asset_tag": field("chassis_asset_tag"), "type": chassis },
        "manufacturer": field("sys_vendor"),
        "product": {
            "name": field("product_name"),
            "serial_number": field("product_serial"),
            "uuid": field("product_uuid"),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sockets_with_threads_are_counted() {
        let cpu = |socket| {
            format!(
                "processor\t: 0\ncpu family\t: 6\nmodel name\t: X\nphysical id\t: {socket}\n\
                 siblings\t: 2\ncpu cores\t: 1\n\n"
            )
        };
        assert_eq!(
            processors(&[0, 0, 1, 1].map(cpu).concat()).unwrap(),
            json!({"cores": 1, "count": 4, "models": ["X", "X", "X", "X"], "physicalcount": 2, "threads": 2})
        );
    }

    #[test]
    fn a_chassis_is_named_by_its_number() {
        let name = |number: &str| dmi_from(|_| Some(number.into()))["chassis"]["type"].clone();
        assert_eq!(name("23"), "Rack Mount Chassis");
        assert_eq!(["0", "2", "99"].map(name), [Value::Null, Value::Null, Value::Null]);
    }
}
