//! Decides how a hosts file has to change for a resource that is a whole line. Nothing here touches
//! the host.

use cm_catalog::report::Step;
use cm_catalog::types::{Host, ResourceType};

use super::entry::{ByName, Entry};
use crate::change::Sign;
use crate::error::{Error, Result};
use crate::host::shared::{Edit, Lines, Position};
use crate::types::entries::{Plan, differing_bytes};

pub fn plan(host: &Host, name: &str, lines: &Lines) -> Result<Option<Plan>> {
    let name = host.spelling.as_deref().unwrap_or(name).as_bytes();
    let keys = [Some(true), Some(false), None].map(|is_ipv4| ByName::key(name, is_ipv4));
    let found = keys.into_iter().flat_map(|key| lines.find::<ByName>(key));
    let own =
        found.filter_map(|line| Entry::parse(lines, line)).filter(|it| it.first_name() == name);
    let mut edit = Edit::default();
    if host.is_absent() {
        own.for_each(|entry| edit.remove(entry.line));
        return Ok(Plan::new(Sign::Remove, [Step::action("remove")], edit));
    }

    let aliases = host
        .host_aliases
        .as_ref()
        .map(|all| Vec::from_iter(all.iter().map(|it| it.as_bytes())).join(&b' '));
    let comment = host.comment.as_deref().map(|it| it.trim().as_bytes());
    let Some(old) = own.max_by_key(|entry| entry.line) else {
        let missing =
            || Error::new(format!("{} has no line for it, so it needs an `ip`", host.file()));
        let ip = host.ip.as_deref().ok_or_else(missing)?;
        let (aliases, comment) = (aliases.unwrap_or_default(), comment.unwrap_or_default());
        edit.insert(Position::End, line(ip.as_bytes(), name, &aliases, comment));
        return Ok(Plan::new(Sign::Create, [Step::action("add"), Step::set("ip", ip)], edit));
    };
    let old_aliases = Vec::from_iter(old.names().skip(1)).join(&b' ');
    let ip = host.ip.as_deref().map_or(old.ip(), str::as_bytes);
    let (aliases, comment) =
        (aliases.as_ref().unwrap_or(&old_aliases), comment.unwrap_or(old.comment));
    let steps = [
        differing_bytes("ip", old.ip(), ip),
        differing_bytes("host_aliases", &old_aliases, aliases),
        differing_bytes("comment", old.comment, comment),
    ];
    if steps.iter().any(Option::is_some) {
        edit.replace(old.line, line(ip, name, aliases, comment));
    }
    Ok(Plan::new(Sign::Update, steps.into_iter().flatten(), edit))
}

/// The line has a tab between its columns, as Puppet writes it.
fn line(ip: &[u8], name: &[u8], aliases: &[u8], comment: &[u8]) -> Vec<u8> {
    let comment = if comment.is_empty() { Vec::new() } else { [b"# ", comment].concat() };
    let columns = [ip, name, aliases, &comment].into_iter().filter(|column| !column.is_empty());
    Vec::from_iter(columns).join(&b'\t')
}
