//! Two cases in which systemd's own answer would leave a service down: a socket that it stops and
//! then refuses to start, and a dead daemon that it counts as active.

use std::path::Path;

use cm_catalog::types::ServiceEnsure;
use cm_system::command::{Command, Status};

use super::boot;
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::host::systemd::{Job, UnitStatus};
use crate::types::units;

/// systemd starts no socket whose service runs. This gives that service if the catalog wants it
/// stopped anyway, and otherwise fails unless `job` stops it by itself.
pub fn in_the_way_of_socket(socket: &UnitStatus, job: Job, host: &Reader) -> Result<Vec<String>> {
    let mut to_stop = Vec::new();
    if host.systemd().accepts_connections(socket)? {
        return Ok(to_stop);
    }
    for name in host.systemd().related(socket, "Triggers")? {
        let stops_by_itself = || -> Result<bool> {
            Ok(host.systemd().related(socket, "Conflicts")?.contains(&name)
                || job == Job::Restart
                    && host.systemd().units_upstream(&name)?.contains(&socket.id))
        };
        if units::status(&name, host)?.is_stopped() || stops_by_itself()? {
            continue;
        }
        if !is_declared_stopped(&name, host) {
            let socket = &socket.id;
            let remedy = match job {
                Job::Restart => {
                    format!("give `restart: systemctl stop {name} && systemctl restart {socket}`")
                }
                _ => "stop that first".into(),
            };
            return Err(Error::new(format!(
                "systemd does not start it while {name} runs: {remedy}"
            )));
        }
        to_stop.push(name);
    }
    Ok(to_stop)
}

fn is_declared_stopped(unit: &str, host: &Reader) -> bool {
    units::services_of(unit, host).any(|(it, service)| {
        host.context.enforces(it) && service.ensure == Some(ServiceEnsure::Stopped)
    })
}

/// The unit of an init script stays active after its daemon has died. This only warns, since many
/// scripts that leave no daemon have a `status` that means nothing.
pub fn warn_of_dead_daemon(status: &UnitStatus, host: &Reader) -> Result<()> {
    let Some(name) = boot::init_script(&status.id, host)? else {
        return Ok(());
    };
    let script = Path::new("/etc/init.d").join(name);
    if !host.systemd().is_generated_from(status, &script)? {
        return Ok(());
    }
    // Otherwise the script would only pass the question on to systemd.
    let question = Command::new(&script).arg("status").env("SYSTEMCTL_SKIP_REDIRECT", "1");
    let Ok(answer) = host.query(question) else { return Ok(()) };
    // These are the LSB's codes for "not running".
    if matches!(answer.status, Status::Exited(1..=3))
        && !answer.tail().to_lowercase().contains("usage")
    {
        host.messages.warn_of_resource(format!(
            "systemd counts it as active, but it has no process, and `{} status` says that it is \
             not running: restart it",
            script.display()
        ));
    }
    Ok(())
}
