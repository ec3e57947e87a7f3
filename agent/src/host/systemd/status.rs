//! What systemd says of its units.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use zbus::wire::OwnedObjectPath;

use super::Systemd;
use super::bus::Bus;
use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnitStatus {
    /// The unit's main name, also where it was asked for by an alias.
    pub id: String,
    /// systemd's `LoadState`, `ActiveState` and `SubState`.
    pub load: String,
    pub active: String,
    pub sub: String,
    /// The type of the job that is under way, or empty.
    pub job: String,
    pub(super) path: String,
}

impl UnitStatus {
    pub fn is_active(&self) -> bool {
        matches!(self.active.as_str(), "active" | "reloading" | "refreshing")
    }

    /// Whether the unit is down, and nothing is about to change that.
    pub fn is_stopped(&self) -> bool {
        matches!(self.active.as_str(), "inactive" | "failed") && self.job.is_empty()
    }

    /// Whether the unit has ended, and systemd is waiting to start it again.
    pub fn is_between_restarts(&self) -> bool {
        self.sub.starts_with("auto-restart")
    }

    /// The name of its type's D-Bus interface, such as `Service`.
    pub(super) fn interface(&self) -> String {
        let mut suffix = self.id.rsplit('.').next().unwrap_or_default().chars();
        suffix.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(suffix).collect()
    }
}

/// A unit as systemd lists it: id, description, load, active and sub state, followed unit, path,
/// and the job's id, type and path.
type Row =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

impl From<Row> for UnitStatus {
    fn from((id, _, load, active, sub, _, path, _, job, _): Row) -> Self {
        Self { id, load, active, sub, job, path: path.to_string() }
    }
}

/// The units of all the catalog's services, by the name that it gives them.
pub(super) struct Managed(HashMap<String, UnitStatus>);

pub fn is_template(unit: &str) -> bool {
    unit.contains("@.")
}

impl Bus {
    fn unit_status(&self, unit: &str) -> Result<UnitStatus> {
        let rows: Vec<Row> = self.manager("ListUnitsByNames", &(&[unit][..],))?;
        let status = rows.into_iter().next().map(UnitStatus::from);
        status.ok_or_else(|| Error::new(format!("systemd does not accept the name {unit}")))
    }

    /// Whether the unit is active now. The daemon asks here between runs, when it has no [`Reader`].
    pub(crate) fn is_running(&self, unit: &str) -> Result<bool> {
        Ok(self.unit_status(unit)?.is_active())
    }
}

impl Systemd<'_> {
    pub(super) fn bus(&self) -> Result<Rc<Bus>> {
        if !super::is_booted() {
            return Err(Error::missing("systemd is not running on this host"));
        }
        Ok(self.host.kept())
    }

    /// The unit's status. One call answers for all of the catalog's services, until something is
    /// changed.
    pub fn unit_status(&self, unit: &str) -> Result<UnitStatus> {
        let managed = self.host.cached(|| {
            let mut names = self.host.context.managed_services();
            names.retain(|name| !is_template(name));
            // systemd refuses, or leaves out, a name that it does not like. That is then the
            // trouble of one resource, which asks again alone.
            let rows: Vec<Row> = match self.bus()?.manager("ListUnitsByNames", &(&names,)) {
                Err(super::bus::Fault::Refused { .. }) => Vec::new(),
                rows => rows?,
            };
            names.truncate(if rows.len() == names.len() { usize::MAX } else { 0 });
            Ok(Managed(names.into_iter().zip(rows.into_iter().map(Into::into)).collect()))
        })?;
        managed.0.get(unit).cloned().map_or_else(|| self.fresh_unit_status(unit), Ok)
    }

    /// Asks systemd for the unit's status now, which loads the unit if need be.
    pub(crate) fn fresh_unit_status(&self, unit: &str) -> Result<UnitStatus> {
        self.bus()?.unit_status(unit)
    }

    /// Whether the unit is active now. Each caller chooses the answer that is safe on an error.
    pub(crate) fn is_running(&self, unit: &str) -> Result<bool> {
        self.bus()?.is_running(unit)
    }

    /// The loaded instances of a template such as `app@.service`.
    pub fn instances(&self, template: &str) -> Result<Vec<UnitStatus>> {
        let (states, patterns): (&[&str], _) = (&[], [template.replacen("@.", "@*.", 1)]);
        let rows: Vec<Row> =
            self.bus()?.manager("ListUnitsByPatterns", &(states, &patterns[..]))?;
        Ok(rows.into_iter().map(UnitStatus::from).collect())
    }

    /// The unit that pulls this one in, if a chain of such leads to what a boot starts. The units in
    /// `ignored` do not count as the first link of it, and triggers count only `on_demand`.
    pub fn starter_at_boot(
        &self,
        unit: &str,
        ignored: &[&str],
        on_demand: bool,
    ) -> Result<Option<String>> {
        let (bus, goal) = (self.bus()?, self.fresh_unit_status("default.target")?.id);
        let relations = ["WantedBy", "RequiredBy", "BoundBy", "UpheldBy", "TriggeredBy"];
        let (mut open, mut seen) = (vec![(unit.to_owned(), None)], BTreeSet::new());
        while let Some((name, starter)) = open.pop() {
            if name == goal || name.ends_with(".device") {
                return Ok(starter.or(Some(name)));
            }
            let path = self.fresh_unit_status(&name)?.path;
            for relation in relations.into_iter().filter(|it| on_demand || *it != "TriggeredBy") {
                let others: Vec<String> = match bus.property(&path, "Unit", relation) {
                    // `UpheldBy` came with systemd 249.
                    Err(fault) if fault.is(&["UnknownProperty"]) => continue,
                    others => others?,
                };
                for other in others {
                    let is_ignored = starter.is_none() && ignored.contains(&other.as_str());
                    if !is_ignored && seen.insert(other.clone()) {
                        open.push((other.clone(), starter.clone().or(Some(other))));
                    }
                }
            }
        }
        Ok(None)
    }

    pub fn can_reload(&self, unit: &UnitStatus) -> Result<bool> {
        Ok(self.bus()?.property(&unit.path, "Unit", "CanReload")?)
    }

    /// The units that one of its properties lists, such as `Conflicts`.
    pub fn related(&self, unit: &UnitStatus, property: &str) -> Result<Vec<String>> {
        Ok(self.bus()?.property(&unit.path, "Unit", property)?)
    }

    /// Whether a socket starts a service of its own for each connection.
    pub fn accepts_connections(&self, socket: &UnitStatus) -> Result<bool> {
        Ok(self.bus()?.property(&socket.path, "Socket", "Accept")?)
    }

    pub fn is_generated_from(&self, unit: &UnitStatus, file: &Path) -> Result<bool> {
        let source: String = self.bus()?.property(&unit.path, "Unit", "SourcePath")?;
        Ok(Path::new(&source).file_name() == file.file_name())
    }

    /// The units whose stop or restart systemd passes on to this one, under all their names.
    pub(crate) fn units_upstream(&self, unit: &str) -> Result<BTreeSet<String>> {
        let (bus, mut found, mut open) = (self.bus()?, BTreeSet::new(), vec![unit.to_owned()]);
        while let Some(unit) = open.pop() {
            if found.contains(&unit) {
                continue;
            }
            let path = self.fresh_unit_status(&unit)?.path;
            found.extend(bus.property::<Vec<String>>(&path, "Unit", "Names")?);
            found.insert(unit);
            for relation in ["Requires", "Requisite", "BindsTo", "PartOf"] {
                open.extend(bus.property::<Vec<String>>(&path, "Unit", relation)?);
            }
        }
        Ok(found)
    }

    /// The service's `Type`, such as `simple` or `oneshot`. It is empty for a unit that is not a
    /// service.
    pub(super) fn service_type(&self, unit: &UnitStatus) -> Result<String> {
        if unit.interface() != "Service" {
            return Ok(String::new());
        }
        Ok(self.bus()?.property(&unit.path, "Service", "Type")?)
    }

    /// Whether the unit is a oneshot service that has done its work since the host booted.
    pub fn has_finished(&self, unit: &UnitStatus) -> Result<bool> {
        if unit.active != "inactive" || !unit.is_stopped() || self.service_type(unit)? != "oneshot"
        {
            return Ok(false);
        }
        let bus = self.bus()?;
        // Stopping a unit that remains after its exit undoes its work.
        if bus.property(&unit.path, "Service", "RemainAfterExit")? {
            return Ok(false);
        }
        let exited: u64 = bus.property(&unit.path, "Service", "ExecMainExitTimestampMonotonic")?;
        Ok(exited != 0 || self.host.context.ledger().has_run(&unit.id, &super::boot_id()))
    }
}
