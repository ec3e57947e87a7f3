//! The functions that work on IP addresses.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::flatten;
use cm_ruby_library::ip::{Family, IpAddr};
use cm_value::Value;
use indexmap::IndexSet;

use super::ruby::{as_list, is_not};
use crate::framework::{Call, Function, Outcome};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::legacy("enclose_ipv6").form(&["Variant[String, Array]"], enclose_ipv6),
        Function::new("stdlib::ip_in_range").form(&["String", "Variant[String, Array]"], in_range),
    ]
}

fn address(value: &Value) -> Result<IpAddr, Diagnostic> {
    let parsed = value.as_str().and_then(|text| IpAddr::parse(text).ok());
    parsed.ok_or_else(|| is_not("an IP address", value))
}

fn enclose_ipv6(call: Call) -> Outcome {
    let mut distinct = IndexSet::new();
    for value in flatten(call.arguments).iter().filter(|value| !value.is_null()) {
        let parsed = if value.as_str() == Some("*") { None } else { Some(address(value)?) };
        distinct.insert(match parsed {
            Some(parsed) if parsed.family() == Family::V6 => format!("[{parsed}]").into(),
            _ => value.clone(),
        });
    }
    Ok(distinct.into_iter().collect())
}

fn in_range(call: Call) -> Outcome {
    let wanted = address(call.value(0))?;
    let ranges = as_list(call.value(1)).iter().map(address).collect::<Result<Vec<_>, _>>()?;
    Ok(ranges.iter().any(|range| range.includes(&wanted)).into())
}
