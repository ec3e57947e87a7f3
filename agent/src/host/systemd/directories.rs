//! The directories that systemd makes for a service when it starts. A daemon's check of its
//! configuration may need them earlier: `sshd -t` fails without /run/sshd.

use std::path::Path;

use cm_catalog::attribute::Account;
use cm_system::fs::{self, Permissions};

use crate::error::Result;
use crate::host::{Writer, nss};

/// Each setting, and the directory that its paths start from.
const SETTINGS: [(&str, &str); 2] = [("RuntimeDirectory", "/run"), ("LogsDirectory", "/var/log")];

impl Writer<'_> {
    /// Makes the directories that are missing, for a service that is down.
    pub(crate) fn make_service_directories(&mut self, unit: &str) -> Result<()> {
        let (bus, status) = (self.systemd().bus()?, self.systemd().fresh_unit_status(unit)?);
        let is_waiting = status.interface() == "Service" && status.is_stopped();
        // A dynamic user has no id until its service starts.
        if !is_waiting || bus.property(&status.path, "Service", "DynamicUser")? {
            return Ok(());
        }
        let account = |setting| -> Result<Option<Account>> {
            let name: String = bus.property(&status.path, "Service", setting)?;
            let named = || Account::Name(name.as_str().into());
            Ok(if name.is_empty() {
                None
            } else {
                Some(name.parse().map_or_else(|_| named(), Account::Id))
            })
        };
        let Some(user) = nss::user(&account("User")?.unwrap_or(Account::Id(0)))? else {
            return Ok(());
        };
        let gid =
            account("Group")?.map_or(Ok(user.gid.as_raw()), |it| self.accounts().group_id(&it))?;
        for (setting, root) in SETTINGS {
            let mode = bus.property(&status.path, "Service", &format!("{setting}Mode"))?;
            let permissions =
                Permissions { uid: Some(user.uid.as_raw()), gid: Some(gid), mode: Some(mode) };
            for name in bus.property::<Vec<String>>(&status.path, "Service", setting)? {
                let path = Path::new(root).join(name);
                if let (Some(parent), Some(name)) = (path.parent(), path.file_name())
                    && path.symlink_metadata().is_err()
                {
                    fs::create_dirs(parent, 0o755)?.create_dir(name, permissions)?;
                }
            }
        }
        Ok(())
    }
}
