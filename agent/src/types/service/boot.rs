//! Whether a unit starts at boot, and the switch that changes that. It goes by the links that a
//! boot goes by: systemd also calls a unit "enabled" that has nothing left but an alias.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::Service;
use cm_system::command::Command;

use crate::error::{Error, Result};
use crate::host::systemd::{UNIT_DIRECTORIES, is_template};
use crate::host::{FileChange, Reader, SimulatedHost, Writer};
use crate::types::units::install::{self, Install};
use crate::types::units::{is_null_link, path_of, services_of};

/// The directories of the runlevels that a boot passes or ends in.
const RUNLEVELS: [&str; 5] = ["/etc/rcS.d", "/etc/rc2.d", "/etc/rc3.d", "/etc/rc4.d", "/etc/rc5.d"];

pub enum BootChange {
    /// systemd makes the links, for this unit and for those that its `Also=` names.
    Enable,
    Disable(Vec<FileChange>),
    InitScript {
        name: String,
        on: bool,
    },
}

impl BootChange {
    /// Gives `None` if there is nothing to switch, also if the unit cannot be enabled at all.
    pub fn needed(service: &str, unit: &str, on: bool, host: &Reader) -> Result<Option<Self>> {
        let install = Install::of(unit, None, host)?;
        if install.is_none()
            && let Some(name) = init_script(unit, host)?
            && has_start_link(&name, host)? != on
        {
            return Ok(Some(Self::InitScript { name, on }));
        }
        if on {
            return Ok(if lacks_links(unit, &mut BTreeSet::new(), host)? {
                Some(Self::Enable)
            } else {
                None
            });
        }
        let mut links = enabling_links(unit, &mut BTreeSet::new(), host)?;
        // The next run has to find the unit by the name that the catalog gives it.
        links.retain(|link| *link != path_of(&Service::unit_name(service)));
        let removals = install::removals(links, host)?;
        Ok(if removals.is_empty() { None } else { Some(Self::Disable(removals)) })
    }

    pub fn step(&self) -> Step {
        match self {
            Self::Enable => Step::action("enable"),
            Self::Disable(removals) => install::unlinking("disable", removals),
            Self::InitScript { on, .. } => Step::action(verb(*on)).note("its init script"),
        }
    }

    pub fn apply(&self, unit: &str, host: &mut Writer) -> Result<()> {
        let removals = match self {
            Self::Disable(removals) => {
                return removals.iter().try_for_each(|it| host.change_file(it));
            }
            Self::InitScript { name, on } => {
                host.owe_systemd_reload()?;
                let command = Command::new("/lib/systemd/systemd-sysv-install");
                host.run_checked("systemd-sysv-install", command.args([verb(*on), name]))?;
                host.touched();
                return Ok(());
            }
            Self::Enable => {
                host.enable_unit(unit)?;
                // systemd has also enabled those of its `Also=` that are declared disabled.
                let mut links = Vec::new();
                for other in Install::of(unit, None, host)?.unwrap_or_default().also(unit) {
                    if declared(&other, host) == Some(false) {
                        links.extend(install::links_to(&other, UNIT_DIRECTORIES[0], host)?);
                    }
                }
                install::removals(links, host)?
            }
        };
        removals.iter().try_for_each(|it| host.change_file(it))
    }

    pub fn simulate(&self, unit: &str, host: &mut SimulatedHost) {
        match self {
            Self::Disable(removals) => removals.iter().for_each(|it| host.change_file(it)),
            Self::Enable => {
                let install = Install::of(unit, None, host).ok().flatten().unwrap_or_default();
                let mut others = install.also(unit);
                others.retain(|other| declared(other, host) != Some(false));
                others.iter().for_each(|other| install::simulate_links(other, host));
            }
            Self::InitScript { .. } => {}
        }
    }
}

fn verb(on: bool) -> &'static str {
    if on { "enable" } else { "disable" }
}

/// What the catalog says of the unit's `enable`.
fn declared(unit: &str, host: &Reader) -> Option<bool> {
    services_of(unit, host).find_map(|(_, service)| service.enable)
}

/// The units that are switched with this one, leaving out those that have their own `enable`.
fn followers(
    unit: &str,
    install: &Install,
    seen: &mut BTreeSet<String>,
    host: &Reader,
) -> Vec<String> {
    seen.insert(unit.to_owned());
    let mut others = install.also(unit);
    others.retain(|other| declared(other, host).is_none() && seen.insert(other.clone()));
    others
}

pub fn is_masked(unit: &str, host: &Reader) -> Result<bool> {
    Ok(host.files().entry(path_of(unit))?.as_ref().is_some_and(is_null_link))
}

fn lacks_links(unit: &str, seen: &mut BTreeSet<String>, host: &Reader) -> Result<bool> {
    let Some(install) = Install::of(unit, None, host)? else { return Ok(false) };
    if install.has_dependents() {
        let (links, name) = (install.dependency_links(unit), install.linked_name(unit));
        if links.is_empty() && !is_template(&name) {
            return Ok(install::links_to(&name, UNIT_DIRECTORIES[0], host)?.is_empty());
        }
        for link in links {
            if !install::leads_to_a_unit(&link, host)? {
                return Ok(true);
            }
        }
        return Ok(false);
    }
    let mut aliases = install.alias_links(unit);
    aliases.retain(|alias| *alias != path_of(unit));
    if install::own_aliases(unit, aliases.clone(), host)? != aliases {
        return Ok(true);
    }
    for other in followers(unit, &install, seen, host) {
        if !is_masked(&other, host)? && lacks_links(&other, seen, host)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The links that enable the unit. Other instances of a template are other services, so their links
/// are left out.
fn enabling_links(unit: &str, seen: &mut BTreeSet<String>, host: &Reader) -> Result<Vec<PathBuf>> {
    let install = Install::of(unit, None, host)?.unwrap_or_default();
    let name = install.linked_name(unit);
    let mut links = install::links_to(&name, UNIT_DIRECTORIES[0], host)?;
    links.retain(|link| link.ends_with(&name));
    // If the unit is disabled already, its aliases and its `Also=` units were set up on their own.
    if links.is_empty() && install.has_dependents() {
        return Ok(links);
    }
    links.extend(install::own_aliases(unit, install.alias_links(unit), host)?);
    for other in followers(unit, &install, seen, host) {
        links.extend(enabling_links(&other, seen, host)?);
    }
    Ok(links)
}

/// The name of the script in /etc/init.d that systemd would make this unit from.
pub fn init_script(unit: &str, host: &Reader) -> Result<Option<String>> {
    let Some(stem) = unit.strip_suffix(".service") else { return Ok(None) };
    for name in [stem.to_owned(), format!("{stem}.sh")] {
        let path = Path::new("/etc/init.d").join(&name);
        if host.files().exists(&path)?
            && host.files().entry(&path)?.is_some_and(|it| it.mode & 0o100 != 0)
        {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn has_start_link(script: &str, host: &Reader) -> Result<bool> {
    for runlevel in RUNLEVELS {
        let names = install::names_in(Path::new(runlevel), host)?;
        let mut names = names.iter().filter_map(|name| name.to_str());
        if names.any(|name| name.starts_with('S') && name.get(3..) == Some(script)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Why the next boot will not do as `enable` says, even after `switch`.
pub fn caveat(
    unit: &str,
    on: bool,
    switch: Option<&BootChange>,
    host: &Reader,
) -> Result<Option<String>> {
    let install = Install::of(unit, None, host)?;
    let is_script = install.is_none() && init_script(unit, host)?.is_some();
    let is_temporary = host.files().exists(Path::new(UNIT_DIRECTORIES[1]).join(unit))?
        && !host.files().exists(path_of(unit))?
        && !host.files().exists(Path::new("/lib/systemd/system").join(unit))?;
    let install = install.unwrap_or_default();
    if is_template(unit) {
        let mut instances = install::links_to(unit, UNIT_DIRECTORIES[0], host)?;
        instances.retain(|link| !link.ends_with(install.linked_name(unit)));
        let has_effect = !instances.is_empty() || on && !install.dependency_links(unit).is_empty();
        return Ok(if has_effect != on {
            Some(format!(
                "`enable` does not reach a template's instances: {} each by name",
                verb(on)
            ))
        } else {
            None
        });
    }
    if on && is_temporary {
        return Ok(Some("it will not start at boot, as its file is in /run".into()));
    }
    if on && !install.has_dependents() {
        for other in &install.also(unit) {
            if is_masked(other, host)? {
                return Ok(Some(format!("it is enabled through {other}, which is masked")));
            }
        }
    }
    let is_switchable = is_script || install != Install::default();
    if on && is_switchable || is_script && switch.is_some() {
        return Ok(None);
    }
    // systemd still counts these links, but the next boot will not.
    let mut passing = install::links_to(unit, UNIT_DIRECTORIES[1], host)?;
    if let Some(BootChange::Disable(removals)) = switch {
        passing.extend(removals.iter().map(|it| it.path().to_owned()));
    }
    let passing: Vec<&str> =
        passing.iter().filter_map(|link| link.parent()?.file_stem()?.to_str()).collect();
    Ok(match (on, host.systemd().starter_at_boot(unit, &passing, on)?) {
        (true, None) => Some(
            "it will not start at boot: it has no [Install] section, and nothing pulls it in"
                .into(),
        ),
        (false, Some(starter)) => Some(format!(
            "it will still start at boot, as {starter} pulls it in: only a mask prevents that"
        )),
        _ => None,
    })
}

/// Checks that the switch has worked, since outside tools may succeed and do nothing.
pub fn confirm(service: &str, unit: &str, on: bool, host: &Reader) -> Result<()> {
    match BootChange::needed(service, unit, on, host)? {
        None => Ok(()),
        Some(_) => {
            Err(Error::new(format!("it is still {}d: see `systemctl cat {unit}`", verb(!on))))
        }
    }
}
